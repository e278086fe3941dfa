"""The .vcproj of Visual Studio 2005 and 2008, with its property sheets and rules, in MSBuild's terms."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

from forgeline.util.files import shown
from forgeline.vsimport.msbuild import paths, vcproj_names
from forgeline.vsimport.msbuild.escaping import escape, unescape
from forgeline.vsimport.msbuild.model import (
    Configuration,
    Environment,
    Item,
    Place,
    Project,
    Remark,
    RemarkKind,
    Settings,
    Value,
)
from forgeline.vsimport.msbuild.properties import Properties, describing
from forgeline.vsimport.msbuild.property_functions import check_length
from forgeline.vsimport.msbuild.vcproj_rules import BuildRule, rules_of
from forgeline.vsimport.msbuild.xml_document import (
    Document,
    Element,
    attributes,
    descendants,
    read_document,
    tag,
)

_INHERITANCE = re.compile(r"\$\((no)?inherit\)", re.IGNORECASE)
_MAX_SHEET_DEPTH = 20
_MACRO = re.compile(r"\$\((\w+)\)")
_MAX_DEPTH = 20


def read_vcproj(path: Path, environment: Environment) -> Project:
    document = read_document(path, "VisualStudioProject")
    rules = rules_of(document)
    configurations = {
        element.get("Name", ""): _Reader(document, element, rules, environment).configuration()
        for element in descendants(document.root, "Configuration")
    }
    if not configurations:
        raise document.place(document.root).error(
            "declares no <Configuration>", fix="Add one, or restore the file."
        )
    return Project(path=path, name=document.root.get("Name") or path.stem, configurations=configurations)


class _Reader:
    """One configuration. Macros are expanded last, since a .vcproj may use one before it defines it."""

    def __init__(
        self, document: Document, element: Element, rules: list[BuildRule], environment: Environment
    ) -> None:
        self._document, self._element = document, element
        self._folder, self._name = document.path.parent, element.get("Name", "")
        self._rules = {rule.name: rule for rule in rules}
        configuration, _, platform = self._name.partition("|")
        fixed = {
            **describing(document.path, "Project"),
            "ProjectName": escape(document.root.get("Name") or document.path.stem),
            "ConfigurationName": escape(configuration),
            "PlatformName": escape(platform),
        }
        self._properties = Properties(environment, fixed)
        self._macros = Macros(self._properties, document.place(element))
        self._tools: dict[str, dict[str, Value]] = {}
        self._remarks: dict[Remark, None] = {}

    def configuration(self) -> Configuration:
        self._default("OutDir", "$(SolutionDir)$(ConfigurationName)")
        self._default("IntDir", "$(ConfigurationName)")
        self._default("ConfigurationType", "Application")
        self._read_level(self._document, self._element, ())
        self._describe_target()
        items = tuple(self._item(file) for file in descendants(self._document.root, "File"))
        return Configuration(
            name=self._name,
            folder=self._folder,
            place=self._document.place(self._element),
            properties=self._macros.settings(self._properties.values),
            tools={
                name.lower(): self._macros.settings(values)
                for name, values in self._tools.items()
                if name not in self._rules
            },
            items=items,
            used_properties=frozenset(self._properties.used),
            remarks=tuple(self._remarks),
        )

    def _default(self, name: str, text: str) -> None:
        self._properties.values.setdefault(name.lower(), Value(name=name, escaped=text))

    def _describe_target(self) -> None:
        kind = self._properties.values["configurationtype"].text
        linker = self._tools.get("Lib" if kind == "StaticLibrary" else "Link", {})
        extension = vcproj_names.TARGET_EXTENSIONS.get(kind, ".exe")
        output = Settings(linker)["OutputFile"]
        written = output.escaped or f"$(OutDir)\\$(ProjectName){extension}"
        text = unescape(self._macros.expand(written, output.place))
        for name, value in describing(paths.locate(text, self._folder) or Path(text), "Target").items():
            self._default(name, value)

    def _read_level(self, document: Document, element: Element, importing: tuple[Path, ...]) -> None:
        """A configuration or a property sheet, after the sheets that it inherits."""
        for written in filter(None, element.get("InheritedPropertySheets", "").split(";")):
            self._inherit(
                document.place(element, "InheritedPropertySheets"), written, (*importing, document.path)
            )
        for macro in descendants(element, "UserMacro"):
            name, place = macro.get("Name", ""), document.place(macro, "Value")
            if not self._properties.is_fixed(name):
                self._properties.assign(Value(name=name, escaped=macro.get("Value", ""), place=place))
        own = set(attributes(element)) - {"Name", "InheritedPropertySheets", "ProjectType", "Version"}
        self._assign(document, element, sorted(own), self._properties.values)
        for tool in descendants(element, "Tool"):
            self._read_tool(document, tool, self._tools.setdefault(self._tool_name(tool), {}))

    def _inherit(self, place: Place, written: str, importing: tuple[Path, ...]) -> None:
        text = unescape(self._macros.expand(written, place))
        path = paths.locate(text, place.file.parent)
        if path is None:
            self._remark("not-imported", text, place)
        elif path in importing or len(importing) > _MAX_SHEET_DEPTH:
            chain = " inherits ".join(file.name for file in (*importing, path))
            raise place.error(
                f"import cycle: {chain}", fix="Take one of them out of InheritedPropertySheets."
            )
        elif not paths.is_file(path):
            fix = "Restore the file, or set the macros in its name with -p, as in -p SolutionDir=DIR/."
            raise place.error(f"inherits {shown(path)}, which does not exist", fix=fix)
        else:
            self._remark("applied", path.name, place)
            sheet = read_document(path, "VisualStudioPropertySheet")
            self._read_level(sheet, sheet.root, importing)

    def _tool_name(self, tool: Element) -> str:
        return vcproj_names.TOOLS.get(name := tool.get("Name", ""), name)

    def _read_tool(self, document: Document, tool: Element, values: dict[str, Value]) -> None:
        names = [name for name in attributes(tool) if name != "Name"]
        self._assign(document, tool, names, values, self._rules.get(tool.get("Name", "")))

    def _assign(
        self,
        document: Document,
        element: Element,
        names: list[str],
        values: dict[str, Value],
        rule: BuildRule | None = None,
    ) -> None:
        for attribute in names:
            name = attribute if rule else vcproj_names.ATTRIBUTES.get(attribute, attribute)
            text, previous = element.get(attribute, ""), values.get(name.lower())
            known = rule.properties.get(name.lower()) if rule else None
            if name == "AdditionalOptions":
                text = _inherited(text, previous, " ")
            elif known and known.is_inheritable:
                text = _inherited(text, previous, known.delimiters[:1] or " ")
            elif not rule and name in vcproj_names.LISTS:
                entries = re.findall(rf'(?:\\"|"[^"]*"|[^"{vcproj_names.LISTS[name]}])+', text)
                text = _inherited(";".join(entries), previous, ";")
            elif not rule:
                text = _choice(name, text)
            place = document.place(element, attribute)
            values[name.lower()] = Value(name=name, escaped=text, place=place, previous=previous)

    def _item(self, file: Element) -> Item:
        place = self._document.place(file, "RelativePath")
        identity = unescape(self._macros.expand(file.get("RelativePath", ""), place))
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
            command, remarks = self._rules[kind].command(values)
            self._remarks |= dict.fromkeys(remarks)
            kind, values = "CustomBuild", {"command": command}
        elif kind == "CustomBuildStep":
            kind = "CustomBuild" if "command" in values else self._default_tool(identity, use_rules=False)
        for level in levels:
            self._assign(self._document, level, sorted(set(attributes(level)) - {"Name"}), values)
        of_file = {name.lower(): text for name, text in describing(path or Path(identity), "Input").items()}
        metadata = replace(self._macros, of_file=of_file).settings(values)
        return Item(type=kind, identity=identity, path=path, metadata=metadata, place=place)

    def _default_tool(self, identity: str, *, use_rules: bool = True) -> str:
        file = PureWindowsPath(identity)
        by_rule = (name for name, rule in self._rules.items() if use_rules and rule.applies_to(file.name))
        return next(by_rule, vcproj_names.ITEM_TYPES.get(file.suffix.lower(), "None"))

    def _remark(self, kind: RemarkKind, name: str, place: Place) -> None:
        self._remarks[Remark(kind=kind, name=name, place=place)] = None


def _inherited(text: str, previous: Value | None, separator: str) -> str:
    """The level above follows, unless `$(NoInherit)` stops it or `$(Inherit)` places it."""
    above = previous.escaped if previous else ""
    if not _INHERITANCE.search(text):
        return separator.join(filter(None, (text, above)))
    stopped = "$(noinherit)" in text.lower()
    return _INHERITANCE.sub(lambda _: "" if stopped else above, text)


def _choice(name: str, text: str) -> str:
    choices = {str(number): word for number, word in enumerate(vcproj_names.CHOICES.get(name, "").split())}
    return choices.get(text, text)


@dataclass(frozen=True)
class Macros:
    properties: Properties
    place: Place
    """Takes the blame for a value that has no place of its own."""
    of_file: Mapping[str, str] = field(default_factory=dict)
    """Those of the file being built, such as InputName, by lower-case name."""

    def expand(self, text: str, place: Place | None) -> str:
        with (place or self.place).blamed():
            for _ in range(_MAX_DEPTH):
                pieces = _MACRO.split(text)
                if len(pieces) == 1:
                    return self.properties.spend(text)
                pieces[1::2] = [self._read(name) or "" for name in pieces[1::2]]
                check_length(sum(map(len, pieces)))
                text = "".join(pieces)
            raise ValueError("macros refer to each other in a circle")

    def settings(self, values: Mapping[str, Value]) -> Settings:
        return Settings({name: self._with_history(value) for name, value in values.items()})

    def _with_history(self, value: Value) -> Value:
        done = None
        for step in reversed(list(value.history())):
            unset = tuple(name for name in _MACRO.findall(step.escaped) if self._read(name) is None)
            done = replace(step, escaped=self.expand(step.escaped, step.place), unset=unset, previous=done)
        return done or value

    def _read(self, name: str) -> str | None:
        return self.of_file.get(name.lower()) or self.properties.read(name)
