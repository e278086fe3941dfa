"""Run the checks of `check` on a feedstock."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from forgeline import settings
from forgeline.check import checks
from forgeline.check.context import CheckContext
from forgeline.conda.match_specs import parsing_with
from forgeline.conda.solve_cache import CachingSolver
from forgeline.conda.solver import Solver
from forgeline.feedstock import Matrix, MatrixOptions, Selection, Variant
from forgeline.feedstock.environments import SolvedVariant
from forgeline.feedstock.layering import ZipLengthError
from forgeline.feedstock.platforms import load_matrices
from forgeline.findings import Finding, has_errors, merge_findings
from forgeline.util import files


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    variants: tuple[Variant, ...] = ()
    findings: tuple[Finding, ...] = ()
    left_out: int = 0
    """The number of configurations in .ci_support that are for other platforms."""


def check_feedstock(
    path: Path | str = ".",
    *,
    options: MatrixOptions | None = None,
    selection: Selection | None = None,
    solve: bool = True,
    with_smithy: bool = False,
) -> CheckResult:
    """Lint the matrix of the feedstock at `path` and, with `solve`, solve the selected variants.

    `with_smithy` adds conda-smithy's lints. There are no `variants` if the findings leave no matrix.
    """
    try:
        matrices = load_matrices(path, options, selection)
    except ZipLengthError as error:
        return CheckResult(findings=(Finding.from_error(error),))
    first = matrices.each[0]
    if not matrices.variants and has_errors(findings := check_matrix(first)):
        return CheckResult(findings=findings)
    variants = matrices.selected(selection or Selection())
    ids, found = {variant.id for variant in variants}, []
    with CachingSolver() as solver, parsing_with(solver.worker):
        for matrix in matrices.each:
            id_of = partial(matrices.id_of, matrix.options.platform)
            if chosen := [variant for variant in matrix.variants if id_of(variant.id) in ids]:
                context = CheckContext(
                    matrix=matrix,
                    variants=chosen,
                    solver=solver if solve else None,
                    may_render=True,
                    with_smithy=with_smithy,
                )
                with_smithy = False  # its lints are the same for every platform
                found += [replace(f, variants=tuple(map(id_of, f.variants))) for f in _run_checks(context)]
    return CheckResult(
        variants=variants,
        findings=merge_findings(_point_to_first_copy(found, first)),
        left_out=matrices.left_out,
    )


def check_matrix(
    matrix: Matrix,
    variants: Sequence[Variant] | None = None,
    *,
    solver: Solver | None = None,
    solved: Sequence[SolvedVariant] | None = None,
) -> tuple[Finding, ...]:
    """Check these variants (by default, all). Findings that forgeline.toml ignores are dropped.

    Without a `solver` it only lints. With one it solves the variants, unless they are given as `solved`. An
    error names the variants that it blocks; a finding that names none concerns the whole feedstock.
    """
    variants = matrix.variants if variants is None else variants
    return _run_checks(CheckContext(matrix=matrix, variants=variants, solver=solver, already_solved=solved))


def _run_checks(context: CheckContext) -> tuple[Finding, ...]:
    ignores = settings.load(context.matrix.feedstock.root)
    with ThreadPoolExecutor() as pool:
        started = {check: pool.submit(list, check(context)) for check in checks.IN_BACKGROUND}
        results = (started[check].result() if check in started else check(context) for check in checks.ALL)
        findings = [finding for result in results for finding in result]
    return ignores.apply(
        merge_findings(_point_to_first_copy(_restrict_to(findings, context.variants), context.matrix))
    )


def _point_to_first_copy(findings: Iterable[Finding], matrix: Matrix) -> Iterator[Finding]:
    """Each .ci_support file repeats the pins. Equal findings all point to the first, so that they merge."""
    rendered = set(map(files.display_path, matrix.feedstock.ci_support))
    first: dict[str, Finding] = {}
    for finding in findings:
        like = first.setdefault(finding.message, finding) if finding.file in rendered else finding
        yield replace(like, variants=finding.variants)


def _restrict_to(findings: Iterable[Finding], variants: Sequence[Variant]) -> Iterator[Finding]:
    """Drop other variants from the findings, and the findings that are only about those."""
    ids = {variant.id for variant in variants}
    for finding in findings:
        if (named := tuple(id_ for id_ in finding.variants if id_ in ids)) or not finding.variants:
            yield replace(finding, variants=named)
