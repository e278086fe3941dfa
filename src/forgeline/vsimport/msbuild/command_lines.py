"""Parse the Windows command lines of build events and custom steps, without running them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from forgeline.vsimport.msbuild.model import VsConfiguration, VsItem

_WORD = re.compile(r'(?:\\"[^"]*\\"|"(?:\\"(?=\S)[^"]*\\"|[^"])*"?|[^\s"])+')
_WRAPPER = re.compile(
    r'\s*(?:@|call\s+|cmd(?:\.exe)?\s+/c\s+|if\s+(?:not\s+)?exist\s+(?:"[^"]*"|\S+)\s+|for\s[^()]*\([^()]*\)\s*do\s+)',
    re.IGNORECASE,
)
_COMPARISON = re.compile(r'\s*if\s+(/i\s+)?(not\s+)?"([^"%]*)"\s*==\s*"([^"%]*)"\s*', re.IGNORECASE)
_DISCARD_OUTPUT = re.compile(r"\s[12]?>\s*(nul\b|&1)", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class ScriptCommand:
    text: str
    program: str
    """In lower case, without folder or `.exe`."""
    arguments: list[str]

    @property
    def redirects(self) -> bool:
        return any(word.startswith((">", "|")) for word in self.arguments)


def split_command(line: str, folder: Path) -> list[str]:
    """Split a Windows command line into words, and remove their quotes.

    `folder` and its parents are not split even if unquoted: on the author's machine they had no spaces. A
    backslash before a closing quote ends a folder's name, as in `"$(OutDir)"`; elsewhere it escapes.
    """
    for parent in (folder, *folder.parents):
        line = line.replace(str(parent), str(parent).replace(" ", "\0"))
    return [_unquote(word).replace("\0", " ") for word in _WORD.findall(line)]


def _unquote(word: str) -> str:
    pieces = word.split('\\"')
    if len(pieces) % 2 == 0:  # Escaped quotes come in pairs, so the last one closes the word.
        pieces[-2:] = ["\\".join(pieces[-2:])]
    return '"'.join(piece.replace('"', "") for piece in pieces)


def parse_script(script: str, folder: Path) -> Iterator[ScriptCommand]:
    for text in filter(None, map(str.strip, re.split(r"[\r\n]|&&", script))):
        bare = _DISCARD_OUTPUT.sub("", text)
        if test := _COMPARISON.match(bare):
            equal = test[3].lower() == test[4].lower() if test[1] else test[3] == test[4]
            bare = bare[test.end() :] if equal != bool(test[2]) else "rem"
        while wrapper := _WRAPPER.match(bare):
            bare = bare[wrapper.end() :]
        program, *arguments = split_command(bare, folder) or [""]
        name = PureWindowsPath(program).name.lower().removesuffix(".exe")
        yield ScriptCommand(text=text, program=name, arguments=arguments)


def nvcc_arguments(item: VsItem, folder: Path) -> list[str] | None:
    """The arguments that a custom step or a .rules file passes to nvcc, or None if it does not run nvcc."""
    found = parse_script(item.metadata["Command"].text, folder) if item.is_a("CustomBuild") else ()
    return next((command.arguments for command in found if command.program == "nvcc"), None)


def compiled_items(configuration: VsConfiguration) -> list[VsItem]:
    """The items that cl or nvcc compiles, directly or through a custom step."""
    return [
        item
        for item in configuration.built_items("ClCompile", "CudaCompile", "CustomBuild")
        if not item.is_a("CustomBuild") or nvcc_arguments(item, configuration.folder) is not None
    ]
