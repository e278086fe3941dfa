"""`picks` from end to end: solve for each machine, compare with what lost, and look inside."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from forgeline.cuda import MACHINES, Machine, is_toolkit_package
from forgeline.engines.solver import DEFAULT_CHANNELS, Solution, Solver
from forgeline.findings import Finding, Severity, merged
from forgeline.picks.builds import Rank, is_gpu_build
from forgeline.picks.contests import Contest, cpu_siblings
from forgeline.picks.deep import deepen, read_packages
from forgeline.picks.judging import judge
from forgeline.picks.model import Pick, Picks, Runs
from forgeline.picks.solving import Question
from forgeline.records import Record
from forgeline.rules.ranking import NOT_INSTALLABLE

_Builds = dict[str, dict[Record, Rank]]


def picks(
    specs: Iterable[str],
    *,
    channels: Sequence[str] = DEFAULT_CHANNELS,
    machines: Sequence[Machine] = (),
    platform: str = "linux-64",
    cuda_arch: bool = False,
    deep: bool = False,
    offline: bool = False,
) -> Picks:
    """Solve the specs for each machine, with strict channel priority.

    Without `machines` the built-in ones are used; nobody promised to serve those, so findings are milder.
    `cuda_arch` tells the solver of each GPU (CEP 46). `deep` downloads the GPU packages and reads their code.
    """
    cannot_run: Severity = "error" if machines else "warning"
    cannot_install: Severity = "warning" if machines else "note"
    machines = machines or MACHINES
    with Solver(offline=offline) as solver:
        question = Question(
            solver=solver,
            specs=tuple(specs),
            channels=tuple(channels),
            platform=platform,
            cuda_arch=cuda_arch,
        )
        builds = {name: question.builds(name) for name in question.names}
        answers = question.solve(machines)
        solutions = [answer for answer in answers if isinstance(answer, Solution)]
        builds |= _contested_dependencies(question, solutions)
        results = [
            _pick(question, machine, answer, builds)
            if isinstance(answer, Solution)
            else _no_pick(
                machine, question.why_not(answer, machine), cannot_install if solutions else "error"
            )
            for machine, answer in zip(machines, answers, strict=True)
        ]
        if deep:
            packages = read_packages([pick for pick, _ in results], question.names, solver.worker)
            for index, (pick, findings) in enumerate(results):
                deepened, more = deepen(pick, packages, question.names, cannot_run)
                results[index] = deepened, findings + more
    placed = (
        replace(found, variants=(pick.machine.name,)) for pick, findings in results for found in findings
    )
    return Picks(machines=tuple(pick for pick, _ in results), findings=merged(placed))


def _contested_dependencies(question: Question, solutions: Iterable[Solution]) -> _Builds:
    """The builds of each dependency that came as a GPU build and also has CPU builds."""
    records = (record for solution in solutions for record in solution.records)
    picked = {r.name: r for r in records if is_gpu_build(r) and not is_toolkit_package(r.name)}
    builds = {name: question.builds(name) for name in sorted(picked.keys() - question.names)}
    return {name: ranks for name, ranks in builds.items() if cpu_siblings(picked[name], ranks)}


def _pick(
    question: Question, machine: Machine, solution: Solution, builds: _Builds
) -> tuple[Pick, list[Finding]]:
    contests = [
        Contest(question=question, machine=machine, winner=winner, ranks=ranks)
        for name, ranks in builds.items()
        if (winner := solution.get(name)) and str(winner) in map(str, ranks)
    ]
    runs: Runs = "cpu"
    if any(map(is_gpu_build, solution.records)):
        runs = "unknown" if machine.cuda else "none"
    choices = tuple(contest.choice() for contest in contests)
    pick = Pick(machine=machine, records=solution.records, choices=choices, runs=runs)
    return pick, [finding for contest in contests for finding in judge(contest)]


def _no_pick(machine: Machine, cause: str, severity: Severity) -> tuple[Pick, list[Finding]]:
    fix = "Check the specs, the channels and the machines." if severity == "error" else None
    finding = NOT_INSTALLABLE.finding(f"cannot be installed: {cause}", fix=fix, severity=severity)
    return Pick(machine=machine, unsolvable=cause), [finding]
