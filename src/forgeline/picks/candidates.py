"""Explain why the solver chose one build of a package, and find the others that a machine could install."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from forgeline.cuda import Machine
from forgeline.model.flavors import is_cuda_build, says_cpu
from forgeline.model.records import PackageRecord
from forgeline.picks.gpu_builds import suits
from forgeline.picks.model import Choice
from forgeline.picks.query import SolveQuery
from forgeline.picks.ranks import Rank, distinct_by_requirements, is_another_flavor


@dataclass(frozen=True, kw_only=True)
class Candidates:
    """The builds of one package for one machine: the one that the solver chose (`winner`), and the rest.

    Whether another build is installable is found by solving again with that build pinned.
    """

    query: SolveQuery
    machine: Machine
    winner: PackageRecord
    ranks: Mapping[PackageRecord, Rank]
    """Every build that the specs allow, best first."""

    @cached_property
    def losers(self) -> list[PackageRecord]:
        return [record for record in self.ranks if str(record) != str(self.winner)]

    @cached_property
    def rank(self) -> Rank:
        return next(rank for record, rank in self.ranks.items() if str(record) == str(self.winner))

    def choice(self) -> Choice:
        """The chosen build, the next best, and why that was not chosen.

        Builds of the same rank and flavor as the chosen one explain nothing, so they come last.
        """
        best = min(self.losers, key=self._is_equivalent, default=None)
        if best is None:
            return Choice(record=self.winner)
        reason = self._why_not_installable(best) or self._why_outranked(best)
        return Choice(record=self.winner, runner_up=best, lost_because=reason)

    def ties(self) -> list[PackageRecord]:
        """The installable builds of equal rank and another flavor, which another solver might choose."""
        equals = (
            record
            for record in self.losers
            if self.ranks[record] == self.rank and not self._is_equivalent(record)
        )
        return list(self._installable(equals, self.query))

    def cpu_alternative(self) -> PackageRecord | None:
        """The best CPU build that the machine could install instead."""
        builds = distinct_by_requirements(cpu_siblings(self.winner, self.losers), self.winner)
        return next(self._installable(builds, self.query), None)

    @cached_property
    def gpu_alternative(self) -> PackageRecord | None:
        """The best installable GPU build whose toolkit supports the machine's driver and its GPU."""
        builds = distinct_by_requirements((r for r in self.losers if suits(r, self.machine)), self.winner)
        return next(self._installable(builds, replace(self.query, cuda_arch=True)), None)

    def _is_equivalent(self, record: PackageRecord) -> bool:
        return self.ranks[record] == self.rank and not is_another_flavor(record, self.winner)

    def _installable(self, records: Iterable[PackageRecord], query: SolveQuery) -> Iterator[PackageRecord]:
        return (record for record in records if not query.obstacle_to(record, self.machine))

    def _why_not_installable(self, loser: PackageRecord) -> str:
        """Why the build fails by itself, or else which other spec conflicts with it. Empty if installable.

        The solver's own reason may be one that only rules out another spec's alternatives.
        """
        obstacle = self.query.obstacle_to(loser, self.machine)
        own, others = self.query.split_specs(loser.name)
        if not (obstacle and others):
            return obstacle
        if alone := replace(self.query, specs=own).obstacle_to(loser, self.machine):
            return alone
        blocking = (s for s in others if replace(self.query, specs=(s,)).obstacle_to(loser, self.machine))
        return f"conflicts with {next(blocking, 'the other specs together')}"

    def _why_outranked(self, loser: PackageRecord) -> str:
        own, other = self.rank, self.ranks[loser]
        if other > own:
            return "ranks higher, but needs other builds of the rest"
        if other.features < own.features:
            return f"is put last by track_features ({', '.join(loser.track_features)})"
        if other.version < own.version:
            return "is an older version"
        if other.build_number < own.build_number:
            return f"has a lower build number ({loser.build_number} < {self.winner.build_number})"
        return "ties, so its dependencies' versions or its upload time decided"


def cpu_siblings(build: PackageRecord, others: Iterable[PackageRecord]) -> list[PackageRecord]:
    """The CPU builds among `others` that could replace the GPU build `build`.

    A build of another version counts only if its build string says `cpu`: it may just predate GPU support.
    """
    cpu_builds = (record for record in others if not is_cuda_build(record))
    return [record for record in cpu_builds if record.version == build.version or says_cpu(record.build)]
