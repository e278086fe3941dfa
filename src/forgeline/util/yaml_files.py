"""Parse users' YAML files, and refuse those that would exhaust a parser's stack or memory."""

import re
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import yaml

from forgeline.errors import InputError
from forgeline.util import files

MAX_DEPTH = 50
MAX_ALIASED_VALUES = 20_000

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TEMPLATE = re.compile(
    r"\$?\{\{(?:[^{}]|\{[^{}]*\})*\}\}|\{%(?:(?!\{%).)*?%\}|\{#(?:(?!\{#).)*?#\}", re.DOTALL
)
_MAX_SKIPPED_LINES = 50
_TOO_DEEP, _NESTING_FIX = f"is nested more than {MAX_DEPTH} deep", "Check its brackets and indentation."


def compose(text: str, path: Path) -> yaml.Node | None:
    """The tree of a file's text, with lines. Every value stays text, so `12.10` never becomes 12.1."""
    try:
        _check_structure(text, path, plain_keys=True)
        root: yaml.Node | None = yaml.compose(text, _LOADER)
    except yaml.YAMLError as error:
        raise _syntax_error(error, text, path) from None
    return root


def read_typed(path: Path) -> Any:
    """A file's content with YAML's own types, as conda-smithy reads conda-forge.yml."""
    compose(text := files.read_text(path), path)
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # as for a 13th month
        raise _syntax_error(error, text, path) from None


def guard_recipe(recipe: Path) -> None:
    """Refuse a recipe that would hang or crash a builder. Its other faults are the builder's to report."""
    extras = (recipe.with_name(f"recipe_{kind}.yaml") for kind in ("append", "clobber"))
    for path in (recipe, *(filter(Path.is_file, extras) if recipe.name == "meta.yaml" else ())):
        lines = _TEMPLATE.sub(_placeholder, files.read_text(path)).split("\n")
        for _ in range(_MAX_SKIPPED_LINES):
            try:
                _check_structure("\n".join(lines), path, plain_keys=False)
                break
            except yaml.YAMLError as error:  # the builder may accept this line, so look at what follows
                marks = (getattr(error, name, None) for name in ("problem_mark", "context_mark"))
                faulty = [mark.line for mark in marks if mark and "".join(lines[mark.line : mark.line + 1])]
                if not faulty:
                    break
                brackets = ((c in "[{") - (c in "]}") for c in lines[faulty[0]])
                if max(accumulate(brackets)) > MAX_DEPTH:  # libyaml stops at these before it gives events
                    file = files.display_path(path)
                    raise InputError(_TOO_DEEP, file=file, line=faulty[0] + 1, fix=_NESTING_FIX) from None
                lines[faulty[0]] = ""


def _placeholder(template: re.Match[str]) -> str:
    return ("x" if template[0].endswith("}}") else "") + "\n" * template[0].count("\n")


@dataclass
class _Extent:
    """How large a node is once its aliases are expanded."""

    values: int = 1
    depth: int = 0
    children: int = 0
    is_mapping: bool = False
    is_open: bool = False


def _check_structure(text: str, path: Path, *, plain_keys: bool) -> None:
    """Work on the parser's events, which takes no recursion and expands no alias.

    `plain_keys` also refuses what is legal YAML but never a setting's name.
    """

    def refuse(message: str, fix: str) -> InputError:
        line = event.start_mark.line + 1 if event.start_mark else None
        return InputError(message, file=files.display_path(path), line=line, fix=fix)

    parents, aliased = [_Extent()], 0
    anchors: dict[str, _Extent] = {}
    for event in yaml.parse(text, _LOADER):
        if isinstance(event, yaml.CollectionEndEvent):
            node = parents.pop()
            node.is_open = False
        elif isinstance(event, yaml.AliasEvent):
            node = anchors.get(str(event.anchor), _Extent())
            if node.is_open:
                raise refuse(f"refers to itself through *{event.anchor}", "Write the value out instead.")
            if (aliased := aliased + node.values) > MAX_ALIASED_VALUES:
                message = f"has aliases that expand to more than {MAX_ALIASED_VALUES:,} values"
                raise refuse(message, "Use fewer aliases within aliases.")
        elif isinstance(event, yaml.ScalarEvent):
            if "\0" in event.value:
                raise refuse("has a value with a NUL character", "Remove it, or use single quotes.")
            if plain_keys and not event.style and ":\xa0" in event.value:
                raise refuse("has a no-break space, which YAML takes for a letter", "Type a plain space.")
            node = _Extent(values=1 + len(event.value) // 100)
        elif isinstance(event, yaml.CollectionStartEvent):
            node = _Extent(depth=1, is_mapping=isinstance(event, yaml.MappingStartEvent), is_open=True)
        else:
            continue
        parent = parents[-1]
        if len(parents) + node.depth > MAX_DEPTH + 1:
            raise refuse(_TOO_DEEP, _NESTING_FIX)
        if plain_keys and node.depth and parent.is_mapping and parent.children % 2 == 0:
            raise refuse("a key must be a plain name", "Put quotes around text that has brackets or braces.")
        if isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent) and event.anchor:
            anchors[event.anchor] = node
        if node.is_open:
            parents.append(node)
        else:
            parent.values += node.values
            parent.depth = max(parent.depth, node.depth + 1)
            parent.children += 1


def _syntax_error(error: Exception, text: str, path: Path) -> InputError:
    """The parser's own text is not used: it quotes the line, which may hold a token."""
    mark = getattr(error, "problem_mark", None)
    problem = getattr(error, "problem", None) or getattr(error, "reason", "a value does not suit its type")
    fix = "Check the indentation, colons and quotes of that line and the one before."
    if mark and re.match(r" *\t", "".join(text.split("\n")[mark.line : mark.line + 1])):
        fix = "Indent with spaces, not tabs."
    if "\xa0" in text:
        fix = "The file holds no-break spaces, as text from a web page does. Replace them with plain ones."
    return InputError(
        f"is not valid YAML: {problem}", file=files.display_path(path), line=mark and mark.line + 1, fix=fix
    )


def fields_of(node: yaml.Node) -> dict[str, yaml.Node]:
    return {str(key.value): value for key, value in node.value} if isinstance(node, yaml.MappingNode) else {}


def value_of(node: yaml.Node) -> Any:
    """A composed node as dicts, lists and text."""
    return yaml.constructor.BaseConstructor().construct_document(node)


def line_of(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1
