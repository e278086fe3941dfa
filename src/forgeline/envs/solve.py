"""Solve developer environments, in a few batches."""

from collections.abc import Sequence
from dataclasses import replace

from forgeline.conda.solver import Solver
from forgeline.cuda import TOOLKIT_PINS
from forgeline.envs.definition import EnvironmentDefinition
from forgeline.feedstock.run_exports import RunExports, exporters
from forgeline.model.records import PackageRecord
from forgeline.model.solutions import Solution, SolveRequest, Unsolvable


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
    return answers


def request_for(definition: EnvironmentDefinition, earlier: Sequence[PackageRecord] = ()) -> SolveRequest:
    return SolveRequest(
        specs=definition.specs,
        constraints=tuple(f"{name} <0a0" for name in TOOLKIT_PINS if definition.avoid_cuda),
        channels=definition.channels,
        platform=definition.location.platform,
        virtual_packages=definition.virtual_packages,
        preferred=tuple(earlier),
    )
