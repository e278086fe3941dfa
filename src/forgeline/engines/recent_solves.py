"""Recent answers of the solver, kept on disk. Loading a channel's index is most of a short job."""

import hashlib
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from forgeline import files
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
        path = self._path(question, channels)
        with suppress(OSError, ValueError, TypeError, AttributeError):  # a damaged entry is solved again
            if path and 0 <= time.time() - path.stat().st_mtime < self._seconds:
                entries = json.loads(path.read_bytes())
                fields = ({k: tuple(v) if isinstance(v, list) else v for k, v in e.items()} for e in entries)
                return tuple(Record(**entry) for entry in fields)
        return None

    def remember(self, question: object, channels: Sequence[str], records: Sequence[Record]) -> None:
        entries = [vars(r) | {"url": r.url if r.url == without_credentials(r.url) else ""} for r in records]
        if path := self._path(question, channels):
            with suppress(OSError):  # a cache that cannot be written only costs time
                files.write_text(path, json.dumps(entries))

    def _path(self, question: object, channels: Sequence[str]) -> Path | None:
        addresses = [self._condarc.address(channel, "") for channel in self._condarc.expand(channels)]
        if any(map(is_local, channels)) or any(address.startswith("file:") for address in addresses):
            return None
        key = hashlib.sha256(ascii((question, addresses)).encode()).hexdigest()
        return cache_root() / "solves" / f"{key}.json"
