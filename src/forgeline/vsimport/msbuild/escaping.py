"""Escape and unescape MSBuild's `%XX` sequences, and split its `;` lists."""

import re

_ESCAPE = re.compile(r"%([0-9A-Fa-f]{2})")
_SPECIAL = re.compile(r"[%*?@$();']")


def escape(text: str) -> str:
    return _SPECIAL.sub(lambda match: f"%{ord(match.group()):02X}", text)


def unescape(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)


def split_list(text: str) -> list[str]:
    return [entry for part in text.split(";") if (entry := part.strip())]
