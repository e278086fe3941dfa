"""`forgeline test`."""

from collections import Counter
from pathlib import Path

import click

from forgeline.cli._options import channel_option
from forgeline.cli._output import reporting, tests_cell
from forgeline.report import Case, Report, Table
from forgeline.util.files import display_path
from forgeline.util.text import format_duration

_TALLIED = {"passed": "passed", "failed": "failed", "skipped": "skipped", "none": "without tests"}


@click.command("test")
@click.argument("packages", metavar="PACKAGE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@channel_option("Where dependencies come from, after the package's own channel.  [default: conda-forge]")
@click.option("--require-gpu", is_flag=True, help="Fail if a GPU test is skipped.")
@reporting
def command(packages: tuple[Path, ...], channels: tuple[str, ...], require_gpu: bool) -> Report:
    """Run built packages' tests on this machine, its GPU included.

    A PACKAGE is a .conda or .tar.bz2 file, or a channel for all that it holds.
    """
    from forgeline.build import run_package_tests

    tested = run_package_tests(packages, channels=channels, require_gpu=require_gpu)
    results = tested.results
    described = [
        {
            "package": str(r.package),
            "status": r.status,
            "skipped_tests": r.skipped_tests,
            "emulator": r.emulator,
            "log": str(r.log),
        }
        for r in results
    ]
    rows = [
        (r.package.name, tests_cell(r.status, len(r.skipped_tests), r.emulator), format_duration(r.seconds))
        for r in results
    ]
    counts = Counter(_TALLIED[result.status] for result in results)
    return Report(
        title="forgeline test",
        data={"results": described},
        sections=[Table(columns=("Package", "Tests", "Time"), rows=rows)],
        findings=tested.findings,
        findings_first=True,
        cases=[
            Case(
                name=display_path(r.package),
                seconds=r.seconds,
                skipped="" if r.status == "passed" else _TALLIED[r.status],
            )
            for r in results
        ],
        summary="Packages: " + ", ".join(f"{count} {word}" for word, count in counts.items()),
    )
