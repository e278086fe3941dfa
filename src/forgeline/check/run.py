"""Every rule that a loaded matrix can be held against."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline import settings
from forgeline.builders import smithy
from forgeline.check.checks import ranking
from forgeline.check.checks.architectures import unsupported_archs
from forgeline.check.checks.cuda_variants import no_cuda_variant
from forgeline.check.checks.environments import check_environments
from forgeline.check.checks.output_conflicts import outputs_conflicts
from forgeline.check.checks.recipe_formats import recipes_differ
from forgeline.check.checks.toolchain import check_toolchain
from forgeline.check.checks.unexported_keys import keys_not_exported
from forgeline.check.checks.unused_keys import unused_keys
from forgeline.check.checks.variant_files import check_variant_files
from forgeline.check.context import packages_of, with_shared_builds
from forgeline.conda.solve_cache import CachingSolver
from forgeline.conda.solver import Solver
from forgeline.feedstock import Feedstock, Matrix, MatrixOptions, Selection, Variant, build_order, load_matrix
from forgeline.feedstock.environments import SolvedVariant, solve_environments
from forgeline.feedstock.layering import ZipLengthError
from forgeline.findings import Finding, has_errors, merged
from forgeline.rules.check import SMITHY_HINT, SMITHY_LINT
from forgeline.util import files

_log = logging.getLogger(__name__)


def check_matrix(
    matrix: Matrix,
    variants: Sequence[Variant] | None = None,
    *,
    solver: Solver | None = None,
    solved: Sequence[SolvedVariant] | None = None,
) -> tuple[Finding, ...]:
    """What is wrong with these variants (by default, all), less what forgeline.toml ignores.

    Without a `solver` it only lints. With one it solves the variants, unless they are given as `solved`.
    An error names the variants that it blocks; a finding that names none concerns the feedstock as a whole.
    """
    variants = matrix.variants if variants is None else variants
    ignores = settings.load(matrix.feedstock.root)
    findings = list(_lint(matrix, variants))
    if solver is not None:
        solved = _solve(matrix, variants, solver) if solved is None else solved
        findings += _judge_solved(matrix, solved, solver, findings)
    return ignores.apply(merged(_placed_once(concerning(findings, variants), matrix)))


def _lint(matrix: Matrix, variants: Sequence[Variant]) -> Iterator[Finding]:
    yield from check_variant_files(matrix)
    yield from unused_keys(matrix)
    for package in packages_of(map(with_shared_builds, variants)):
        yield from check_toolchain(package)
        yield from unsupported_archs(package)
        yield from keys_not_exported(matrix, package)
    everything = packages_of(matrix.variants)
    yield from no_cuda_variant(matrix, everything)
    yield from ranking.filename_collisions(everything)
    yield from ranking.missing_cuda_virtual(everything)
    yield from ranking.variant_ties(everything)


def _solve(matrix: Matrix, variants: Sequence[Variant], solver: Solver) -> list[SolvedVariant]:
    _log.info("Solving the environments")
    order = build_order(matrix, solver)
    by_id = {variant.id: variant for variant in order.variants}
    siblings = {id_: [by_id[other] for other in needed] for id_, needed in order.needs.items()}
    return solve_environments(order.with_needs(variants), solver, siblings=siblings)


def _judge_solved(
    matrix: Matrix, solved: Sequence[SolvedVariant], solver: Solver, linted: Sequence[Finding]
) -> list[Finding]:
    said = {(finding.rule, finding.variants) for finding in linted}
    news = [finding for finding in check_environments(solved) if (finding.rule, finding.variants) not in said]
    return [*news, *outputs_conflicts(matrix, solved, solver)]


def _placed_once(findings: Iterable[Finding], matrix: Matrix) -> Iterator[Finding]:
    """Each .ci_support file repeats the pins. Equal findings all point to the first, so that they merge."""
    rendered = set(map(files.shown, matrix.feedstock.ci_support))
    first: dict[str, Finding] = {}
    for finding in findings:
        like = first.setdefault(finding.message, finding) if finding.file in rendered else finding
        yield replace(like, variants=finding.variants)


def concerning(findings: Iterable[Finding], variants: Sequence[Variant]) -> Iterator[Finding]:
    """The findings as far as they are about these variants."""
    ids = {variant.id for variant in variants}
    for finding in findings:
        if (named := tuple(id_ for id_ in finding.variants if id_ in ids)) or not finding.variants:
            yield replace(finding, variants=named)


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
    with CachingSolver() as solver, ThreadPoolExecutor() as pool:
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
