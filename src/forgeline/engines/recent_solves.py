"""Recent answers of the solver, kept on disk. Loading a channel's index is most of a short job."""

import hashlib
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from forgeline import __version__, files
from forgeline.engines.cache import cache_root
from forgeline.engines.condarc import Condarc, is_local
from forgeline.engines.credentials import without_credentials
from forgeline.records import Record


class RecentSolves:
    """Nothing is kept that involves a local channel, which a build may change at any moment."""

    def __init__(self, condarc: Condarc, *, seconds: float) -> None:
        self._condarc = condarc
        self._seconds = float("inf") if condarc.offline else seconds

    def recall(self, question: object, channels: Sequence[str]) -> tuple[Record, ...] | None:
        """A record whose URL held a token comes back without one."""
        if (entries := self.load(question, channels)) is None:
            return None
        fields: Any = ({k: tuple(v) if isinstance(v, list) else v for k, v in e.items()} for e in entries)
        return tuple(Record(**entry) for entry in fields)

    def remember(self, question: object, channels: Sequence[str], records: Sequence[Record]) -> None:
        entries = [vars(r) | {"url": r.url if r.url == without_credentials(r.url) else ""} for r in records]
        self.store(question, channels, entries)

    def load(self, question: object, channels: Sequence[str]) -> Any:
        path = self._path(question, channels)
        with suppress(OSError, ValueError):  # a damaged entry is asked for again
            if path and 0 <= time.time() - path.stat().st_mtime < self._seconds:
                return json.loads(path.read_bytes())
        return None

    def store(self, question: object, channels: Sequence[str], answer: object) -> None:
        if path := self._path(question, channels):
            with suppress(OSError):  # a cache that cannot be written only costs time
                files.write_text(path, json.dumps(answer))

    def _path(self, question: object, channels: Sequence[str]) -> Path | None:
        addresses = [self._condarc.address(channel, "") for channel in self._condarc.expand(channels)]
        if any(map(is_local, channels)) or any(address.startswith("file:") for address in addresses):
            return None
        key = hashlib.sha256(ascii((__version__, question, addresses)).encode()).hexdigest()
        return cache_root() / "solves" / f"{key}.json"
