"""Solve one set of specs for different machines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

from forgeline.conda.match_specs import lower_bound_on
from forgeline.conda.solver import Solver
from forgeline.conda.solver_errors import dead_ends, missing_specs
from forgeline.cuda import Machine, Version, is_toolkit_package
from forgeline.model.records import PackageRecord
from forgeline.model.solutions import Solution, SolveRequest, Unsolvable
from forgeline.model.specs import spec_name
from forgeline.picks.ranks import Rank, distinct_by_requirements, rank_of
from forgeline.platforms import virtual_packages

_NEW_ENOUGH_GLIBC = Version(2, 999)


@dataclass(frozen=True, kw_only=True)
class SolveQuery:
    solver: Solver
    specs: tuple[str, ...]
    channels: tuple[str, ...]
    platform: str
    cuda_arch: bool
    records: tuple[PackageRecord, ...] = ()
    """A channel that comes before the others, given by its records: one as it was, or as it would be."""

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(map(spec_name, self.specs)))

    @property
    def is_for_toolkit(self) -> bool:
        """Whether only the toolkit is asked for. Beside another package, it counts only if that uses it."""
        return all(map(is_toolkit_package, self.names))

    def split_specs(self, name: str) -> tuple[tuple[str, ...], list[str]]:
        """The specs on one package, and those on the others."""
        own = tuple(spec for spec in self.specs if spec_name(spec) == name)
        return own, [spec for spec in self.specs if spec not in own]

    def solve(self, machines: Sequence[Machine]) -> list[Solution | Unsolvable]:
        answers = self.solver.solve([self._request(machine) for machine in machines])
        return [
            self._with_fewest_features(answer, machine) if isinstance(answer, Solution) else answer
            for machine, answer in zip(machines, answers, strict=True)
        ]

    def why_not(self, answer: Unsolvable, machine: Machine) -> str:
        """Why the machine gets nothing. If a newer glibc would be enough, the driver is not mentioned."""
        [trial] = self.solve([replace(machine, glibc=_NEW_ENOUGH_GLIBC)])
        records = trial.records if isinstance(trial, Solution) else ()
        floors = (lower_bound_on(record, "__glibc") for record in records)
        needed = max(filter(None, floors), default=machine.glibc)
        if needed > machine.glibc:
            return f"needs __glibc >={needed}, and the machine has {machine.glibc}"
        return _obstacle(answer, machine, self.names)

    def obstacle_to(self, build: PackageRecord, machine: Machine) -> str:
        """Why the machine cannot install this build together with the specs. Empty if it can."""
        [answer] = self.solver.solve([self._request(machine, build)])
        return _obstacle(answer, machine, self.names) if isinstance(answer, Unsolvable) else ""

    def installable(self, builds: Sequence[PackageRecord], machine: Machine) -> list[PackageRecord]:
        """Those of the builds that the machine can install together with the specs."""
        answers = self.solver.solve([self._request(machine, build) for build in builds])
        return [build for build, answer in zip(builds, answers, strict=True) if isinstance(answer, Solution)]

    def builds(self, name: str) -> dict[PackageRecord, Rank]:
        """The builds of a package that the specs allow, best first."""
        specs = [spec for spec in self.specs if spec_name(spec) == name] or [name]
        first, *others = map(self._search, specs)
        allowed = set(first).intersection(*others)
        # Channel priority is strict, and a build may be there in both package formats.
        records = {str(r): r for r in reversed(first) if r in allowed and r.channel == first[0].channel}
        versions = self.solver.version_ranks({record.version for record in records.values()})
        ranks = {record: rank_of(record, versions) for record in reversed(records.values())}
        return dict(sorted(ranks.items(), key=lambda item: item[1], reverse=True))

    def _search(self, spec: str) -> list[PackageRecord]:
        if not (own := [record for record in self.records if record.name == spec_name(spec)]):
            return self.solver.search([spec], self.channels, self.platform)
        return list(compress(own, self.solver.matches((spec, record) for record in own)))

    def _with_fewest_features(self, solution: Solution, machine: Machine) -> Solution:
        """conda and micromamba count a build's track features, but py-rattler only asks whether it has any.

        `down_prioritize_variant` relies on the count, so redo those choices: first for the packages asked
        for, then for each dependency.
        """
        pinned: list[PackageRecord] = []
        for name in dict.fromkeys([*self.names, *(r.name for r in solution.records if r.track_features)]):
            for build in self._with_fewer_features(solution.get(name)):
                [answer] = self.solver.solve([self._request(machine, *pinned, build)])
                if isinstance(answer, Solution):
                    solution = answer
                    break
            if name in self.names and (winner := solution.get(name)):
                pinned.append(winner)
        return solution

    def _with_fewer_features(self, record: PackageRecord | None) -> list[PackageRecord]:
        if record is None or len(record.track_features) < 2:
            return []
        builds = self.builds(record.name)
        return distinct_by_requirements(
            (b for b in builds if 0 < len(b.track_features) < len(record.track_features)), record
        )

    def _request(self, machine: Machine, *pinned: PackageRecord) -> SolveRequest:
        cuda = str(machine.cuda) if machine.cuda else None
        virtual = virtual_packages(
            self.platform, glibc=str(machine.glibc), cuda=cuda, cpu_level=machine.cpu_level
        )
        if self.cuda_arch and machine.gpu:
            virtual += (f"__cuda_arch={machine.gpu.capability}",)
        specs = (*self.specs, *(record.exact_spec for record in pinned))
        return SolveRequest(
            specs=specs,
            channels=self.channels,
            platform=self.platform,
            virtual_packages=virtual,
            unbuilt=self.records,
        )


def _obstacle(answer: Unsolvable, machine: Machine, requested: Sequence[str]) -> str:
    """Summarize a failed solve in one clause, naming the machine's driver or glibc if at fault."""
    if missing := missing_specs(answer):
        return f"nothing in the channels matches {missing[0]}"
    ends = dead_ends(answer)
    has = {
        "__cuda": machine.cuda,
        "__glibc": machine.glibc,
        "__archspec": machine.cpu_level and f"x86-64-v{machine.cpu_level}",
        "__cuda_arch": machine.gpu and machine.gpu.capability,
    }
    # Builds can fail for different reasons: the GPU builds for the driver, the CPU builds for glibc.
    unmet = {name: end.spec for end in reversed(ends) if (name := spec_name(end.spec)) in has}
    if unmet:
        clauses = (
            f"needs {unmet[name]}, and the machine has {has[name] or 'none'}" for name in sorted(unmet)
        )
        return "; or ".join(clauses)
    if not ends:
        return " ".join(answer.explanation.split())
    is_missing = ends[0].is_missing and spec_name(ends[0].spec) not in requested  # a spec hides the others
    problem = "is not available" if is_missing else "conflicts with the rest"
    return f"needs {ends[0].spec}, which {problem}"
