"""Run the checks of `check` on a feedstock."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline import settings
from forgeline.check import checks
from forgeline.check.context import CheckContext
from forgeline.conda.solve_cache import CachingSolver
from forgeline.conda.solver import Solver
from forgeline.feedstock import Matrix, MatrixOptions, Selection, Variant, load_matrix
from forgeline.feedstock.environments import SolvedVariant
from forgeline.feedstock.layering import ZipLengthError
from forgeline.findings import Finding, has_errors, merge_findings
from forgeline.util import files


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    variants: tuple[Variant, ...] = ()
    findings: tuple[Finding, ...] = ()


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
        matrix = load_matrix(path, options=options)
    except ZipLengthError as error:
        return CheckResult(findings=(Finding.from_error(error),))
    if not matrix.variants and has_errors(findings := check_matrix(matrix)):
        return CheckResult(findings=findings)
    variants = (selection or Selection()).apply(matrix)
    with CachingSolver() as solver:
        context = CheckContext(
            matrix=matrix,
            variants=variants,
            solver=solver if solve else None,
            compare_formats=True,
            with_smithy=with_smithy,
        )
        return CheckResult(variants=variants, findings=merge_findings(_run_checks(context)))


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
