"""A solver that keeps recent answers on disk. Loading a channel's index is most of a short job."""

import hashlib
import json
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from forgeline import files
from forgeline.engines.cache import cache_root
from forgeline.engines.condarc import is_local
from forgeline.engines.credentials import without_credentials
from forgeline.engines.solver import Record, Request, Solution, Solver, Unsolvable

FRESH_SECONDS = 600


class RecallingSolver(Solver):
    """A failure is never recalled, so a package that has just been published is found at once."""

    def solve(self, requests: Sequence[Request]) -> list[Solution | Unsolvable]:
        paths = {request: self._path(request, request.channels) for request in requests}
        answers: dict[Request, Solution | Unsolvable] = {
            request: Solution(records=records) for request, path in paths.items() if (records := _read(path))
        }
        new = [request for request in paths if request not in answers]
        for request, answer in zip(new, super().solve(new), strict=True):
            answers[request] = answer
            if isinstance(answer, Solution):
                _write(paths[request], answer.records)
        return [answers[request] for request in requests]

    def search(self, specs: Iterable[str], channels: Sequence[str], platform: str) -> list[Record]:
        specs = list(specs)
        if (records := _read(path := self._path((specs, platform), channels))) is None:
            _write(path, records := tuple(super().search(specs, channels, platform)))
        return list(records)

    def matches(self, pairs: Iterable[tuple[str, Record]]) -> list[bool]:
        """Remembered only because the worker would have to start for it."""
        if not (pairs := list(pairs)):
            return []
        if (answers := _load(path := self._path(pairs, ()))) is None:
            _store(path, answers := super().matches(pairs))
        return list(answers)

    def _path(self, question: object, channels: Sequence[str]) -> Path | None:
        condarc = self.worker.condarc
        addresses = [condarc.address(channel, "") for channel in condarc.expand(channels)]
        if any(map(is_local, channels)) or any(address.startswith("file:") for address in addresses):
            return None  # a build may change those at any moment
        key = hashlib.sha256(ascii((question, addresses)).encode()).hexdigest()
        return cache_root() / "solves-v1" / f"{key}.json"


def _read(path: Path | None) -> tuple[Record, ...] | None:
    if (entries := _load(path)) is None:
        return None
    fields = ({key: tuple(v) if isinstance(v, list) else v for key, v in e.items()} for e in entries)
    return tuple(Record(**entry) for entry in fields)


def _write(path: Path | None, records: Sequence[Record]) -> None:
    if all(record.url == without_credentials(record.url) for record in records):
        _store(path, list(map(vars, records)))


def _load(path: Path | None) -> Any:
    with suppress(OSError, ValueError):  # a damaged entry is asked for again
        if path and 0 <= time.time() - path.stat().st_mtime < FRESH_SECONDS:
            return json.loads(path.read_bytes())
    return None


def _store(path: Path | None, answer: object) -> None:
    if path:
        with suppress(OSError):
            files.write_text(path, json.dumps(answer))
