"""Solve an environment for a machine that has the kernel, glibc, processor or GPU that it asks for.

A package may well be meant for another machine than the one that builds it.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from forgeline.conda.solver import Solver
from forgeline.conda.solver_errors import dead_ends, missing_specs
from forgeline.feedstock.spec_examples import example_of
from forgeline.model.solutions import Solution, SolveRequest, Unsolvable
from forgeline.model.specs import spec_name

MACHINE_PROPERTIES = ("__archspec", "__cuda_arch", "__glibc", "__linux", "__osx", "__win")
"""The virtual packages that differ between the machines of a platform. `__cuda` follows from the variant."""

_ATTEMPTS = 12


@dataclass(frozen=True, kw_only=True)
class Attempt:
    request: SolveRequest
    answer: Solution | Unsolvable
    assumed: tuple[str, ...] = ()
    """The requirements that the request's virtual packages were changed to satisfy."""


def solve_elsewhere(
    requests: Sequence[SolveRequest],
    answers: Sequence[Solution | Unsolvable],
    solver: Solver,
    names: Collection[str] = MACHINE_PROPERTIES,
) -> list[Attempt]:
    """Retry each failure with other values of these virtual packages.

    One that no machine can solve comes back with the cause that is left, such as a missing package.
    """
    first = [Attempt(request=r, answer=answer) for r, answer in zip(requests, answers, strict=True)]
    searches = {attempt: [attempt] for attempt in first if isinstance(attempt.answer, Unsolvable)}
    waiting = list(searches.values())
    for _ in range(_ATTEMPTS):
        steps = [(tried, step) for tried in waiting if (step := _next_machine(tried, names, solver))]
        retried = solver.solve([step.request for _, step in steps])
        for (tried, step), answer in zip(steps, retried, strict=True):
            tried.append(replace(step, answer=answer))
        waiting = [tried for tried, _ in steps]
    return [searches.get(attempt, [attempt])[-1] for attempt in first]


def _next_machine(tried: Sequence[Attempt], names: Collection[str], solver: Solver) -> Attempt | None:
    """The last attempt, changed to satisfy the first requirement on a virtual package that stopped it."""
    last = tried[-1]
    if not isinstance(last.answer, Unsolvable):
        return None
    present = {spec_name(text): text for text in last.request.virtual_packages}
    for spec in (*missing_specs(last.answer), *(end.spec for end in dead_ends(last.answer))):
        name = spec_name(spec)
        # No Linux machine has `__osx`, but any machine may have a GPU.
        if name not in names or not (name in present or name == "__cuda_arch") or spec in last.assumed:
            continue
        earlier = [other for other in last.assumed if spec_name(other) == name]
        # The earlier ones may have come from another build of a dependency.
        for kept in (earlier, []):
            if found := example_of([*kept, spec], solver):
                packages = present | {name: f"{name}={found.version}={found.build}"}
                request = replace(last.request, virtual_packages=tuple(packages.values()))
                if all(request != attempt.request for attempt in tried):
                    others = (other for other in last.assumed if spec_name(other) != name)
                    return replace(last, request=request, assumed=(*others, *kept, spec))
                break
    return None
