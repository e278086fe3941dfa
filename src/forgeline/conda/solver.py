"""Solve environments and search channels, with py-rattler in a worker process."""

from collections.abc import Iterable, Sequence
from typing import Self

from forgeline.conda.condarc import Condarc
from forgeline.conda.operations import Operations
from forgeline.conda.worker import Worker
from forgeline.errors import InputError
from forgeline.model.records import PackageRecord
from forgeline.model.solutions import Solution, SolveRequest, Unsolvable


class MissingChannelError(InputError):
    """There is no channel at an address, or none yet."""


class Solver:
    """One worker and one copy of each channel's repodata, for as long as the `with` block lasts.

    Every method takes a batch, since a call costs a round trip. Threads may share a solver.
    """

    def __init__(self, *, offline: bool = False, settings: Condarc | None = None) -> None:
        self.worker = Worker(offline=offline, settings=settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.worker.__exit__(*exception)

    def solve(self, requests: Sequence[SolveRequest]) -> list[Solution | Unsolvable]:
        """Solve the requests concurrently, equal ones only once. The answers are in order."""
        distinct = list(dict.fromkeys(requests))
        answers = self.worker.call(Operations.solve, distinct) if distinct else []
        by_request = dict(zip(distinct, answers, strict=True))
        return [by_request[request] for request in requests]

    def search(self, specs: Iterable[str], channels: Sequence[str], platform: str) -> list[PackageRecord]:
        """The records that match any of the specs, by channel and subdir, the best first in each."""
        return self.worker.call(Operations.search, list(specs), list(channels), platform)

    def preload(self, channels: Sequence[str], platform: str) -> None:
        """Start to read the indexes that a later call will need."""
        self.worker.call(Operations.preload, list(channels), platform)

    def names(self, channels: Sequence[str], platform: str) -> list[str]:
        """The names of the packages in these channels."""
        return self.worker.call(Operations.names, list(channels), platform)

    def locate(self, records: Iterable[PackageRecord], channels: Sequence[str] = ()) -> list[PackageRecord]:
        """Add URLs to a lock's records: from `channels` if one has that name, else from .condarc."""
        return self.worker.call(Operations.locate, list(records), list(channels))

    def matches(self, pairs: Iterable[tuple[str, PackageRecord]]) -> list[bool]:
        """For each (spec, record), whether the record satisfies the spec, its name included."""
        asked = list(pairs)
        return self.worker.call(Operations.matches, asked) if asked else []

    def version_ranks(self, versions: Iterable[str]) -> dict[str, int]:
        """A sort key for each version, in conda's order. Equal versions, as 1.0 and 1.0.0, rank equal."""
        return self.worker.call(Operations.version_ranks, list(versions))

    def detected_virtual_packages(self) -> tuple[str, ...]:
        """This machine's virtual packages, with CONDA_OVERRIDE_* applied."""
        return self.worker.call(Operations.detected_virtual_packages)
