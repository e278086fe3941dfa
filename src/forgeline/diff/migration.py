"""Tell the variants that a migration breaks from those that were broken before."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from forgeline.check import check_feedstock
from forgeline.diff.results import Review
from forgeline.feedstock import MatrixOptions, Selection
from forgeline.findings import Finding
from forgeline.rules.check import UNSOLVABLE


def solved_before(
    path: Path, options: MatrixOptions, review: Review, findings: Collection[Finding]
) -> list[str]:
    """The ids of those that solve only without the migrations. `findings` are from `check` with them."""
    failing = _unsolvable(findings)
    if not (kept := {old.id: new.id for old, new in review.kept if new.id in failing}):
        return []
    earlier = check_feedstock(path, options=replace(options, migrations=()), selection=Selection(only=kept))
    failed = _unsolvable(earlier.findings)
    return [new for old, new in kept.items() if old not in failed and old.rpartition(":")[2] not in failed]


def _unsolvable(findings: Collection[Finding]) -> set[str]:
    return {id_ for finding in findings if finding.rule == UNSOLVABLE.name for id_ in finding.variants}
