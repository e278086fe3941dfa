"""The log of one build or test."""

import logging
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from forgeline.build.failures import clean_line
from forgeline.conda.masking import mask

_KEPT_LINES = 5000
_log = logging.getLogger(__name__)


class BuildLog:
    """Writes a builder's output to the log file, and keeps the lines since the last heading."""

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
        line = mask(clean_line(line))
        self.lines.append(line)
        if line.lstrip().startswith("SKIPPED"):
            self.skipped.append(line.strip())
        self._stream.write(line + "\n")
        _log.debug("%s | %s", self._label, line)


@contextmanager
def open_log(label: str, path: Path, *, append: bool = False) -> Iterator[BuildLog]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a" if append else "w", encoding="utf-8", buffering=1) as stream:
        yield BuildLog(label, stream)
