"""Solves every combination of a project's axes, and leaves out those whose requirements cannot be met."""

from dataclasses import replace
from itertools import product

from forgeline.conda.solver_errors import explain_failure
from forgeline.findings import Finding
from forgeline.model.solutions import Unsolvable
from forgeline.rules.init import VARIANT_DROPPED
from forgeline.scaffold.axes import Axes
from forgeline.scaffold.detect.configuration import TrialVariant
from forgeline.scaffold.detect.workspace import Workspace, host_request
from forgeline.scaffold.libraries import known_libraries
from forgeline.scaffold.project import CPU, NO_MPI, FeedstockSpec


def drop_unsolvable(project: FeedstockSpec, workspace: Workspace) -> tuple[FeedstockSpec, list[Finding]]:
    """An axis value with no combination that solves leaves its axis. Other combinations are skipped."""
    axes, known = Axes.of(project), known_libraries()
    devices = ["cpu" if value == CPU else f"cuda{value}" for value in axes.cuda]
    lists = [values for values in (devices, axes.blas, axes.mpi, [f"py{v}" for v in axes.python]) if values]
    requests = {}
    for combination in product(*lists):
        cuda = next((when[4:] for when in combination if when.startswith("cuda")), CPU)
        python = next((when[2:] for when in combination if when.startswith("py")), TrialVariant.python)
        holds = {
            "always",
            "cpu" if cuda == CPU else "cuda",
            *combination,
            *["mpi"] * (NO_MPI not in combination),
        }
        libraries = [library for part in project.parts if part.when in holds for library in part.libraries]
        libraries = [library for library in libraries if cuda != CPU or library.axis != "cuda"]
        libraries += (known[when] for when in combination if when in known)
        requests[combination] = host_request(TrialVariant(cuda=cuda, python=python), libraries)
    asked = {combination: request for combination, request in requests.items() if request.specs}
    answers = zip(asked.items(), workspace.solve(list(asked.values())), strict=True)
    failed = {
        combination: explain_failure(answer, request).text
        for (combination, request), answer in answers
        if isinstance(answer, Unsolvable)
    }
    if len(failed) in (0, len(requests)):
        return project, []
    solvable = {when for combination in requests if combination not in failed for when in combination}
    findings = []
    for combination, cause in failed.items():
        culprits = [when for when in combination if when not in solvable] or combination
        findings.append(VARIANT_DROPPED.finding(f"there is no build for {' with '.join(culprits)}: {cause}"))
    varies = [len(solvable.intersection(values)) > 1 for values in lists]
    return replace(
        project,
        cuda=tuple(value for value, when in zip(axes.cuda, devices, strict=True) if when in solvable),
        blas=tuple(value for value in project.blas if value in solvable) or project.blas,
        mpi=tuple(value for value in project.mpi if value in solvable) or project.mpi,
        python=tuple(value for value in project.python if f"py{value}" in solvable) or project.python,
        skipped=tuple(
            tuple(when for when, is_needed in zip(combination, varies, strict=True) if is_needed)
            for combination in failed
            if solvable.issuperset(combination)
        ),
    ), findings
