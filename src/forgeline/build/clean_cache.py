"""`forgeline clean`: measure and free the parts of the cache."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from forgeline.build import work_folders
from forgeline.build.cache_entries import Entries, entries_of
from forgeline.errors import InputError
from forgeline.util.cache import cache_root
from forgeline.util.file_lock import file_lock

PARTS = {
    "work": "folders of failed or interrupted builds",
    "logs": "logs of `forgeline test`",
    "ccache": "compiled objects",
    "downloads": "packages that were audited",
    "sources": "recipes' downloaded sources",
    "binaries": "what was read from binaries",
    "info": "packages' file lists and run_exports",
    "renders": "rendered recipes",
    "solves": "recent solutions",
    "rattler": "packages and channel indexes",
    "conda-packages": "conda-build's packages",
    "uv": "pip packages",
    "tools": "the builders, init's compilers and other tools",
}


@dataclass(frozen=True, kw_only=True)
class CachePart:
    name: str
    path: Path
    size: int
    """In bytes, before any freeing. A file with several links counts once, for the first part that has it."""
    freed: bool
    foreign: tuple[Path, ...] = ()
    """What forgeline did not make. It is neither counted nor removed."""


def clean(free: Collection[str] = ()) -> list[CachePart]:
    """Measure each part of the cache, and free those named. The folder of a running build stays."""
    if unknown := set(free) - PARTS.keys():
        raise InputError(f"the cache has no part {min(unknown)!r}", fix=f"Name one of: {', '.join(PARTS)}.")
    seen: set[int] = set()
    found = {name: entries_of(name) for name in PARTS if (cache_root() / name).is_dir()}
    parts = [
        CachePart(
            name=name,
            path=cache_root() / name,
            size=_size(entries.own, seen),
            freed=name in free,
            foreign=tuple(entries.foreign),
        )
        for name, entries in found.items()
    ]
    for part in parts:
        if part.freed:
            (_remove_idle if part.name == "work" else _remove)(found[part.name])
    return parts


def _size(entries: Iterable[Path], seen: set[int]) -> int:
    size = 0
    for path in (path for entry in entries for path in _files(entry)):
        with suppress(FileNotFoundError):  # a running build has removed it
            status = path.lstat()
            size += 0 if status.st_ino in seen else status.st_size
            seen.add(status.st_ino)
    return size


def _files(entry: Path) -> Iterator[Path]:
    if not entry.is_dir():
        yield entry
    for parent, _, names in os.walk(entry):
        yield from (Path(parent, name) for name in names)


def _remove(entries: Entries) -> None:
    """Remove our entries, and the folders that this leaves empty."""
    for entry in entries.own:
        work_folders.remove(entry) if entry.is_dir() else entry.unlink(missing_ok=True)
    for parent in entries.parents if entries.own else ():
        with suppress(OSError):
            parent.rmdir()


def _remove_idle(entries: Entries) -> None:
    for folder in filter(Path.is_dir, entries.own):
        with suppress(BlockingIOError), file_lock(work_folders.lock_of(folder), wait=False):
            work_folders.remove(folder)
