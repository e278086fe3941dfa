"""`forgeline diff`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import click

from forgeline.cli._options import matrix_options, selection_options
from forgeline.cli._output import left_out_note, reporting
from forgeline.report import Report

if TYPE_CHECKING:
    from forgeline.feedstock import MatrixOptions, Selection


@click.command("diff")
@click.argument("before", metavar="A")
@click.argument("after", metavar="B")
@selection_options
@matrix_options
@reporting
def command(before: str, after: str, selection: Selection, options: MatrixOptions) -> Report:
    """Show what a change does to a feedstock.

    A and B are folders, recipe files, git revisions of this folder, or REVISION:PATH.
    """
    from forgeline.cli import _reviews
    from forgeline.diff import diff
    from forgeline.feedstock.labels import fold

    review = diff(before, after, options=options, selection=selection)
    return Report(
        title="forgeline diff",
        data={**_reviews.as_json(review), "left_out": review.left_out},
        sections=_reviews.sections(review),
        findings=review.findings,
        fold=partial(fold, variants=review.new_variants),
        summary=f"{_reviews.counts(review)}\nNot compared: {'; '.join(review.not_compared)}."
        + left_out_note(review.left_out),
    )
