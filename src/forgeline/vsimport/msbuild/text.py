"""The small languages inside project files: `%XX` escapes, lists and Windows command lines."""

import re
from pathlib import Path

_ESCAPE = re.compile(r"%([0-9A-Fa-f]{2})")
_SPECIAL = re.compile(r"[%*?@$();']")
_WORD = re.compile(r'(?:\\"[^"]*\\"|"(?:\\"(?=\S)[^"]*\\"|[^"])*"?|[^\s"])+')


def escape(text: str) -> str:
    return _SPECIAL.sub(lambda match: f"%{ord(match.group()):02X}", text)


def unescape(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)


def split_list(text: str) -> list[str]:
    return [entry for part in text.split(";") if (entry := part.strip())]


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
