"""The folder and the log of one variant's build."""

import hashlib
import logging
import shutil
import stat
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from forgeline.build.excerpt import plain
from forgeline.engines.cache import cache_dir
from forgeline.engines.credentials import redact
from forgeline.engines.turns import exclusively

_KEPT_LINES = 5000
_PATH_LENGTH = 72

_log = logging.getLogger(__name__)


class Transcript:
    """A builder's output on its way to the log file. The lines since the last heading are kept at hand."""

    def __init__(self, label: str, stream: TextIO) -> None:
        self._label = label
        self._stream = stream
        self.lines: deque[str] = deque(maxlen=_KEPT_LINES)
        self.skipped: list[str] = []

    def heading(self, text: str) -> None:
        self.lines.clear()
        self.skipped = []
        self._stream.write(f"\n==== {text}\n\n")

    def add(self, line: str) -> None:
        line = plain(redact(line))
        self.lines.append(line)
        if line.lstrip().startswith("SKIPPED"):
            self.skipped.append(line.strip())
        self._stream.write(line + "\n")
        _log.debug("%s | %s", self._label, line)


@contextmanager
def transcript(label: str, path: Path, *, append: bool = False) -> Iterator[Transcript]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a" if append else "w", encoding="utf-8", buffering=1) as stream:
        yield Transcript(label, stream)


@contextmanager
def work_folder(key: str, label: str) -> Iterator[Path]:
    """The place for the work that `key` names, held against other processes and cleared of earlier runs.

    Its path is the same in every run and checkout, and equally long on every machine. The length shows in
    the padding of the host prefix, which the compiler cache sees, and in the room kept for a run path.
    """
    parent = cache_dir("work").resolve()
    folder = parent / hashlib.sha256(key.encode()).hexdigest()[: max(_PATH_LENGTH - len(f"{parent}/"), 16)]
    with exclusively(lock_of(folder), waiting=f"{label}: waiting for another process that is working on it"):
        remove(folder)
        folder.mkdir()
        yield folder


def lock_of(folder: Path) -> Path:
    return folder.with_suffix(".lock")


def remove(folder: Path) -> None:
    """Remove a folder, though a build may have left parts of it read-only."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for path in (folder, *folder.rglob("*/")):
            with suppress(OSError):
                if not path.is_symlink():
                    path.chmod(stat.S_IRWXU)
        shutil.rmtree(folder)
