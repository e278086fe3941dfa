"""The command lines of build events and custom steps, taken apart. None is ever run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from forgeline.vsimport.msbuild.model import Configuration, Item

_WORD = re.compile(r'(?:\\"[^"]*\\"|"(?:\\"(?=\S)[^"]*\\"|[^"])*"?|[^\s"])+')
_WRAPPER = re.compile(
    r'\s*(?:@|call\s+|cmd(?:\.exe)?\s+/c\s+|if\s+(?:not\s+)?exist\s+(?:"[^"]*"|\S+)\s+|for\s[^()]*\([^()]*\)\s*do\s+)',
    re.IGNORECASE,
)
_COMPARISON = re.compile(r'\s*if\s+(/i\s+)?(not\s+)?"([^"%]*)"\s*==\s*"([^"%]*)"\s*', re.IGNORECASE)
_TO_NOWHERE = re.compile(r"\s[12]?>\s*(nul\b|&1)", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Command:
    text: str
    program: str
    """In lower case, without folder or `.exe`."""
    arguments: list[str]

    @property
    def redirects(self) -> bool:
        return any(word.startswith((">", "|")) for word in self.arguments)


def split_command(line: str, folder: Path) -> list[str]:
    """The words of a Windows command line, less their quotes.

    `folder` and its parents stay whole even unquoted: the project's author had no spaces in them.
    A backslash before a closing quote ends a folder's name, as in `"$(OutDir)"`; elsewhere it escapes.
    """
    for parent in (folder, *folder.parents):
        line = line.replace(str(parent), str(parent).replace(" ", "\0"))
    return [_unquoted(word).replace("\0", " ") for word in _WORD.findall(line)]


def _unquoted(word: str) -> str:
    pieces = word.split('\\"')
    if len(pieces) % 2 == 0:  # Escaped quotes come in pairs, so the last one closes the word.
        pieces[-2:] = ["\\".join(pieces[-2:])]
    return '"'.join(piece.replace('"', "") for piece in pieces)


def commands(script: str, folder: Path) -> Iterator[Command]:
    for text in filter(None, map(str.strip, re.split(r"[\r\n]|&&", script))):
        bare = _TO_NOWHERE.sub("", text)
        if test := _COMPARISON.match(bare):
            equal = test[3].lower() == test[4].lower() if test[1] else test[3] == test[4]
            bare = bare[test.end() :] if equal != bool(test[2]) else "rem"
        while wrapper := _WRAPPER.match(bare):
            bare = bare[wrapper.end() :]
        program, *arguments = split_command(bare, folder) or [""]
        name = PureWindowsPath(program).name.lower().removesuffix(".exe")
        yield Command(text=text, program=name, arguments=arguments)


def nvcc_arguments(item: Item, folder: Path) -> list[str] | None:
    """What a custom step or a .rules file passes to nvcc, if that is what it runs."""
    found = commands(item.metadata["Command"].text, folder) if item.is_a("CustomBuild") else ()
    return next((command.arguments for command in found if command.program == "nvcc"), None)


def compiled(configuration: Configuration) -> list[Item]:
    """The items that go to cl or nvcc, by whichever road."""
    return [
        item
        for item in configuration.built("ClCompile", "CudaCompile", "CustomBuild")
        if not item.is_a("CustomBuild") or nvcc_arguments(item, configuration.folder) is not None
    ]
