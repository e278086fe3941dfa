"""`picks` from end to end: solve for each machine, compare with what lost, and look inside."""

from collections.abc import Iterable, Sequence

from forgeline.conda.solver import Solver
from forgeline.cuda import MACHINES, Machine, is_toolkit_package
from forgeline.findings import Severity
from forgeline.model.flavors import is_cuda_build
from forgeline.model.records import PackageRecord
from forgeline.model.solutions import DEFAULT_CHANNELS, Solution
from forgeline.picks.builds import Rank
from forgeline.picks.candidates import Contest, cpu_siblings
from forgeline.picks.checks.ranking import judge
from forgeline.picks.deep import deepen, read_packages
from forgeline.picks.model import Pick, Picks, Runs
from forgeline.picks.query import Question
from forgeline.picks.spec_errors import check_specs, what_to_try
from forgeline.platforms import DEFAULT_PLATFORM
from forgeline.rules.picks import NOT_INSTALLABLE

_Builds = dict[str, dict[PackageRecord, Rank]]


def picks(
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

    Without `machines` the built-in ones are used; nobody promised to serve those, so findings are milder.
    `cuda_arch` tells the solver of each GPU (CEP 46). `deep` downloads the GPU packages and reads their code.
    """
    specs = tuple(specs)
    check_specs(specs)
    with Solver(offline=offline) as solver:
        question = Question(
            solver=solver, specs=specs, channels=tuple(channels), platform=platform, cuda_arch=cuda_arch
        )
        results = _solve(question, machines or MACHINES, "warning" if machines else "note")
        if deep:
            packages = read_packages(results, question.names, solver.worker)
            cannot_run: Severity = "error" if machines else "warning"
            results = [deepen(pick, packages, question.names, cannot_run) for pick in results]
    return Picks(machines=tuple(results))


def _solve(question: Question, machines: Sequence[Machine], severity: Severity) -> list[Pick]:
    """`severity` is that of a machine that gets nothing while others get something."""
    builds = {name: question.builds(name) for name in question.names}
    answers = question.solve(machines)
    solutions = [answer for answer in answers if isinstance(answer, Solution)]
    builds |= _contested_dependencies(question, solutions)
    fix = None
    if not solutions:
        severity, fix = "error", what_to_try(question)
    return [
        _pick(question, machine, answer, builds)
        if isinstance(answer, Solution)
        else _no_pick(machine, question.why_not(answer, machine), severity, fix)
        for machine, answer in zip(machines, answers, strict=True)
    ]


def _contested_dependencies(question: Question, solutions: Iterable[Solution]) -> _Builds:
    """The builds of each dependency that came as a GPU build and also has CPU builds."""
    records = (record for solution in solutions for record in solution.records)
    picked = {r.name: r for r in records if is_cuda_build(r) and not is_toolkit_package(r.name)}
    builds = {name: question.builds(name) for name in sorted(picked.keys() - question.names)}
    return {name: ranks for name, ranks in builds.items() if cpu_siblings(picked[name], ranks)}


def _pick(question: Question, machine: Machine, solution: Solution, builds: _Builds) -> Pick:
    contests = [
        Contest(question=question, machine=machine, winner=winner, ranks=ranks)
        for name, ranks in builds.items()
        if (winner := solution.get(name)) and str(winner) in map(str, ranks)
    ]
    runs: Runs = "cpu"
    if any(map(is_cuda_build, solution.records)):
        runs = "unknown" if machine.cuda else "none"
    return Pick(
        machine=machine,
        records=solution.records,
        choices={contest.winner.name: contest.choice() for contest in contests},
        runs=runs,
        findings=tuple(finding for contest in contests for finding in judge(contest)),
    )


def _no_pick(machine: Machine, cause: str, severity: Severity, fix: str | None) -> Pick:
    finding = NOT_INSTALLABLE.finding(f"cannot be installed: {cause}", fix=fix, severity=severity)
    return Pick(machine=machine, unsolvable=cause, findings=(finding,))
