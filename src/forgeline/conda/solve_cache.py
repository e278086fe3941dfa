"""Recent answers of the solver, kept on disk. Loading a channel's index is most of a short job."""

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
    """Nothing is kept that involves a local channel, which a build may change at any moment."""

    def __init__(self, condarc: Condarc, *, seconds: float) -> None:
        self._condarc = condarc
        self._seconds = float("inf") if condarc.offline else seconds

    def recall(self, question: object, channels: Sequence[str]) -> tuple[PackageRecord, ...] | None:
        """A record whose URL held a token comes back without one."""
        if (entries := self.load(question, channels)) is None:
            return None
        fields: Any = ({k: tuple(v) if isinstance(v, list) else v for k, v in e.items()} for e in entries)
        return tuple(PackageRecord(**entry) for entry in fields)

    def remember(self, question: object, channels: Sequence[str], records: Sequence[PackageRecord]) -> None:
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


FRESH_SECONDS = 600


class CachingSolver(Solver):
    """A failure is never recalled, so a package that has just been published is found at once."""

    def solve(self, requests: Sequence[SolveRequest]) -> list[Solution | Unsolvable]:
        recalled = {request: self._recall(request, request.channels) for request in requests}
        answers: dict[SolveRequest, Solution | Unsolvable] = {
            request: Solution(records=records) for request, records in recalled.items() if records
        }
        new = [request for request in recalled if request not in answers]
        for request, answer in zip(new, super().solve(new), strict=True):
            answers[request] = answer
            if isinstance(answer, Solution):
                self._recent.remember(request, request.channels, answer.records)
        return [answers[request] for request in requests]

    def search(self, specs: Iterable[str], channels: Sequence[str], platform: str) -> list[PackageRecord]:
        specs = list(specs)
        if (records := self._recall((specs, platform), channels)) is None:
            records = tuple(super().search(specs, channels, platform))
            self._recent.remember((specs, platform), channels, records)
        return list(records)

    def matches(self, pairs: Iterable[tuple[str, PackageRecord]]) -> list[bool]:
        """Remembered only because the worker would have to start for it."""
        if not (pairs := list(pairs)):
            return []
        if (answers := self._recent.load(pairs, ())) is None:
            self._recent.store(pairs, (), answers := super().matches(pairs))
        return list(answers)

    @cached_property
    def _recent(self) -> SolveCache:
        return SolveCache(self.worker.condarc, seconds=FRESH_SECONDS)

    def _recall(self, question: object, channels: Sequence[str]) -> tuple[PackageRecord, ...] | None:
        """Our callers go on to read the packages, so an answer that has lost its URLs will not do."""
        records = self._recent.recall(question, channels)
        return None if any(record.file_name and not record.url for record in records or ()) else records
