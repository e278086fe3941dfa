"""Every rule that a loaded matrix can be held against."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from forgeline import files, settings
from forgeline.check import ranking
from forgeline.check.add_ons import outputs_conflicts
from forgeline.check.architectures import unsupported_archs
from forgeline.check.exports import keys_not_exported
from forgeline.check.lost_cuda import no_cuda_variant
from forgeline.check.packages import packages_of, with_shared_builds
from forgeline.check.solving import check_environments
from forgeline.check.toolchain import check_toolchain
from forgeline.check.unused_keys import unused_keys
from forgeline.check.variant_files import check_variant_files
from forgeline.engines.solver import Solver
from forgeline.feedstock import Matrix, Variant, build_order
from forgeline.feedstock.environments import SolvedVariant, solve_environments
from forgeline.findings import Finding, merged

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
