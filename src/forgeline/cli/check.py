"""`forgeline check`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from forgeline.cli._options import directory_argument, matrix_options, selection_options, starts_solver
from forgeline.cli._output import count_severities, left_out_note, reporting
from forgeline.report import Case, Paragraph, Report
from forgeline.util.text import plural

if TYPE_CHECKING:
    from forgeline.feedstock import MatrixOptions, Selection


@click.command("check")
@directory_argument
@starts_solver
@selection_options
@matrix_options
@click.option("--no-solve", is_flag=True, help="Only lint, without reading any channel.")
@click.option("--smithy", is_flag=True, help="Add conda-smithy's lints and hints.")
@reporting
def command(
    directory: Path, selection: Selection, options: MatrixOptions, no_solve: bool, smithy: bool
) -> Report:
    """Lint the matrix and solve every variant; build nothing."""
    from forgeline.conda.solve_cache import CachingSolver
    from forgeline.feedstock.render import preload_channels

    if not no_solve:
        preload_channels(directory, options, CachingSolver)
    from forgeline.check import check_feedstock
    from forgeline.feedstock.labels import fold

    checked = check_feedstock(
        directory, options=options, selection=selection, solve=not no_solve, with_smithy=smithy
    )
    ids = [variant.id for variant in checked.variants]
    failed = {id_ for finding in checked.findings if finding.severity == "error" for id_ in finding.variants}
    found = count_severities(checked.findings) or "nothing found"
    subject = f"{plural(len(ids), 'variant')} {'linted' if no_solve else 'checked'}" if ids else "No matrix"
    report = Report(
        title="forgeline check",
        data={
            "variants": [{"id": id_, "status": "failed" if id_ in failed else "passed"} for id_ in ids],
            "left_out": checked.left_out,
        },
        findings=checked.findings,
        fold=partial(fold, variants=checked.variants),
        cases=[Case(name=id_) for id_ in ids],
        summary=f"{subject}{f', {len(failed)} failed' if failed else ''}: {found}"
        + left_out_note(checked.left_out),
    )
    return _with_preview(report, directory, options, selection) if options.migrations and ids else report


def _with_preview(report: Report, directory: Path, options: MatrixOptions, selection: Selection) -> Report:
    from forgeline.cli import _reviews
    from forgeline.diff import diff, solved_before

    review = diff(directory, directory, options=options, selection=selection)
    if stopped := solved_before(directory, options, review, report.findings):
        paragraph = Paragraph(
            title="Solved without the migration, and not with it", text=report.fold(stopped)
        )
        report = replace(report, sections=[paragraph])
    return _reviews.with_preview(report, review, stop_solving=stopped)
