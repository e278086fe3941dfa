"""Find the file and line of something that a builder rendered. The builders keep no positions."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import yaml

from forgeline.errors import InputError
from forgeline.feedstock import Output, Recipe, Variant
from forgeline.findings import Finding
from forgeline.model.outputs import as_text, normalize_key
from forgeline.model.specs import spec_name
from forgeline.util import files
from forgeline.util.yaml_files import compose, fields_of, line_of

_COMMENT = re.compile(r"(?:^|\s)#(?!\s*\[).*")
_SECTION_KEYS = {
    **{section: ("requirements", section) for section in ("build", "host", "run")},
    "run_constraints": ("requirements", "run_constrain(ts|ed)"),
    "test": ("tests?",),
}
_LANGUAGES = {
    r"(gcc|clang)_[a-z]+-\w+": ("c", "compiler"),
    r"(gxx|clangxx)_[a-z]+-\w+": ("cxx", "compiler"),
    r"(gfortran|flang)_[a-z]+-\w+": ("fortran", "compiler"),
    r"(cuda-)?nvcc_[a-z]+-\w+": ("cuda", "compiler"),
    r"(sysroot|macosx_deployment_target)_[a-z]+-\w+": ("c", "stdlib"),
}


@dataclass(frozen=True)
class Position:
    file: Path
    line: int

    def attach(self, finding: Finding, *variants: Variant) -> Finding:
        """The finding, at this position and for these variants."""
        ids = tuple(dict.fromkeys(variant.id for variant in variants))
        return replace(finding, file=files.display_path(self.file), line=self.line, variants=ids)


class RecipePositions(ABC):
    """Finds things in one recipe file."""

    def __init__(self, file: Path) -> None:
        self.file = file

    def find(self, *keys: str, text: str = "", output: Output | None = None) -> Position:
        """The first `text` below these nested keys, preferably in the section of `output`.

        Keys and text are regular expressions. Where there is no such place, this is the nearest one above it.
        """
        while not (line := self._line_of(keys, text, output)):
            keys, text = (keys if text else keys[:-1]), ""
        return Position(self.file, line)

    @abstractmethod
    def _line_of(self, keys: Sequence[str], text: str, output: Output | None) -> int | None:
        """With no keys and no text, the first line of the output's section or of the file."""


class TextPositions(RecipePositions):
    """Searches line by line, since a meta.yaml is not YAML until its Jinja and selectors are evaluated."""

    def __init__(self, file: Path) -> None:
        super().__init__(file)
        self.lines = lines_without_comments(file)

    def search(self, pattern: str, *, start: int = 1, end: int | None = None) -> int | None:
        """The number of the first line that matches."""
        compiled, lines = re.compile(pattern), enumerate(self.lines[start - 1 : end], start)
        return next((number for number, line in lines if compiled.search(line)), None)

    def _line_of(self, keys: Sequence[str], text: str, output: Output | None) -> int | None:
        line: int | None
        for line, end in (*([self._section_of(output)] if output else []), (1, len(self.lines))):
            for pattern in (*(rf"^\s*(?:{key}):" for key in keys), text):
                line = line and self.search(pattern, start=line, end=end)
            if line:
                return line
        return None

    def _section_of(self, output: Output) -> tuple[int, int]:
        outputs = self.search(r"^outputs:")
        name = rf"\bname:\s*['\"]?{re.escape(output.name)}['\"]?\s*(#|$)"
        if not outputs or not (start := self.search(name, start=outputs)):
            return outputs or 1, len(self.lines)
        following = self.search(r"^(\w|\s*- (name|package|staging):)", start=start + 1)
        return start, following - 1 if following else len(self.lines)


class YamlPositions(RecipePositions):
    """Takes positions from the YAML parser's marks."""

    def __init__(self, file: Path) -> None:
        super().__init__(file)
        source = files.read_text(file)
        self._lines = source.split("\n")
        self._root = cast(yaml.Node, compose(source, file))  # it rendered: not empty

    def _line_of(self, keys: Sequence[str], text: str, output: Output | None) -> int | None:
        own = self._sections_of(output) if output else []
        for section in (*own, self._root, *(self._sections() if not own else ())):
            entries = [(section, section)]
            for key in keys:
                entries = [entry for _, value in entries for entry in _entries_named(value, key)]
            for key_node, value in entries:
                if line := self._search(value, text) if text else line_of(key_node):
                    return line
        return None

    def _sections(self) -> list[yaml.Node]:
        """The entries of `outputs`, whatever their conditions."""
        listed = fields_of(self._root).get("outputs")
        return (
            [node for node in _walk(listed) if {"package", "staging"} & fields_of(node).keys()]
            if listed
            else []
        )

    def _sections_of(self, output: Output) -> list[yaml.Node]:
        """The entries of `outputs` that may make this package, then the staging outputs that they inherit."""
        context = output.recipe.get("context") or {}
        kind = "staging" if output.is_staging else "package"
        names = {section: _name_pattern(section, kind, context) for section in self._sections()}
        own = [section for section, name in names.items() if re.fullmatch(name, output.name, re.IGNORECASE)]
        own = [section for section in own if ".*" not in names[section]] or own
        inherited = [
            node.value
            for section in own
            for _, value in _entries_named(section, "inherit")
            for node in _scalars(value)
        ]
        staging = (
            s for s in names if any(re.fullmatch(_name_pattern(s, "staging", {}), name) for name in inherited)
        )
        return [*own, *staging]

    def _search(self, node: yaml.Node, pattern: str) -> int | None:
        """A match in a condition counts only if there is no other."""
        conditions = {fields_of(inner).get("if") for inner in _walk(node)}
        for scalar in sorted(_scalars(node), key=conditions.__contains__):
            if re.search(pattern, scalar.value):
                first, last = scalar.start_mark.line, scalar.end_mark.line
                lines = enumerate(self._lines[first : last + 1], first + 1)
                return next((n for n, line in lines if re.search(pattern, _COMMENT.sub("", line))), first + 1)
        return None


def read_positions(recipe: Recipe) -> RecipePositions:
    if recipe.builder.quirks.recipe_is_yaml:
        with suppress(InputError):  # the builder's parser accepts a little more than PyYAML
            return YamlPositions(recipe.file)
    return TextPositions(recipe.file)


def lines_without_comments(file: Path) -> list[str]:
    """Selectors are kept."""
    return [_COMMENT.sub("", line) for line in files.read_text(file).split("\n")]


def section_keys(section: str) -> tuple[str, ...]:
    """The keys that lead to a section such as `host` or `test`, in either recipe format."""
    return _SECTION_KEYS.get(section, (section,))


def key_position(variant: Variant, output: Output, name: str) -> Position:
    """The position of an output's value for a variant key."""
    key = variant.pins.keys[name]
    values = (value for value in key.values if as_text(value.typed) == output.config.get(name))
    return Position(key.file, next(values, key.values[0]).line)


def spec_position(
    recipe: RecipePositions, variant: Variant, output: Output, spec: str, section: str
) -> Position:
    """The pin that gave a requirement its version, or else its line in a section such as `host`."""
    name = spec_name(spec)
    key, written = normalize_key(name), rf"(?<![\w.-]){re.escape(name)}(?![\w.-])"
    for pattern, (language, kind) in _LANGUAGES.items():
        if re.fullmatch(pattern, name):
            key, written = f"{language}_{kind}_version", rf"{written}|{kind}\(\s*['\"]{language}['\"]"
    if key in output.config and output.config[key].split(" ")[0] in spec:
        return key_position(variant, output, key)
    naming_keys = (rf"\{{\{{\s*{re.escape(key)}\b" for key, value in output.config.items() if value == name)
    return recipe.find(*section_keys(section), text="|".join([written, *naming_keys]), output=output)


def _walk(root: yaml.Node, *, skip: Collection[str] = ()) -> Iterator[yaml.Node]:
    """Every value in a tree, the shallowest first, except those below the keys in `skip`."""
    nodes, seen = [root], {root}
    for node in nodes:
        yield node
        children = (
            node.value
            if isinstance(node, yaml.SequenceNode)
            else [value for key, value in fields_of(node).items() if key not in skip]
        )
        nodes += [child for child in children if child not in seen]
        seen.update(children)


def _scalars(root: yaml.Node) -> list[yaml.ScalarNode]:
    """In the order of the file."""
    scalars = (node for node in _walk(root) if isinstance(node, yaml.ScalarNode))
    return sorted(scalars, key=lambda node: node.start_mark.index)


def _entries_named(root: yaml.Node, key: str) -> list[tuple[yaml.Node, yaml.Node]]:
    """The keys that match, with their values. Other outputs and tests have keys of the same names."""
    mappings = (
        node
        for node in _walk(root, skip=("outputs", "tests", "context"))
        if isinstance(node, yaml.MappingNode)
    )
    return [
        (name, value) for node in mappings for name, value in node.value if re.fullmatch(key, str(name.value))
    ]


def _name_pattern(section: yaml.Node, kind: str, context: Mapping[str, object]) -> str:
    """A pattern for the name of a `package` or `staging` output. An unknown expression becomes `.*`."""
    if kind not in (fields := fields_of(section)) or not (name := fields_of(fields[kind]).get("name")):
        return "(?!)"
    parts = re.split(r"\$\{\{\s*(.*?)\s*(?:\|\s*lower\s*)?\}\}", str(name.value))
    parts[::2] = map(re.escape, parts[::2])
    parts[1::2] = (re.escape(str(context[part])) if part in context else ".*" for part in parts[1::2])
    return "".join(parts)
