"""`forgeline clean`: measure and free the parts of the cache."""

import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from forgeline.build import work_folders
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
    "tools": "the builders and other tools",
}


@dataclass(frozen=True, kw_only=True)
class CachePart:
    name: str
    path: Path
    size: int
    """In bytes, before any freeing. A file with several links counts once, for the first part that has it."""
    freed: bool


def clean(free: Collection[str] = ()) -> list[CachePart]:
    """Measure each part of the cache, and remove those named. The folder of a running build stays."""
    if unknown := set(free) - PARTS.keys():
        raise InputError(f"the cache has no part {min(unknown)!r}", fix=f"Name one of: {', '.join(PARTS)}.")
    seen: set[int] = set()
    paths = {name: cache_root() / name for name in PARTS if (cache_root() / name).is_dir()}
    parts = [
        CachePart(name=n, path=path, size=_size(path, seen), freed=n in free) for n, path in paths.items()
    ]
    for part in parts:
        if part.freed:
            (_remove_idle if part.name == "work" else work_folders.remove)(part.path)
    return parts


def _size(folder: Path, seen: set[int]) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            try:
                status = Path(parent, name).lstat()
            except FileNotFoundError:  # a running build has removed it
                continue
            size += 0 if status.st_ino in seen else status.st_size
            seen.add(status.st_ino)
    return size


def _remove_idle(work: Path) -> None:
    for folder in work.glob("*/"):
        with suppress(BlockingIOError), file_lock(work_folders.lock_of(folder), wait=False):
            work_folders.remove(folder)
