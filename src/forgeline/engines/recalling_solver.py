"""A solver that does not answer the same question twice within minutes."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from forgeline.engines.recent_solves import RecentSolves
from forgeline.engines.solver import Request, Solution, Solver, Unsolvable
from forgeline.records import Record

FRESH_SECONDS = 600


class RecallingSolver(Solver):
    """A failure is never recalled, so a package that has just been published is found at once."""

    def solve(self, requests: Sequence[Request]) -> list[Solution | Unsolvable]:
        recalled = {request: self._recall(request, request.channels) for request in requests}
        answers: dict[Request, Solution | Unsolvable] = {
            request: Solution(records=records) for request, records in recalled.items() if records
        }
        new = [request for request in recalled if request not in answers]
        for request, answer in zip(new, super().solve(new), strict=True):
            answers[request] = answer
            if isinstance(answer, Solution):
                self._recent.remember(request, request.channels, answer.records)
        return [answers[request] for request in requests]

    def search(self, specs: Iterable[str], channels: Sequence[str], platform: str) -> list[Record]:
        specs = list(specs)
        if (records := self._recall((specs, platform), channels)) is None:
            records = tuple(super().search(specs, channels, platform))
            self._recent.remember((specs, platform), channels, records)
        return list(records)

    def matches(self, pairs: Iterable[tuple[str, Record]]) -> list[bool]:
        """Remembered only because the worker would have to start for it."""
        if not (pairs := list(pairs)):
            return []
        if (answers := self._recent.load(pairs, ())) is None:
            self._recent.store(pairs, (), answers := super().matches(pairs))
        return list(answers)

    @cached_property
    def _recent(self) -> RecentSolves:
        return RecentSolves(self.worker.condarc, seconds=FRESH_SECONDS)

    def _recall(self, question: object, channels: Sequence[str]) -> tuple[Record, ...] | None:
        """Our callers go on to read the packages, so an answer that has lost its URLs will not do."""
        records = self._recent.recall(question, channels)
        return None if any(record.file_name and not record.url for record in records or ()) else records
