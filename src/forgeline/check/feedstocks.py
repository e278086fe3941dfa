"""All that `forgeline check` does."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from forgeline import files, settings
from forgeline.check.formats import recipes_differ
from forgeline.check.judging import check_matrix, concerning
from forgeline.engines import smithy
from forgeline.engines.recalling_solver import RecallingSolver
from forgeline.feedstock import Feedstock, MatrixOptions, Selection, Variant, load_matrix
from forgeline.feedstock.pins import ZipLengthError
from forgeline.findings import Finding, has_errors, merged
from forgeline.rules.recipes import SMITHY_HINT, SMITHY_LINT


@dataclass(frozen=True, kw_only=True)
class Checked:
    variants: tuple[Variant, ...] = ()
    findings: tuple[Finding, ...] = ()


def check_feedstock(
    path: Path | str = ".",
    *,
    options: MatrixOptions | None = None,
    selection: Selection | None = None,
    solve: bool = True,
    with_smithy: bool = False,
) -> Checked:
    """Lint the matrix of the feedstock at `path` and, with `solve`, solve the selected variants.

    `with_smithy` adds conda-smithy's lints. There are no `variants` if the findings leave no matrix.
    """
    try:
        matrix = load_matrix(path, options=options)
    except ZipLengthError as error:
        return Checked(findings=(Finding.from_error(error),))
    if not matrix.variants and has_errors(findings := check_matrix(matrix)):
        return Checked(findings=findings)
    variants = (selection or Selection()).apply(matrix)
    with RecallingSolver() as solver, ThreadPoolExecutor() as pool:
        jobs = [recipes_differ(matrix), *([_smithy(matrix.feedstock)] if with_smithy else [])]
        running = [pool.submit(list, job) for job in jobs]
        findings = check_matrix(matrix, variants, solver=solver if solve else None)
        more = concerning((finding for job in running for finding in job.result()), variants)
        findings += settings.load(matrix.feedstock.root).apply(more)
    return Checked(variants=variants, findings=merged(findings))


def _smithy(feedstock: Feedstock) -> Iterator[Finding]:
    for recipe in feedstock.recipes:
        said = smithy.lint(recipe.file, recipe.variant_files, feedstock.root)
        for rule, messages in ((SMITHY_LINT, said.lints), (SMITHY_HINT, said.hints)):
            yield from (rule.finding(message.strip(), file=files.shown(recipe.file)) for message in messages)
