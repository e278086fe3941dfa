"""Run `picks`: solve for each machine, read the packages with `--deep`, and run the checks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from forgeline.conda.solver import Solver
from forgeline.cuda import Machine
from forgeline.cuda.machines import on_platform, usual_machines
from forgeline.model.flavors import is_gpu_package
from forgeline.model.records import PackageRecord
from forgeline.model.solutions import DEFAULT_CHANNELS, Solution
from forgeline.picks import checks
from forgeline.picks.candidates import Candidates, cpu_siblings
from forgeline.picks.context import PickContext
from forgeline.picks.deep import PickReader
from forgeline.picks.model import Pick, Picks
from forgeline.picks.query import SolveQuery
from forgeline.picks.ranks import Rank
from forgeline.picks.spec_errors import validate_specs, what_to_try
from forgeline.platforms import DEFAULT_PLATFORM

_Builds = dict[str, dict[PackageRecord, Rank]]


def find_picks(
    specs: Iterable[str],
    *,
    channels: Sequence[str] = DEFAULT_CHANNELS,
    machines: Sequence[Machine] = (),
    platform: str = DEFAULT_PLATFORM,
    cuda_arch: bool = False,
    deep: bool = False,
    offline: bool = False,
) -> Picks:
    """Solve the specs for each machine, with strict channel priority.

    Without `machines` the platform's are used; nobody promised to serve those, so findings are milder.
    `cuda_arch` tells the solver of each GPU (CEP 46). `deep` downloads the builds, and checks that they run.
    """
    specs = tuple(specs)
    validate_specs(specs)
    with Solver(offline=offline) as solver:
        query = SolveQuery(
            solver=solver, specs=specs, channels=tuple(channels), platform=platform, cuda_arch=cuda_arch
        )
        chosen = on_platform(machines or usual_machines(platform), platform)
        contexts = _solve(query, chosen, is_named=bool(machines))
        return Picks(machines=tuple(map(_pick, _with_packages(contexts, query) if deep else contexts)))


def _solve(query: SolveQuery, machines: Sequence[Machine], *, is_named: bool) -> list[PickContext]:
    builds = {name: query.builds(name) for name in query.names}
    answers = query.solve(machines)
    solutions = [answer for answer in answers if isinstance(answer, Solution)]
    builds |= _dependencies_with_cpu_builds(query, solutions)
    advice = "" if solutions else what_to_try(query)
    contexts = []
    for machine, answer in zip(machines, answers, strict=True):
        context = PickContext(query=query, machine=machine, is_named=is_named)
        if isinstance(answer, Solution):
            candidates = [
                Candidates(query=query, machine=machine, winner=winner, ranks=ranks)
                for name, ranks in builds.items()
                if (winner := answer.get(name)) and str(winner) in map(str, ranks)
            ]
            contexts.append(replace(context, records=answer.records, candidates=candidates))
        else:
            contexts.append(replace(context, unsolvable=query.why_not(answer, machine), advice=advice))
    return contexts


def _with_packages(contexts: Sequence[PickContext], query: SolveQuery) -> Iterator[PickContext]:
    reader = PickReader(query)
    reader.read((context.records, context.machine) for context in contexts)
    for context in contexts:
        packages = reader.packages(context.records, context.machine)
        yield replace(context, packages=packages, loading=reader.loading(context.records))


def _dependencies_with_cpu_builds(query: SolveQuery, solutions: Iterable[Solution]) -> _Builds:
    """The builds of each dependency that came as a GPU build and also has CPU builds."""
    records = (record for solution in solutions for record in solution.records)
    picked = {r.name: r for r in records if is_gpu_package(r)}
    builds = {name: query.builds(name) for name in sorted(picked.keys() - query.names)}
    return {name: ranks for name, ranks in builds.items() if cpu_siblings(picked[name], ranks)}


def _pick(context: PickContext) -> Pick:
    runs = context.runs
    limits = list(context.failing)
    for record, support in context.gpu_support.items():
        limits += [(record, path) for path in support.limited_by if support.verdict == runs]
    return Pick(
        machine=context.machine,
        records=context.records,
        unsolvable=context.unsolvable,
        choices={candidates.winner.name: candidates.choice() for candidates in context.candidates},
        runs=runs,
        limited_by=tuple(dict.fromkeys(f"{record.name}: {path}" for record, path in limits)),
        is_partial=runs != "none" and any(support.failing for support in context.gpu_support.values()),
        findings=tuple(finding for check in checks.ALL for finding in check(context)),
    )
