"""`forgeline build`."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from forgeline.cli._options import (
    directory_argument,
    matrix_options,
    output_dir_option,
    selection_options,
    source_option,
    starts_solver,
)
from forgeline.cli._output import reporting, tests_cell
from forgeline.report import Case, Cell, Report, Table
from forgeline.report.model import Tone
from forgeline.util.files import display_path
from forgeline.util.text import format_duration

if TYPE_CHECKING:
    from forgeline.build import BuildResult, VariantResult
    from forgeline.feedstock import MatrixOptions, Selection

_TONES: dict[str, Tone] = {
    "built": "good",
    "reused": "good",
    "cached": "dim",
    "failed": "bad",
    "blocked": "warn",
    "pending": "warn",
}


@click.command("build")
@directory_argument
@starts_solver
@selection_options
@matrix_options
@output_dir_option
@source_option
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    help="Variants to process at once. They share the cores.  [default: by cores and memory]",
)
@click.option(
    "--reuse",
    metavar="CHANNEL",
    help="Take the packages that this folder or server has from the same inputs.",
)
@click.option("--shard", metavar="I/N", help="Build only part I of N, counted from 1.")
@click.option("--force", is_flag=True, help="Rebuild packages that are up to date.")
@click.option("--dry-run", is_flag=True, help="Say what would be built, and why.")
@click.option("--verify", is_flag=True, help="Build each package again with nothing cached, and compare.")
@click.option(
    "--isolate",
    is_flag=True,
    help="Run scripts with no network, no home folder and none of this machine's tools.",
)
@reporting
def command(
    directory: Path,
    selection: Selection,
    options: MatrixOptions,
    output_dir: Path,
    jobs: int | None,
    reuse: str | None,
    shard: str | None,
    force: bool,
    dry_run: bool,
    verify: bool,
    isolate: bool,
    source: Path | None,
) -> Report:
    """Build, test and audit the variants into a local channel."""
    from forgeline.feedstock.render import preload_channels

    preload_channels(directory, options)
    from forgeline.build import build_matrix

    built = build_matrix(
        directory,
        options=options,
        selection=selection,
        output_dir=output_dir,
        jobs=jobs,
        shard=shard,
        force=force,
        dry_run=dry_run,
        verify=verify,
        isolate=isolate,
        source=source,
        reuse=reuse,
    )
    return Report(
        title="forgeline build",
        data={"channel": str(built.channel), "results": [_as_json(result) for result in built.results]},
        sections=[(_reasons if dry_run else _outcomes)(built)] if built.results else [],
        findings=built.findings,
        findings_first=True,
        cases=[Case(name=result.id, seconds=result.seconds) for result in built.results],
        summary=_summary(built),
    )


def _as_json(result: VariantResult) -> dict[str, object]:
    fields = {name: value for name, value in asdict(result).items() if name != "findings"}
    paths = {"packages": list(map(str, result.packages)), "log": result.log and str(result.log)}
    return fields | paths | {"seconds": round(result.seconds, 1)}


def _status(result: VariantResult) -> Cell:
    if result.verified is None:
        return Cell(result.status, _TONES[result.status])
    return Cell(f"{result.status}, verified", "good") if result.verified else Cell("not reproducible", "bad")


def _reasons(built: BuildResult) -> Table:
    rows = [(result.id, _status(result), "\n".join(result.reasons)) for result in built.results]
    return Table(columns=("Variant", "Status", "Because"), rows=rows)


def _outcomes(built: BuildResult) -> Table:
    rows = [
        (
            result.id,
            _status(result),
            format_duration(result.seconds)
            if result.status in ("built", "reused", "failed") or result.verified
            else "",
            tests_cell(result.tests, len(result.skipped_tests), result.emulator) if result.packages else "",
            "\n".join(package.name for package in result.packages) or _log_or_reasons(result),
        )
        for result in built.results
    ]
    return Table(columns=("Variant", "Status", "Time", "Tests", "Packages"), rows=rows)


def _log_or_reasons(result: VariantResult) -> Cell:
    return Cell(f"see {display_path(result.log)}" if result.log else "; ".join(result.reasons), "dim")


def _summary(built: BuildResult) -> str:
    counts = Counter(result.status for result in built.results)
    tally = ", ".join(f"{counts[status]} {status}" for status in counts) or "Nothing to build"
    uses = [result.compiler_cache for result in built.results if result.compiler_cache]
    hits, total = sum(use.hits for use in uses), sum(use.hits + use.misses for use in uses)
    cache = (
        f" The compiler cache served {hits} of {total} compilations ({hits / total:.0%})." if total else ""
    )
    return f"{tally}. The channel is {display_path(built.channel)}.{cache}"
