"""The work folders in which variants are built and tested."""

import hashlib
import shutil
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from forgeline.util.cache import cache_dir
from forgeline.util.file_lock import file_lock

_PATH_LENGTH = 72


@contextmanager
def work_folder(key: str, label: str) -> Iterator[Path]:
    """Lock the work folder for `key`. It may hold what a failed run left.

    Its path is the same in every run and checkout, and equally long on every machine. The length shows in
    the padding of the host prefix, which the compiler cache sees, and in the room kept for a run path.
    """
    parent = cache_dir("work").resolve()
    folder = parent / hashlib.sha256(key.encode()).hexdigest()[: max(_PATH_LENGTH - len(f"{parent}/"), 16)]
    with file_lock(lock_of(folder), waiting=f"{label}: waiting for another process that is working on it"):
        folder.mkdir(exist_ok=True)
        yield folder


def lock_of(folder: Path) -> Path:
    return folder.with_suffix(".lock")


def empty(folder: Path, keep: Collection[Path] = ()) -> None:
    """Make a folder that holds nothing, or only the files to `keep`."""
    if not keep:
        remove(folder)
        folder.mkdir(parents=True)
        return
    for entry in folder.iterdir():
        if any(entry in path.parents for path in keep):
            empty(entry, keep)
        elif entry.is_dir() and not entry.is_symlink():
            remove(entry)
        elif entry not in keep:
            entry.unlink()


def remove(folder: Path) -> None:
    """Remove a folder, even if a build left parts of it read-only."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for path in (folder, *folder.rglob("*/")):
            with suppress(OSError):
                if not path.is_symlink():
                    path.chmod(stat.S_IRWXU)
        shutil.rmtree(folder)
