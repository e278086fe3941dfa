"""`forgeline diff`."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from forgeline.cli._options import matrix_options, selection_options
from forgeline.cli._output import reporting
from forgeline.report import Cell, Report, Table
from forgeline.util.text import plural

if TYPE_CHECKING:
    from forgeline.diff import Difference
    from forgeline.feedstock import MatrixOptions, Selection


@click.command("diff")
@click.argument("before", metavar="A")
@click.argument("after", metavar="B")
@selection_options
@matrix_options
@reporting
def command(before: str, after: str, selection: Selection, options: MatrixOptions) -> Report:
    """Compare two matrices.

    A and B are folders, recipe files, git revisions of this folder, or REVISION:PATH.
    """
    from forgeline.diff import diff

    difference = diff(before, after, options=options, selection=selection)
    renamed = [{"before": old.id, "after": new.id} for old, new in difference.kept if old.id != new.id]
    counts = f"{plural(len(difference.gained), 'variant')} gained, {len(difference.lost)} lost"
    return Report(
        title="forgeline diff",
        data={
            "gained": [variant.id for variant in difference.gained],
            "lost": [variant.id for variant in difference.lost],
            "renamed": renamed,
            "changes": [asdict(change) for change in difference.changes],
        },
        sections=[table for table in (_variants(difference), _changes(difference)) if table.rows],
        summary=f"No difference in {plural(len(difference.kept), 'variant')}"
        if difference.is_empty
        else f"{counts}, {len(difference.kept)} kept with {plural(len(difference.changes), 'change')}",
    )


def _variants(difference: Difference) -> Table:
    marked = [
        *((Cell("lost", "bad"), variant.id, variant) for variant in difference.lost),
        *((Cell("gained", "good"), variant.id, variant) for variant in difference.gained),
        *((Cell("renamed", "dim"), f"{a.id} -> {b.id}", b) for a, b in difference.kept if a.id != b.id),
    ]
    return Table(
        columns=("", "Variant", "Packages"),
        rows=[[mark, id_, ", ".join(dict.fromkeys(o.name for o in v.outputs))] for mark, id_, v in marked],
    )


def _changes(difference: Difference) -> Table:
    rows: list[list[str | Cell]] = []
    for change in difference.changes:
        makers = [new for _, new in difference.kept if any(o.name == change.package for o in new.outputs)]
        where = "all" if len(change.variants) == len(makers) > 1 else ", ".join(change.variants)
        sides = [Cell(change.before or "-", "bad"), Cell(change.after or "-", "good")]
        rows.append([change.package, change.section, *sides, where])
    return Table(columns=("Package", "Section", "Before", "After", "Variants"), rows=rows)
