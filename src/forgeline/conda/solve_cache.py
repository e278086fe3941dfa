"""Cache recent solves on disk, since loading a channel's index takes most of a short command's time."""

import hashlib
import json
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from forgeline import __version__
from forgeline.conda.condarc import Condarc, is_local
from forgeline.conda.credentials import without_credentials
from forgeline.conda.solver import Solver
from forgeline.model.records import PackageRecord
from forgeline.model.solutions import Solution, SolveRequest, Unsolvable
from forgeline.util import files
from forgeline.util.cache import cache_root


class SolveCache:
    """Solves that involve a local channel are not cached: a build may change it at any moment."""

    def __init__(self, condarc: Condarc, *, seconds: float) -> None:
        self._condarc = condarc
        self._seconds = float("inf") if condarc.offline else seconds

    def load_records(self, query: object, channels: Sequence[str]) -> tuple[PackageRecord, ...] | None:
        """A record whose URL held a token comes back without one."""
        if (entries := self.load(query, channels)) is None:
            return None
        fields: Any = ({k: tuple(v) if isinstance(v, list) else v for k, v in e.items()} for e in entries)
        return tuple(PackageRecord(**entry) for entry in fields)

    def store_records(self, query: object, channels: Sequence[str], records: Sequence[PackageRecord]) -> None:
        entries = [vars(r) | {"url": r.url if r.url == without_credentials(r.url) else ""} for r in records]
        self.store(query, channels, entries)

    def load(self, query: object, channels: Sequence[str]) -> Any:
        path = self._path(query, channels)
        with suppress(OSError, ValueError):  # a damaged entry is asked for again
            if path and 0 <= time.time() - path.stat().st_mtime < self._seconds:
                return json.loads(path.read_bytes())
        return None

    def store(self, query: object, channels: Sequence[str], answer: object) -> None:
        if path := self._path(query, channels):
            with suppress(OSError):  # a cache that cannot be written only costs time
                files.write_text(path, json.dumps(answer), durable=False)

    def _path(self, query: object, channels: Sequence[str]) -> Path | None:
        addresses = [self._condarc.address(channel, "") for channel in self._condarc.expand(channels)]
        if any(map(is_local, channels)) or any(address.startswith("file:") for address in addresses):
            return None
        key = hashlib.sha256(ascii((__version__, query, addresses)).encode()).hexdigest()
        return cache_root() / "solves" / f"{key}.json"


FRESH_SECONDS = 600


class CachingSolver(Solver):
    """Reuses recent solutions. Failures are not cached, so a new package is found at once."""

    def solve(self, requests: Sequence[SolveRequest]) -> list[Solution | Unsolvable]:
        cached = {request: self._load_records(request, request.channels) for request in requests}
        answers: dict[SolveRequest, Solution | Unsolvable] = {
            request: Solution(records=records) for request, records in cached.items() if records
        }
        new = [request for request in cached if request not in answers]
        for request, answer in zip(new, super().solve(new), strict=True):
            answers[request] = answer
            if isinstance(answer, Solution):
                self._cache.store_records(request, request.channels, answer.records)
        return [answers[request] for request in requests]

    def search(self, specs: Iterable[str], channels: Sequence[str], platform: str) -> list[PackageRecord]:
        specs = list(specs)
        if (records := self._load_records((specs, platform), channels)) is None:
            records = tuple(super().search(specs, channels, platform))
            self._cache.store_records((specs, platform), channels, records)
        return list(records)

    def preload(self, channels: Sequence[str], platform: str) -> None:
        """Skipped if these channels were preloaded recently: the solves are then likely to be cached."""
        if not self._cache.load(query := ("preload", platform), channels):
            self._cache.store(query, channels, True)
            super().preload(channels, platform)

    def matches(self, pairs: Iterable[tuple[str, PackageRecord]]) -> list[bool]:
        """Cached only to avoid starting the worker."""
        if not (pairs := list(pairs)):
            return []
        if (answers := self._cache.load(pairs, ())) is None:
            self._cache.store(pairs, (), answers := super().matches(pairs))
        return list(answers)

    @cached_property
    def _cache(self) -> SolveCache:
        return SolveCache(self.worker.condarc, seconds=FRESH_SECONDS)

    def _load_records(self, query: object, channels: Sequence[str]) -> tuple[PackageRecord, ...] | None:
        """Callers go on to read the packages, so an entry that lost its URLs counts as a miss."""
        records = self._cache.load_records(query, channels)
        return None if any(record.file_name and not record.url for record in records or ()) else records
