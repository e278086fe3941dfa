"""`forgeline bump`."""

from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import click

from forgeline.cli._options import directory_argument, matrix_options
from forgeline.cli._output import reporting
from forgeline.report import Paragraph, Report
from forgeline.util.files import display_path

if TYPE_CHECKING:
    from forgeline.feedstock import MatrixOptions


@click.command("bump")
@click.argument("version")
@directory_argument
@click.option(
    "--sha256", metavar="HEX", help="The new archive's checksum.  [default: download it to find out]"
)
@click.option("--dry-run", is_flag=True, help="Show the changes, and write nothing.")
@matrix_options
@reporting
def command(
    version: str, directory: Path, sha256: str | None, dry_run: bool, options: "MatrixOptions"
) -> Report:
    """Move the recipe to a new version.

    It also resets the build number and updates the source's checksum. Nothing else in the file changes.
    """
    from forgeline import settings
    from forgeline.bump import bump

    chosen = settings.load(directory)
    result = bump(version, directory, options=options, sha256=sha256, dry_run=dry_run)
    changes = [asdict(change) | {"file": display_path(change.file)} for change in result.changes]
    return Report(
        title="forgeline bump",
        data={"before": result.before, "after": result.after, "changes": changes},
        sections=[
            Paragraph(title=file, text="\n".join(f"- {one['before']}\n+ {one['after']}" for one in lines))
            for file, lines in groupby(changes, key=lambda change: change["file"])
        ],
        findings=chosen.apply(result.findings),
        summary=f"{'Would move' if dry_run else 'Moved'} from {result.before} to {result.after}.",
    )
