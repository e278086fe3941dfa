"""Detect the source files that Visual Studio's wizards add and that have no use on Linux."""

import re
from pathlib import Path

from forgeline.util.files import read_text_or_empty
from forgeline.vsimport.sources.preprocessor import strip_comments


def is_only_boilerplate(path: Path) -> bool:
    """Whether the file only makes the precompiled header, or only defines DllMain."""
    if path.stem.lower() not in ("dllmain", "stdafx", "pch") or not path.is_file():
        return False
    code = _read_code(path)
    return not code.strip() or (has_dll_main(path) and _count_declarations(code) == 1)


def has_dll_main(path: Path) -> bool:
    return path.stem.lower() == "dllmain" and "DllMain" in _read_code(path)


def _read_code(path: Path) -> str:
    return re.sub(r"(?m)^\s*#.*", "", strip_comments(read_text_or_empty(path)))


def _count_declarations(code: str) -> int:
    """Count the top-level declarations: each ends in a semicolon or a closing brace."""
    depth = count = 0
    for mark in re.findall(r"\}\s*;|[{};]", code):
        depth += {"{": 1, "}": -1, ";": 0}[mark[0]]
        count += depth == 0
    return count
