"""Solving the build, host, run and test environments of many variants, with nothing built or downloaded.

The steps are a builder's: solve `build`, add its strong run_exports to `host`, solve that, and derive the run
requirements. Each step is one batch for all the outputs that are ready for it.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from forgeline.conda.solver import Solver
from forgeline.feedstock.build_machine import assumed_packages, driver_cuda, shared_builds
from forgeline.feedstock.matrix import Variant
from forgeline.feedstock.run_exports import Exporters, RunExports, exporters
from forgeline.model.outputs import Output
from forgeline.model.records import PackageRecord
from forgeline.model.solutions import Solution, SolveRequest, Unsolvable
from forgeline.model.specs import spec_name
from forgeline.platforms import BUILD_IMAGE_GLIBC, installs_on

Kind = Literal["build", "host", "run", "test", "test-build"]


@dataclass(frozen=True, kw_only=True)
class Environment:
    kind: Kind
    output: Output
    request: SolveRequest
    answer: Solution | Unsolvable

    @property
    def records(self) -> tuple[PackageRecord, ...]:
        """Those without a `file_name` are stand-ins. Empty if it is unsolvable."""
        return self.answer.records if isinstance(self.answer, Solution) else ()


@dataclass(frozen=True, kw_only=True)
class SolvedVariant:
    variant: Variant
    records: tuple[PackageRecord, ...]
    """One for each output, with run_exports and `pin_compatible` applied: the packages as if built."""
    environments: tuple[Environment, ...]
    """Those of a `shared_build` come first. Left out are empty ones, and what would repeat a failure."""

    @property
    def failures(self) -> tuple[Environment, ...]:
        return tuple(env for env in self.environments if isinstance(env.answer, Unsolvable))


def solve_environments(
    variants: Sequence[Variant],
    solver: Solver,
    *,
    siblings: Mapping[str, Sequence[Variant]] | None = None,
    channels: Sequence[str] = (),
) -> list[SolvedVariant]:
    """The environments of each variant, in order.

    A variant's own outputs stand in as if built, and so do those of its `siblings`, which are given by its id
    (see `BuildOrder.needs`). `channels` are searched before the variant's own.
    """
    siblings = siblings or {}
    involved = {v.id: v for v in (*variants, *(s for v in variants for s in siblings.get(v.id, ())))}
    jobs = {
        id_: [_Job(variant, output, output.record) for output in variant.outputs]
        for id_, variant in involved.items()
    }
    shared = {v.id: [_Job(v, build, build.record) for build in shared_builds(v.outputs)] for v in variants}
    for id_, own in jobs.items():
        others = [sibling for sibling in siblings.get(id_, ()) if sibling.id in jobs]
        earlier = [other for sibling in others for other in jobs[sibling.id]]
        for job in (*own, *shared.get(id_, ())):
            job.beside = [*own, *earlier] if job in own else earlier
            job.cuda = driver_cuda(job.variant, others)
    steps = _Steps(solver, tuple(channels))
    steps.build_all([job for group in (*shared.values(), *jobs.values()) for job in group])
    steps.run_and_test([job for variant in variants for job in jobs[variant.id]])
    return [
        SolvedVariant(
            variant=variant,
            records=tuple(job.record for job in jobs[variant.id]),
            environments=tuple(
                env for job in shared[variant.id] + jobs[variant.id] for env in job.environments
            ),
        )
        for variant in variants
    ]


@dataclass(eq=False)
class _Job:
    """One output of one variant, on its way through the steps."""

    variant: Variant
    output: Output
    record: PackageRecord
    cuda: str | None = None
    beside: list["_Job"] = field(default_factory=list)
    environments: list[Environment] = field(default_factory=list)

    @property
    def is_sound(self) -> bool:
        return all(isinstance(env.answer, Solution) for env in self.environments)

    def solved(self, kind: Kind) -> tuple[PackageRecord, ...]:
        return tuple(record for env in self.environments if env.kind == kind for record in env.records)

    def exporters(self, kind: Literal["build", "host"]) -> Exporters:
        return exporters(self.solved(kind), getattr(self.output.requirements, kind))

    def built_with(self) -> list["_Job"]:
        """The outputs that end up in its build or host environment, and so have to come first."""
        names = set(map(spec_name, self.output.requirements.build + self.output.requirements.host))
        others = [job for job in self.beside if job.output.name != self.output.name]
        found: list[_Job] = []
        while new := [job for job in others if job.output.name in names and job not in found]:
            found += new
            names |= {spec_name(spec) for job in new for spec in job.record.depends}
        return found


class _Steps:
    def __init__(self, solver: Solver, channels: tuple[str, ...]) -> None:
        self._solver, self._channels = solver, channels
        self._exports = RunExports(solver)

    def build_all(self, jobs: Sequence[_Job]) -> None:
        waiting = dict.fromkeys(jobs)
        while waiting:
            ready = [job for job in waiting if not any(other in waiting for other in job.built_with())]
            for job in self._build(ready or list(waiting)):  # a cycle is the builder's to refuse
                del waiting[job]

    def run_and_test(self, jobs: Sequence[_Job]) -> None:
        self._solve((job, "run", [_exactly(job.output)]) for job in jobs if job.is_sound)
        tests = [(job, test) for job in jobs if job.is_sound for test in dict.fromkeys(job.output.tests)]
        self._solve((job, "test", [_exactly(job.output), *test.run]) for job, test in tests if test.run)
        self._solve((job, "test-build", test.build) for job, test in tests)

    def _build(self, jobs: list[_Job]) -> list[_Job]:
        self._solve((job, "build", job.output.requirements.build) for job in jobs)
        self._exports.read(record for job in jobs for record in job.exporters("build"))
        self._solve((job, "host", self._host_specs(job)) for job in jobs)
        self._exports.read(record for job in jobs for record in job.exporters("host"))
        for job in jobs:
            job.record = self._as_if_built(job)
            self._exports.declare(job.record, job.output.requirements)
        return jobs

    def _host_specs(self, job: _Job) -> tuple[str, ...]:
        wanted = job.output.requirements
        return wanted.host + self._exports.of(job.exporters("build"), ["strong"], wanted)

    def _as_if_built(self, job: _Job) -> PackageRecord:
        record = self._exports.applied(job.output, build=job.exporters("build"), host=job.exporters("host"))
        used = {found.name: found for found in (*job.solved("build"), *job.solved("host"))}
        compatible = (
            pin.spec(used[pin.name].version, used[pin.name].build) if pin.name in used else pin.name
            for pin in job.output.requirements.compatible
        )
        return replace(record, depends=(*record.depends, *compatible))

    def _solve(self, wanted: Iterable[tuple[_Job, Kind, Sequence[str]]]) -> None:
        asked = [(job, kind, self._request(job, kind, specs)) for job, kind, specs in wanted if specs]
        answers = self._solver.solve([request for _, _, request in asked])
        for (job, kind, request), answer in zip(asked, answers, strict=True):
            job.environments.append(Environment(kind=kind, output=job.output, request=request, answer=answer))

    def _request(self, job: _Job, kind: Kind, specs: Sequence[str]) -> SolveRequest:
        variant = job.variant
        platform = variant.build_platform if kind in ("build", "test-build") else variant.platform
        present = job.built_with() if kind in ("build", "host") else job.beside
        return SolveRequest(
            specs=tuple(dict.fromkeys(specs)),
            channels=(*self._channels, *variant.channels),
            platform=platform,
            virtual_packages=assumed_packages(variant, platform, glibc=BUILD_IMAGE_GLIBC, cuda=job.cuda),
            unbuilt=tuple(other.record for other in present if installs_on(other.record.subdir, platform)),
        )


def _exactly(output: Output) -> str:
    return f"{output.name} =={output.version} {output.build}"
