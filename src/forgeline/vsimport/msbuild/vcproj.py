"""Read a .vcproj of Visual Studio 2005 or 2008, with its property sheets, rules and macros."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

from forgeline.util.files import display_path
from forgeline.vsimport.msbuild import paths, vcproj_names
from forgeline.vsimport.msbuild.escaping import escape, unescape
from forgeline.vsimport.msbuild.model import (
    EvaluationNote,
    FileLine,
    MSBuildEnvironment,
    NoteKind,
    VsConfiguration,
    VsItem,
    VsProject,
    VsSettings,
    VsValue,
)
from forgeline.vsimport.msbuild.properties import PropertyTable, file_properties
from forgeline.vsimport.msbuild.property_functions import check_length
from forgeline.vsimport.msbuild.vcproj_rules import BuildRule, read_rules
from forgeline.vsimport.msbuild.xml_document import (
    Element,
    XmlDocument,
    attributes,
    descendants,
    read_document,
    tag,
)

_INHERITANCE = re.compile(r"\$\((no)?inherit\)", re.IGNORECASE)
_MAX_SHEET_DEPTH = 20
_MACRO = re.compile(r"\$\((\w+)\)")
_MAX_DEPTH = 20


def read_vcproj(path: Path, environment: MSBuildEnvironment) -> VsProject:
    document = read_document(path, "VisualStudioProject")
    rules = read_rules(document)
    configurations = {
        element.get("Name", ""): _ConfigurationReader(document, element, rules, environment).configuration()
        for element in descendants(document.root, "Configuration")
    }
    if not configurations:
        raise document.location(document.root).error(
            "declares no <Configuration>", fix="Add one, or restore the file."
        )
    return VsProject(path=path, name=document.root.get("Name") or path.stem, configurations=configurations)


class _ConfigurationReader:
    """Reads one configuration. Macros are expanded last, since one may be used before it is defined."""

    def __init__(
        self, document: XmlDocument, element: Element, rules: list[BuildRule], environment: MSBuildEnvironment
    ) -> None:
        self._document, self._element = document, element
        self._folder, self._name = document.path.parent, element.get("Name", "")
        self._rules = {rule.name: rule for rule in rules}
        configuration, _, platform = self._name.partition("|")
        global_properties = {
            **file_properties(document.path, "Project"),
            "ProjectName": escape(document.root.get("Name") or document.path.stem),
            "ConfigurationName": escape(configuration),
            "PlatformName": escape(platform),
        }
        self._properties = PropertyTable(environment, global_properties)
        self._macros = _MacroExpander(self._properties, document.location(element))
        self._tools: dict[str, dict[str, VsValue]] = {}
        self._notes: dict[EvaluationNote, None] = {}

    def configuration(self) -> VsConfiguration:
        self._set_default("OutDir", "$(SolutionDir)$(ConfigurationName)")
        self._set_default("IntDir", "$(ConfigurationName)")
        self._set_default("ConfigurationType", "Application")
        self._read_level(self._document, self._element, ())
        self._set_target_properties()
        items = tuple(self._read_item(file) for file in descendants(self._document.root, "File"))
        return VsConfiguration(
            name=self._name,
            folder=self._folder,
            location=self._document.location(self._element),
            properties=self._macros.expand_all(self._properties.values),
            tools={
                name.lower(): self._macros.expand_all(values)
                for name, values in self._tools.items()
                if name not in self._rules
            },
            items=items,
            used_properties=frozenset(self._properties.used),
            notes=tuple(self._notes),
        )

    def _set_default(self, name: str, text: str) -> None:
        self._properties.values.setdefault(name.lower(), VsValue(name=name, escaped=text))

    def _set_target_properties(self) -> None:
        kind = self._properties.values["configurationtype"].text
        linker = self._tools.get("Lib" if kind == "StaticLibrary" else "Link", {})
        extension = vcproj_names.TARGET_EXTENSIONS.get(kind, ".exe")
        output = VsSettings(linker)["OutputFile"]
        written = output.escaped or f"$(OutDir)\\$(ProjectName){extension}"
        text = unescape(self._macros.expand(written, output.location))
        for name, value in file_properties(paths.locate(text, self._folder) or Path(text), "Target").items():
            self._set_default(name, value)

    def _read_level(self, document: XmlDocument, element: Element, importing: tuple[Path, ...]) -> None:
        """Read a configuration or a property sheet, after the sheets that it inherits."""
        for written in filter(None, element.get("InheritedPropertySheets", "").split(";")):
            self._inherit(
                document.location(element, "InheritedPropertySheets"), written, (*importing, document.path)
            )
        for macro in descendants(element, "UserMacro"):
            name, location = macro.get("Name", ""), document.location(macro, "Value")
            if not self._properties.is_global(name):
                self._properties.assign(VsValue(name=name, escaped=macro.get("Value", ""), location=location))
        own = set(attributes(element)) - {"Name", "InheritedPropertySheets", "ProjectType", "Version"}
        self._assign(document, element, sorted(own), self._properties.values)
        for tool in descendants(element, "Tool"):
            self._read_tool(document, tool, self._tools.setdefault(self._tool_name(tool), {}))

    def _inherit(self, location: FileLine, written: str, importing: tuple[Path, ...]) -> None:
        text = unescape(self._macros.expand(written, location))
        path = paths.locate(text, location.file.parent)
        if path is None:
            self._add_note("not-imported", text, location)
        elif path in importing or len(importing) > _MAX_SHEET_DEPTH:
            chain = " inherits ".join(file.name for file in (*importing, path))
            raise location.error(
                f"import cycle: {chain}", fix="Take one of them out of InheritedPropertySheets."
            )
        elif not paths.is_file(path):
            fix = "Restore the file, or set the macros in its name with -p, as in -p SolutionDir=DIR/."
            raise location.error(f"inherits {display_path(path)}, which does not exist", fix=fix)
        else:
            self._add_note("applied", path.name, location)
            sheet = read_document(path, "VisualStudioPropertySheet")
            self._read_level(sheet, sheet.root, importing)

    def _tool_name(self, tool: Element) -> str:
        return vcproj_names.TOOLS.get(name := tool.get("Name", ""), name)

    def _read_tool(self, document: XmlDocument, tool: Element, values: dict[str, VsValue]) -> None:
        names = [name for name in attributes(tool) if name != "Name"]
        self._assign(document, tool, names, values, self._rules.get(tool.get("Name", "")))

    def _assign(
        self,
        document: XmlDocument,
        element: Element,
        names: list[str],
        values: dict[str, VsValue],
        rule: BuildRule | None = None,
    ) -> None:
        for attribute in names:
            name = attribute if rule else vcproj_names.ATTRIBUTES.get(attribute, attribute)
            text, previous = element.get(attribute, ""), values.get(name.lower())
            known = rule.properties.get(name.lower()) if rule else None
            if name == "AdditionalOptions":
                text = _apply_inheritance(text, previous, " ")
            elif known and known.is_inheritable:
                text = _apply_inheritance(text, previous, known.delimiters[:1] or " ")
            elif not rule and name in vcproj_names.LISTS:
                entries = re.findall(rf'(?:\\"|"[^"]*"|[^"{vcproj_names.LISTS[name]}])+', text)
                text = _apply_inheritance(";".join(entries), previous, ";")
            elif not rule:
                text = _choice_name(name, text)
            location = document.location(element, attribute)
            values[name.lower()] = VsValue(name=name, escaped=text, location=location, previous=previous)

    def _read_item(self, file: Element) -> VsItem:
        location = self._document.location(file, "RelativePath")
        identity = unescape(self._macros.expand(file.get("RelativePath", ""), location))
        path = paths.locate(identity, self._folder)
        levels = [
            child for child in file if tag(child) == "FileConfiguration" and child.get("Name") == self._name
        ]
        tools = [tool for level in levels for tool in descendants(level, "Tool")]
        kind = self._tool_name(tools[0]) if tools else self._default_tool(identity)
        values = {} if kind == "CustomBuildStep" else dict(self._tools.get(kind, {}))
        for tool in tools:
            self._read_tool(self._document, tool, values)
        if kind in self._rules:
            command, notes = self._rules[kind].command(values)
            self._notes |= dict.fromkeys(notes)
            kind, values = "CustomBuild", {"command": command}
        elif kind == "CustomBuildStep":
            kind = "CustomBuild" if "command" in values else self._default_tool(identity, use_rules=False)
        for level in levels:
            self._assign(self._document, level, sorted(set(attributes(level)) - {"Name"}), values)
        file_macros = {
            name.lower(): text for name, text in file_properties(path or Path(identity), "Input").items()
        }
        metadata = replace(self._macros, file_macros=file_macros).expand_all(values)
        return VsItem(type=kind, identity=identity, path=path, metadata=metadata, location=location)

    def _default_tool(self, identity: str, *, use_rules: bool = True) -> str:
        file = PureWindowsPath(identity)
        by_rule = (name for name, rule in self._rules.items() if use_rules and rule.applies_to(file.name))
        return next(by_rule, vcproj_names.ITEM_TYPES.get(file.suffix.lower(), "None"))

    def _add_note(self, kind: NoteKind, name: str, location: FileLine) -> None:
        self._notes[EvaluationNote(kind=kind, name=name, location=location)] = None


def _apply_inheritance(text: str, previous: VsValue | None, separator: str) -> str:
    """Append the inherited value, unless `$(NoInherit)` drops it or `$(Inherit)` says where it goes."""
    above = previous.escaped if previous else ""
    if not _INHERITANCE.search(text):
        return separator.join(filter(None, (text, above)))
    stopped = "$(noinherit)" in text.lower()
    return _INHERITANCE.sub(lambda _: "" if stopped else above, text)


def _choice_name(name: str, text: str) -> str:
    choices = {str(number): word for number, word in enumerate(vcproj_names.CHOICES.get(name, "").split())}
    return choices.get(text, text)


@dataclass(frozen=True)
class _MacroExpander:
    """Expands `$(Name)` macros. They have no functions, and may be used before they are defined."""

    properties: PropertyTable
    location: FileLine
    """Where to report an error in a value that has no location."""
    file_macros: Mapping[str, str] = field(default_factory=dict)
    """The macros of the file being built, such as InputName, by lower-case name."""

    def expand(self, text: str, location: FileLine | None) -> str:
        with (location or self.location).locate_errors():
            for _ in range(_MAX_DEPTH):
                pieces = _MACRO.split(text)
                if len(pieces) == 1:
                    return self.properties.count_expansion(text)
                pieces[1::2] = [self._read(name) or "" for name in pieces[1::2]]
                check_length(sum(map(len, pieces)))
                text = "".join(pieces)
            raise ValueError("macros refer to each other in a circle")

    def expand_all(self, values: Mapping[str, VsValue]) -> VsSettings:
        return VsSettings({name: self._expand_history(value) for name, value in values.items()})

    def _expand_history(self, value: VsValue) -> VsValue:
        done = None
        for step in reversed(list(value.history())):
            unset = tuple(name for name in _MACRO.findall(step.escaped) if self._read(name) is None)
            done = replace(step, escaped=self.expand(step.escaped, step.location), unset=unset, previous=done)
        return done or value

    def _read(self, name: str) -> str | None:
        return self.file_macros.get(name.lower()) or self.properties.read(name)
