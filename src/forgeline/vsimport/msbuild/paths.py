"""Resolve Windows paths and wildcards on a case-sensitive file system."""

import fnmatch
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

MAX_WILDCARD_FOLDERS = 50_000

# A drive, a share, the current drive's root (often what an unset property leaves), %VARIABLE% or <PROPERTY>.
_WINDOWS_ONLY = re.compile(r"[A-Za-z]:|\\|%\w+%|.*<[^<>]+>")


def locate(text: str, folder: Path) -> Path | None:
    """Resolve a path as Windows would, whether or not it exists. None for a Windows-only path."""
    text = text.strip().replace('"', "")
    if not text or "\0" in text or _WINDOWS_ONLY.match(text):
        return None
    return _correct_case(Path(os.path.normpath(folder / text.replace("\\", "/"))))


def exists(path: Path | None) -> bool:
    """Unlike `Path.exists`, never raises, whatever the length of the name."""
    return path is not None and os.path.exists(path)  # noqa: PTH110


def is_file(path: Path | None) -> bool:
    return path is not None and os.path.isfile(path)  # noqa: PTH113


def file_name(text: str) -> str:
    """The text after the last slash or backslash. Unlike `PureWindowsPath.name`, it may be empty."""
    return re.split(r"[\\/]", text)[-1]


def extension(text: str) -> str:
    _, dot, suffix = file_name(text).rpartition(".")
    return dot + suffix if dot else ""


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text


def glob(pattern: str, folder: Path) -> list[Path]:
    """List the files that match `*`, `?` and `**`. Raises ValueError if it spans too many folders."""
    fixed, rest = _split_pattern(pattern)
    start = locate(fixed or ".", folder)
    if start is None:
        return []
    depth = None if "**" in rest else len(rest) - 1
    folders = list(islice(_walk(start, depth), MAX_WILDCARD_FOLDERS + 1))
    if len(folders) > MAX_WILDCARD_FOLDERS:
        raise ValueError(f"{pattern} spans more than {MAX_WILDCARD_FOLDERS} folders")
    files = (file for files in folders for file in files)
    return sorted(file for file in files if _match_parts(file.relative_to(start).parts, rest))


def is_match(path: Path, pattern: str, folder: Path) -> bool:
    fixed, rest = _split_pattern(pattern)
    start = locate(fixed or ".", folder)
    return (
        start is not None and path.is_relative_to(start) and _match_parts(path.relative_to(start).parts, rest)
    )


def file_above(name: str, start: Path) -> Path | None:
    return next((path for folder in (start, *start.parents) if is_file(path := locate(name, folder))), None)


def _split_pattern(pattern: str) -> tuple[str, list[str]]:
    """The folder before the first wildcard, and the parts from there on."""
    wildcard = re.search(r"[*?]", pattern)
    if not wildcard:
        return pattern, []
    cut = max(pattern.rfind(slash, 0, wildcard.start()) for slash in "\\/") + 1
    parts = re.split(r"[\\/]+", pattern[cut:].lower())
    return pattern[:cut], ["*" if part == "*.*" else part.replace("[", "[[]") for part in parts]


def _match_parts(parts: tuple[str, ...], patterns: list[str]) -> bool:
    reached = {0}
    for pattern in patterns:
        if pattern == "**":
            reached = set(range(min(reached), len(parts) + 1)) if reached else set()
        else:
            matching = (
                i for i in reached if i < len(parts) and fnmatch.fnmatchcase(parts[i].lower(), pattern)
            )
            reached = {i + 1 for i in matching}
    return len(parts) in reached


def _walk(start: Path, depth: int | None) -> Iterator[list[Path]]:
    for folder, subfolders, names in os.walk(start):
        if len(Path(folder).relative_to(start).parts) == depth:
            subfolders.clear()
        yield [Path(folder, name) for name in names]


def _correct_case(path: Path) -> Path:
    if exists(path):
        return path
    found = Path(path.anchor)
    for index, part in enumerate(path.parts[1:], 1):
        name = part if exists(found / part) else _find_ignoring_case(found, part)
        if name is None:
            return found.joinpath(*path.parts[index:])
        found /= name
    return found


def _find_ignoring_case(folder: Path, name: str) -> str | None:
    try:
        names = os.listdir(folder)  # noqa: PTH208 (several times faster than `iterdir`)
    except OSError:
        return None
    wanted = name.lower()
    return min((other for other in names if other.lower() == wanted), default=None)
