"""Solve the build, host, run and test environments of many variants, without building or downloading.

The steps are a builder's: solve `build`, add its strong run_exports to `host`, solve that, and derive the run
requirements. Each step is one batch for all the outputs that are ready for it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from forgeline.conda.downloads import UnreadablePackagesError
from forgeline.conda.solver import Solver
from forgeline.errors import InputError
from forgeline.feedstock.build_machine import BuildMachine, driver_cuda
from forgeline.feedstock.matrix import Variant
from forgeline.feedstock.other_machines import MACHINE_PROPERTIES, Attempt, solve_elsewhere
from forgeline.feedstock.run_exports import Exporters, RunExports, exporters
from forgeline.model.outputs import Output
from forgeline.model.records import PackageRecord
from forgeline.model.solutions import MissingChannel, Solution, SolveRequest, UnreadablePackage, Unsolvable
from forgeline.model.specs import spec_name
from forgeline.platforms import current_platform, installs_on

EnvironmentKind = Literal["build", "host", "run", "test", "test-build"]


@dataclass(frozen=True, kw_only=True)
class SolvedEnvironment:
    kind: EnvironmentKind
    output: Output
    """One of `Variant.parts`."""
    request: SolveRequest
    answer: Solution | Unsolvable
    assumed: tuple[str, ...] = ()
    """Requirements on virtual packages that the build machine does not meet. It is solved as if it did."""

    @property
    def records(self) -> tuple[PackageRecord, ...]:
        """Those without a `file_name` are not built yet. Empty if the environment is unsolvable."""
        return self.answer.records if isinstance(self.answer, Solution) else ()


@dataclass(frozen=True, kw_only=True)
class SolvedVariant:
    variant: Variant
    records: tuple[PackageRecord, ...]
    """One for each output, with run_exports and `pin_compatible` applied: the packages as if built."""
    environments: tuple[SolvedEnvironment, ...]
    """Those of the `shared_parts` first. Empty ones, and those after a failure, are left out."""

    @property
    def failures(self) -> tuple[SolvedEnvironment, ...]:
        return tuple(env for env in self.environments if isinstance(env.answer, Unsolvable))


def solve_environments(
    variants: Sequence[Variant],
    solver: Solver,
    *,
    siblings: Mapping[str, Sequence[Variant]] | None = None,
    channels: Sequence[str] = (),
) -> list[SolvedVariant]:
    """Solve the environments of each variant.

    A variant's own outputs count as built, and so do those of its `siblings`, which are given by its id (see
    `BuildOrder.needs_of`). Their order breaks ties. `channels` are searched before the variant's own.
    """
    siblings = siblings or {}
    involved = {v.id: v for v in (*variants, *(s for v in variants for s in siblings.get(v.id, ())))}
    states = {
        id_: [_OutputState(variant, output, output.record) for output in variant.outputs]
        for id_, variant in involved.items()
    }
    shared = {id_: _shared_states(variant, states[id_]) for id_, variant in involved.items()}
    for id_, own in states.items():
        others = [sibling for sibling in siblings.get(id_, ()) if sibling.id in states]
        earlier = [other for sibling in others for other in states[sibling.id]]
        cuda = driver_cuda(involved[id_], others)
        for state in (*own, *shared[id_]):
            state.unbuilt = [*(other for other in own if other.shared is not state), *earlier]
            state.cuda = cuda
    steps = _BatchSolver(solver, tuple(channels))
    steps.build_all([state for group in (*shared.values(), *states.values()) for state in group])
    steps.run_and_test([state for variant in variants for state in states[variant.id]])
    return [
        SolvedVariant(
            variant=variant,
            records=tuple(state.record for state in states[variant.id]),
            environments=tuple(
                env for state in shared[variant.id] + states[variant.id] for env in state.environments
            ),
        )
        for variant in variants
    ]


@dataclass(eq=False)
class _OutputState:
    """One part of one variant, with the environments solved so far."""

    variant: Variant
    output: Output
    record: PackageRecord
    shared: "_OutputState | None" = None
    """Its staging output, or the top-level build of its meta.yaml."""
    exports_as_noarch: bool = False
    """rattler-build applies a staging output's run_exports as for the first package that inherits."""
    cuda: str | None = None
    unbuilt: list["_OutputState"] = field(default_factory=list)
    environments: list[SolvedEnvironment] = field(default_factory=list)

    @property
    def is_solvable(self) -> bool:
        earlier = self.shared.environments if self.shared and self.output.staging else []
        return all(isinstance(env.answer, Solution) for env in (*earlier, *self.environments))

    def solved(self, kind: EnvironmentKind) -> tuple[PackageRecord, ...]:
        return tuple(record for env in self.environments if env.kind == kind for record in env.records)

    def exporters(self, kind: Literal["build", "host"]) -> Exporters:
        return exporters(self.solved(kind), getattr(self.output.requirements, kind))

    def built_with(self) -> list["_OutputState"]:
        """The outputs that end up in its build or host environment, and so have to come first."""
        names = set(map(spec_name, self.output.requirements.build + self.output.requirements.host))
        others = [state for state in self.unbuilt if state.output.name != self.output.name]
        found: list[_OutputState] = []
        while new := [state for state in others if state.output.name in names and state not in found]:
            found += new
            names |= {spec_name(spec) for state in new for spec in state.record.depends}
        return found


def _shared_states(variant: Variant, own: Sequence[_OutputState]) -> list[_OutputState]:
    """The states of the variant's shared parts. This links the states of its packages to them."""
    shared: dict[str, _OutputState] = {}
    for state in own:
        for part in state.output.parts[:-1]:
            new = _OutputState(variant, part, part.record, exports_as_noarch=bool(state.output.noarch))
            state.shared = shared.setdefault(repr(part), new)
    return list(shared.values())


class _BatchSolver:
    def __init__(self, solver: Solver, channels: tuple[str, ...]) -> None:
        self._solver, self._channels = solver, channels
        self._exports = RunExports(solver)
        self._machine = BuildMachine(solver)

    def build_all(self, states: Sequence[_OutputState]) -> None:
        waiting = dict.fromkeys(states)
        while waiting:
            ready = [s for s in waiting if not any(other in waiting for other in (s.shared, *s.built_with()))]
            batch = ready or list(waiting)  # a cycle is the builder's to refuse
            self._build(batch)
            for state in batch:
                del waiting[state]

    def run_and_test(self, states: Sequence[_OutputState]) -> None:
        self._solve((state, "run", [state.output.record.exact_spec]) for state in states if state.is_solvable)
        tests = [
            (
                state,
                test
                if installs_on(state.output.subdir, state.variant.build_platform)
                else test.when_emulated(),
            )
            for state in states
            if state.is_solvable
            for test in dict.fromkeys(state.output.tests)
        ]
        self._solve(
            (state, "test", [state.output.record.exact_spec, *test.run]) for state, test in tests if test.run
        )
        self._solve((state, "test-build", test.build) for state, test in tests)

    def _build(self, states: Sequence[_OutputState]) -> None:
        self._solve((state, "build", state.output.requirements.build) for state in states)
        self._read_exports(states, "build")
        self._solve((state, "host", self._host_specs(state)) for state in states)
        self._read_exports(states, "host")
        for state in states:
            state.record = self._as_if_built(state)
            self._exports.declare(state.record, state.output.requirements)

    def _read_exports(self, states: Sequence[_OutputState], kind: Literal["build", "host"]) -> None:
        """An environment fails if one of its exporters cannot be read."""
        try:
            self._exports.read(record for state in states for record in state.exporters(kind))
        except UnreadablePackagesError as error:
            for state in states:
                if record := next((r for r in state.exporters(kind) if r in error.unreadable), None):
                    answer = UnreadablePackage(name=record.name, explanation=error.unreadable[record])
                    state.environments[-1] = replace(state.environments[-1], answer=answer)

    def _host_specs(self, state: _OutputState) -> tuple[str, ...]:
        wanted = state.output.requirements
        return wanted.host + self._exports.of(state.exporters("build"), ["strong"], wanted)

    def _as_if_built(self, state: _OutputState) -> PackageRecord:
        record = self._exports.applied(
            state.output,
            build=state.exporters("build"),
            host=state.exporters("host"),
            inherited=self._inherited(state),
        )
        used = {found.name: found for found in (*state.solved("build"), *state.solved("host"))}
        compatible = (
            pin.spec(used[pin.name].version, used[pin.name].build) if pin.name in used else pin.name
            for pin in state.output.requirements.compatible
        )
        return replace(record, depends=(*record.depends, *compatible))

    def _inherited(self, state: _OutputState) -> tuple[str, ...]:
        """What it gets from its staging output's run_exports. rattler-build passes on no constraints."""
        if not (staging := state.shared) or not state.output.inherits_run_exports:
            return ()
        theirs, own = staging.output.requirements, state.output.requirements
        wanted = replace(
            theirs,
            ignore_run_exports=theirs.ignore_run_exports + own.ignore_run_exports,
            ignore_run_exports_from=theirs.ignore_run_exports_from + own.ignore_run_exports_from,
        )
        build, host = staging.exporters("build"), staging.exporters("host")
        return self._exports.depends(wanted, build=build, host=host, noarch=staging.exports_as_noarch)

    def _solve(self, wanted: Iterable[tuple[_OutputState, EnvironmentKind, Sequence[str]]]) -> None:
        asked = [(state, kind, self._request(state, kind, specs)) for state, kind, specs in wanted if specs]
        groups = defaultdict(list)
        for state, kind, request in asked:
            groups[request.channels, _may_differ(state.variant, kind)].append((state, kind, request))
        for (_, names), group in groups.items():
            attempts = self._attempts([request for _, _, request in group], group[0][0].variant, names)
            for (state, kind, _), attempt in zip(group, attempts, strict=True):
                state.environments.append(SolvedEnvironment(kind=kind, output=state.output, **vars(attempt)))

    def _attempts(
        self, requests: Sequence[SolveRequest], variant: Variant, names: Sequence[str]
    ) -> list[Attempt]:
        """Solve requests that have the same channels, those of `variant`."""
        answers: Sequence[Solution | Unsolvable]
        try:
            answers = self._solver.solve(requests)
        except InputError as error:
            if not (variant.channel_sources and re.search(r"is (no|not a) channel", error.message)):
                raise
            if given := (*self._channels, *variant.extra_channels):
                self._solver.names(given, variant.platform)  # a wrong `-c` is bad usage, so let it raise
            answers = [MissingChannel(explanation=str(error))] * len(requests)
        return solve_elsewhere(requests, answers, self._solver, names)

    def _request(self, state: _OutputState, kind: EnvironmentKind, specs: Sequence[str]) -> SolveRequest:
        variant = state.variant
        platform = variant.build_platform if kind in ("build", "test-build") else variant.platform
        present = state.built_with() if kind in ("build", "host") else state.unbuilt
        return SolveRequest(
            specs=tuple(dict.fromkeys(specs)),
            channels=(*self._channels, *variant.channels),
            platform=platform,
            virtual_packages=self._machine.packages(variant, platform, state.cuda),
            unbuilt=tuple(other.record for other in present if installs_on(other.record.subdir, platform)),
        )


def _may_differ(variant: Variant, kind: EnvironmentKind) -> tuple[str, ...]:
    """The virtual packages that the build machine need not have for this environment."""
    is_built_here = kind in ("build", "host") and variant.build_platform == current_platform()
    # Whether a builder offers `__cuda_arch` depends on its version and its plugins.
    return ("__cuda_arch",) if is_built_here else MACHINE_PROPERTIES
