"""Read the .rules files of Visual Studio 2005 and 2008, and render their command lines.

A .vcproj stores only the number of a choice, and CUDA's rules files differ in their names, numbers and
switches. So the command line always comes from the rule's own templates.
"""

import fnmatch
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from forgeline.vsimport.msbuild import paths
from forgeline.vsimport.msbuild.model import EvaluationNote, FileLine, VsValue
from forgeline.vsimport.msbuild.property_functions import check_length
from forgeline.vsimport.msbuild.xml_document import Element, XmlDocument, descendants, read_document, tag

_REFERENCE = re.compile(r"\[(\$?)(\w+)\]")
_MAX_DEPTH = 8


@dataclass(frozen=True, kw_only=True)
class RuleProperty:
    name: str
    is_boolean: bool
    switch: str
    choices: Mapping[str, str] | None
    """An enumeration's switches, by number."""
    default: str
    delimiters: str
    is_inheritable: bool
    location: FileLine

    def switches(self, value: str) -> str:
        if self.choices is not None:
            if value not in self.choices:
                raise ValueError(f"{self.location.file.name} has no choice {value} for {self.name}")
            return self.choices[value]
        if self.is_boolean:
            return self.switch if value.lower() in ("true", "1") else ""
        entries = re.split(f"[{re.escape(self.delimiters)}]", value) if self.delimiters else [value]
        if re.search(r'"\[value\]', self.switch, re.IGNORECASE):
            entries = [entry.replace('"', "") for entry in entries]
        around = re.split(r"\[value\]", self.switch, flags=re.IGNORECASE)
        check_length(len(entries) * len(self.switch) + len(value) * len(around))
        return " ".join(entry.strip().join(around) for entry in entries if entry.strip())


@dataclass(frozen=True, kw_only=True)
class BuildRule:
    name: str
    patterns: tuple[str, ...]
    command_line: str
    properties: Mapping[str, RuleProperty]
    """By lower-case name."""
    location: FileLine

    def applies_to(self, file_name: str) -> bool:
        return any(fnmatch.fnmatchcase(file_name.lower(), pattern) for pattern in self.patterns)

    def command(self, values: Mapping[str, VsValue]) -> tuple[VsValue, list[EvaluationNote]]:
        """Render the command line from values keyed by lower-case name, with notes on each value's effect.

        The command's history holds each property's part, so that a switch can be traced to its line.
        """
        self._check_choices(values)
        with self.location.locate_errors():
            line, parts = self._render({name: value.escaped for name, value in values.items()})
        history, notes = None, list[EvaluationNote]()
        for name in dict.fromkeys([*values, *self.properties]):
            part = parts.get(name, "").strip()
            if name in values:
                notes += _notes(values[name], part)
            if part:
                source = values.get(name) or self.properties[name]
                history = VsValue(name=source.name, escaped=part, location=source.location, previous=history)
        return VsValue(name="Command", escaped=line, location=self.location, previous=history), notes

    def _check_choices(self, values: Mapping[str, VsValue]) -> None:
        for name, value in values.items():
            if (known := self.properties.get(name)) and known.choices and value.text not in known.choices:
                raise (value.location or self.location).error(
                    f"{self.location.file.name} has no choice {value.text} for {known.name}",
                    fix="Use the rules file that the project was made with.",
                )

    def _render(self, values: Mapping[str, str]) -> tuple[str, dict[str, str]]:
        """Return the command line, and each property's part of it."""
        parts: dict[str, str] = {}
        filled: dict[tuple[str, str], str] = {}

        def reference(raw: str, name: str, depth: int) -> str:
            if name == "alloptions":
                return " ".join(f"[{other}]" for other in self.properties)
            if name == "inputs":
                return '"$(InputPath)"'
            known = self.properties.get(name)
            value = values.get(name, known.default if known else "")
            if known and not raw:
                return known.switches(value if known.choices else fill(value, depth + 1))
            return value

        def fill(template: str, depth: int) -> str:
            if depth > _MAX_DEPTH:
                raise ValueError(f"the properties of the rule {self.name} refer to each other in a circle")
            pieces = _REFERENCE.split(template)
            for index in range(1, len(pieces), 3):
                raw, name = key = pieces[index], pieces[index + 1].lower()
                if key not in filled:
                    filled[key] = parts[name] = fill(reference(raw, name, depth), depth + 1)
                pieces[index : index + 2] = "", filled[key]
            check_length(sum(map(len, pieces)))
            return "".join(pieces)

        return fill(self.command_line, 0), parts


def _notes(value: VsValue, part: str) -> Iterator[EvaluationNote]:
    detail = f"gives {part}" if part else "it puts nothing into the rule's command line"
    for level in value.history():
        if level.location:
            yield EvaluationNote(
                kind="applied" if part else "inactive",
                name=value.name,
                detail=detail,
                location=level.location,
            )


def read_rules(project: XmlDocument) -> list[BuildRule]:
    """Read the rules of all the files that a .vcproj names."""
    found = (_find_file(project, element) for element in descendants(project.root, "ToolFile"))
    documents = (read_document(path, "VisualStudioToolFile") for path in found)
    return [
        _parse_rule(document, element)
        for document in documents
        for element in descendants(document.root, "CustomBuildRule")
    ]


def _find_file(project: XmlDocument, element: Element) -> Path:
    """Find a rules file at its stated path, or else beside the project: the toolkit's is on Windows."""
    written = element.get("RelativePath", "")
    for name in (written, PureWindowsPath(written).name):
        if (path := paths.locate(name, project.path.parent)) and paths.is_file(path):
            return path
    raise project.location(element).error(
        f"the rules file {written} is missing, and only it says what the project's numbers mean",
        fix="Copy it beside the project.",
    )


def _parse_rule(document: XmlDocument, element: Element) -> BuildRule:
    properties = [
        _parse_property(document, child) for group in descendants(element, "Properties") for child in group
    ]
    return BuildRule(
        name=element.get("Name", ""),
        patterns=tuple(re.findall(r"[^;,\s]+", element.get("FileExtensions", "").lower())),
        command_line=element.get("CommandLine", ""),
        properties={known.name.lower(): known for known in properties},
        location=document.location(element, "CommandLine"),
    )


def _parse_property(document: XmlDocument, element: Element) -> RuleProperty:
    is_enum = tag(element) == "EnumProperty"
    choices = {
        value.get("Value", "0"): value.get("Switch", "") for value in descendants(element, "EnumValue")
    }
    is_list = element.get("Delimited", "").lower() == "true"
    return RuleProperty(
        name=element.get("Name", ""),
        is_boolean=tag(element) == "BooleanProperty",
        switch=element.get("Switch", ""),
        choices={"0": "", **choices} if is_enum else None,
        default=element.get("DefaultValue", "0" if is_enum else ""),
        delimiters=element.get("Delimiters", ";,") if is_list else "",
        is_inheritable=element.get("Inheritable", "").lower() == "true",
        location=document.location(element),
    )
