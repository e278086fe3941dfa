"""Parses CMake files into commands and nested blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from forgeline.errors import InputError
from forgeline.util.files import display_path, read_text

MAX_NESTING = 40

_TOKEN = re.compile(
    r"""(?P<blank> \s+ | \#\[(?P<comment_level>=*)\[.*?\](?P=comment_level)\] | \#[^\n]* )
      | \[(?P<level>=*)\[\n?(?P<bracket>.*?)\](?P=level)\]
      | "(?P<quoted>(?:[^"\\]|\\.)*+)"
      | (?P<paren>[()])
      | (?P<plain>(?:[^\s()\#"\\]|\\.) (?:[^\s()\#"\\]|\\.|"(?:[^"\\\n]|\\.)*+")*+)""",
    re.DOTALL | re.VERBOSE,
)
_OPENERS = ("if", "foreach", "while", "function", "macro", "block")


@dataclass(frozen=True)
class Argument:
    text: str
    kind: str = "plain"
    """`plain`, `quoted`, `bracket` or `paren`."""


@dataclass(frozen=True, kw_only=True)
class CMakeCommand:
    name: str
    """In lower case."""
    arguments: tuple[Argument, ...]
    file: Path
    line: int
    body: list["CMakeCommand"] = field(default_factory=list)
    """The commands inside it, if it opens a block or a branch."""
    branches: list["CMakeCommand"] = field(default_factory=list)
    """The `elseif` and `else` of an `if`."""


def read_commands(path: Path) -> list[CMakeCommand]:
    """Parse a file and return its top-level commands."""
    top: list[CMakeCommand] = []
    blocks: list[CMakeCommand] = []
    for command in _parse_commands(read_text(path), path):
        if command.name in ("else", "elseif"):
            _require_open_block(blocks, "if", command).branches.append(command)
        elif command.name.startswith("end") and command.name[3:] in _OPENERS:
            _require_open_block(blocks, command.name[3:], command)
            blocks.pop()
        else:
            (_current_body(blocks[-1]) if blocks else top).append(command)
            if command.name in _OPENERS:
                blocks.append(command)
            if len(blocks) > MAX_NESTING:
                raise _syntax_error(f"blocks nest deeper than the limit of {MAX_NESTING}", path, command.line)
    if blocks:
        raise _syntax_error(f"{blocks[-1].name}() has no end{blocks[-1].name}()", path, blocks[-1].line)
    return top


def _current_body(block: CMakeCommand) -> list[CMakeCommand]:
    return block.branches[-1].body if block.branches else block.body


def _require_open_block(blocks: list[CMakeCommand], opener: str, command: CMakeCommand) -> CMakeCommand:
    if not blocks or blocks[-1].name != opener:
        raise _syntax_error(f"{command.name}() has no {opener}() before it", command.file, command.line)
    return blocks[-1]


def _parse_commands(text: str, path: Path) -> Iterator[CMakeCommand]:
    tokens = _tokenize(text, path)
    for line, name in tokens:
        opening = next(tokens, (line, None))[1]
        if not re.fullmatch(r"[A-Za-z_]\w*", name.text) or opening != Argument("(", "paren"):
            raise _syntax_error(f"expected a command, found {name.text[:40]!r}", path, line)
        arguments, depth = [], 1
        for _, argument in tokens:
            if argument.kind == "paren":
                depth += 1 if argument.text == "(" else -1
            if depth == 0:
                break
            arguments.append(argument)
        else:
            raise _syntax_error(f"{name.text}( is never closed", path, line)
        yield CMakeCommand(name=name.text.lower(), arguments=tuple(arguments), file=path, line=line)


def _tokenize(text: str, path: Path) -> Iterator[tuple[int, Argument]]:
    position, line = 0, 1
    while position < len(text):
        match = _TOKEN.match(text, position)
        if match is None or match.lastgroup is None:
            raise _syntax_error("a quotation is never closed", path, line)
        if match.lastgroup != "blank":
            yield line, Argument(match[match.lastgroup], match.lastgroup)
        position, line = match.end(), line + match.group().count("\n")


def _syntax_error(message: str, path: Path, line: int) -> InputError:
    return InputError(
        message, fix="Correct the file, so that CMake can read it.", file=display_path(path), line=line
    )
