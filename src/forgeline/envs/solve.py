"""Solve developer environments, in a few batches."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from forgeline.conda.solver import Solver
from forgeline.cuda import TOOLKIT_PINS
from forgeline.envs.definition import EnvironmentDefinition
from forgeline.errors import InputError
from forgeline.feedstock.run_exports import RunExports, exporters
from forgeline.model.records import PackageRecord
from forgeline.model.solutions import Solution, SolveRequest, Unsolvable


@dataclass(frozen=True, kw_only=True)
class ExtrasUnsolvable(Unsolvable):
    """The environment solves, but not with what was added to it."""

    request: SolveRequest


def solve(
    definitions: Sequence[EnvironmentDefinition], earlier: Sequence[Sequence[PackageRecord]], solver: Solver
) -> list[Solution | Unsolvable]:
    """Solve each definition, keeping its `earlier` packages where possible."""
    requests = list(map(request_for, definitions, earlier))
    answers = solver.solve(requests)
    for index, request in enumerate(requests):
        if isinstance(answers[index], Unsolvable) and request.constraints:
            requests[index] = replace(request, constraints=())
            [answers[index]] = solver.solve([requests[index]])
    # As in a package build, the compilers that were picked add their strong run_exports.
    exports = RunExports(solver)
    solved = {index: answer.records for index, answer in enumerate(answers) if isinstance(answer, Solution)}
    tools = [
        (i, wanted, exporters(solved[i], wanted.build)) for i in solved for wanted in definitions[i].tools
    ]
    exports.read(record for _, _, records in tools for record in records)
    for index, wanted, records in tools:
        specs = requests[index].specs + exports.of(records, ["strong"], wanted)
        requests[index] = replace(requests[index], specs=specs, preferred=solved[index])
    again = sorted({index for index, _, _ in tools})
    for index, answer in zip(again, solver.solve([requests[index] for index in again]), strict=True):
        answers[index] = answer
    for index, definition in enumerate(definitions):
        if definition.extra_specs and isinstance(answer := answers[index], Solution):
            answers[index] = _with_extras(requests[index], answer, definition, earlier[index], solver)
    return answers


def _with_extras(
    request: SolveRequest,
    own: Solution,
    definition: EnvironmentDefinition,
    earlier: Sequence[PackageRecord],
    solver: Solver,
) -> Solution | Unsolvable:
    pinned = tuple(record.exact_spec for record in own.records)
    request = replace(request, specs=(*definition.extra_specs, *pinned), preferred=tuple(earlier))
    [answer] = solver.solve([request])
    return (
        ExtrasUnsolvable(explanation=answer.explanation, request=request)
        if isinstance(answer, Unsolvable)
        else answer
    )


def absent_specs(definition: EnvironmentDefinition, solver: Solver) -> list[str]:
    """Every spec that no channel has a package for. The solver names only the first."""

    def is_absent(spec: str) -> bool:
        with suppress(InputError):  # the solver explains an invalid spec
            return not solver.search([spec], definition.channels, definition.location.platform)
        return False

    return [
        spec
        for spec in (*definition.specs, *definition.extra_specs)
        if not spec.startswith("__") and is_absent(spec)
    ]


def request_for(definition: EnvironmentDefinition, earlier: Sequence[PackageRecord] = ()) -> SolveRequest:
    return SolveRequest(
        specs=definition.specs,
        constraints=tuple(f"{name} <0a0" for name in TOOLKIT_PINS if definition.avoid_cuda),
        channels=definition.channels,
        platform=definition.location.platform,
        virtual_packages=definition.virtual_packages,
        preferred=tuple(earlier),
    )
