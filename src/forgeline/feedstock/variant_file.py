"""Parse one variant file, keeping each value's original text and line number.

The builders disagree on these files and each misreads some, so they get only what is read here.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from forgeline.errors import InputError
from forgeline.feedstock.selectors import Selectors
from forgeline.model.outputs import Scalar, normalize_key
from forgeline.model.pins import PinValue, VariantFile, VariantKey
from forgeline.util import files
from forgeline.util.yaml_files import compose, fields_of, line_of, value_of

_SELECTOR = re.compile(r"(?>(.*?)#\s*\[)(.+)\][^\[\]()]*$")
_BARE_SELECTOR = re.compile(r"^(?![^#\[]*\s&[\w-]+\s+\[)[^#]*[^\s:,#-]\s+(?P<selector>\[([^\[\]]+)\])$")
_MISTYPED = (
    (r"[ -]*\t", "is indented with a tab, which YAML forbids", "Indent with spaces."),
    (r"[^#]*\u00a0", "has a no-break space, which YAML takes for a letter", "Type a plain space."),
    (
        r"[^#]*[\u2018\u2019\u201c\u201d]",
        "has curly quotes, which YAML takes for letters",
        "Type plain ones.",
    ),
)
_AS_A_LIST = "Write `key:`, and below it one `  - value` a line."
_MAX_DEPTH = 8
_CONDA_BUILD_OPTIONS = ("pin_run_as_build", "ignore_version", "ignore_build_only_deps", "extend_keys")


def read_variant_file(path: Path, selectors: Selectors) -> VariantFile:
    return _VariantFileReader(path, selectors).read()


class _VariantFileReader:
    def __init__(self, path: Path, selectors: Selectors) -> None:
        self._path = path
        self._selectors = selectors

    def read(self) -> VariantFile:
        keys, groups, zip_lines, options = [], [], [], {}
        for name, line, node in self._entries():
            if name == "zip_keys":
                groups += self._zip_groups(node)
                zip_lines.append(line)
            elif name in _CONDA_BUILD_OPTIONS or (
                isinstance(node, yaml.MappingNode) and "if" not in fields_of(node)
            ):
                options[name] = value_of(node) or {}
            elif values := tuple(self._values(name, node)):
                keys.append(VariantKey(name=name, values=values, file=self._path, line=line))
        return VariantFile(
            path=self._path,
            keys=tuple(keys),
            zip_groups=tuple(groups),
            zip_lines=tuple(zip_lines),
            options=options,
        )

    def _entries(self) -> Iterator[tuple[str, int, yaml.Node]]:
        lines = files.read_text(self._path).split("\n")
        root = self._compose([self._selected(line, number) for number, line in enumerate(lines, 1)])
        if root is None or _is_empty(root):
            return
        if not isinstance(root, yaml.MappingNode):
            raise self._error("must map keys to lists of values", line_of(root), _AS_A_LIST)
        for key, node in root.value:
            if _is_plain(node) and node.value.startswith("-") and line_of(node) > line_of(key):
                raise self._error("lacks the space after the `-` of a list item", line_of(node), _AS_A_LIST)
            yield normalize_key(key.value), line_of(key), node

    def _selected(self, line: str, number: int) -> str:
        """The line without its selector, or an empty line if the selector is false."""
        if line.lstrip().startswith("#"):
            return ""
        line = line.rstrip()
        if found := _SELECTOR.match(line):
            content, condition = found[1], found[2]
        elif (found := _BARE_SELECTOR.match(line)) and self._path.name != "variants.yaml":
            content, condition = line[: found.start("selector")], found[2]
        else:
            return line
        with self._at(number):
            return content.rstrip() if self._selectors.holds(condition) else ""

    def _compose(self, lines: list[str]) -> yaml.Node | None:
        for number, line in enumerate(lines, 1):
            for pattern, message, fix in _MISTYPED:
                if re.match(pattern, line):
                    raise self._error(message, number, fix)
        return compose("\n".join(lines), self._path)

    def _items(self, node: yaml.Node, depth: int = 0) -> Iterator[yaml.Node]:
        """The items of a list, or a lone item, with `if`/`then`/`else` resolved."""
        if depth > _MAX_DEPTH:
            fix = "Join some of them with `and`."
            raise self._error(f"conditions are nested more than {_MAX_DEPTH} deep", line_of(node), fix)
        for item in node.value if isinstance(node, yaml.SequenceNode) else [node]:
            if "if" in (fields := fields_of(item)):
                with self._at(line_of(item)):
                    branch = fields.get("then" if self._selectors.holds(str(fields["if"].value)) else "else")
                yield from self._items(branch, depth + 1) if branch else ()
            elif not _is_empty(item):
                yield item

    def _values(self, name: str, node: yaml.Node) -> Iterator[PinValue]:
        # rattler-build quotes the numbers in the block lists of conda_build_config.yaml, and no others.
        flow = isinstance(node, yaml.SequenceNode) and node.flow_style
        has_integers = flow or self._path.name != "conda_build_config.yaml"
        for item in self._items(node):
            if not isinstance(item, yaml.ScalarNode):
                fix = "Write one value a line, and quote one that holds a colon or brackets."
                raise self._error(f"a value of {name} is itself a list or a mapping", line_of(item), fix)
            if _is_plain(item) and " - " in item.value and item.end_mark.line > item.start_mark.line:
                message = f"the values of {name} are indented unevenly, so YAML reads `{item.value}` as one"
                raise self._error(message, line_of(item), "Put each `-` of the list in the same column.")
            with self._at(line_of(item)):
                text = self._selectors.expand(item.value)
            typed: Scalar = text
            if not item.style and text == item.value:
                if text.lower() in ("true", "false"):
                    typed = text.lower() == "true"
                elif has_integers and re.fullmatch(r"0|-?[1-9]\d{0,17}", text):
                    typed = int(text)
            yield PinValue(text=text, typed=typed, line=line_of(item))

    def _zip_groups(self, node: yaml.Node) -> list[tuple[str, ...]]:
        items = list(self._items(node))
        groups = [node] if all(isinstance(item, yaml.ScalarNode) for item in items) else items
        return [
            tuple(normalize_key(name.text) for name in self._values("zip_keys", group)) for group in groups
        ]

    def _error(self, message: str, line: int, fix: str) -> InputError:
        return InputError(message, file=files.display_path(self._path), line=line, fix=fix)

    @contextmanager
    def _at(self, line: int) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise self._error(error.message, line, error.fix) from error


def _is_plain(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style


def _is_empty(node: yaml.Node) -> bool:
    return _is_plain(node) and not node.value
