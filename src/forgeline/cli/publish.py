"""`forgeline publish`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from forgeline.cli._options import channel_option, selection_options
from forgeline.cli._output import reporting, tests_cell
from forgeline.findings import has_errors
from forgeline.model.records import stem_of
from forgeline.report import Case, Cell, Paragraph, Report, Table
from forgeline.util.text import format_size, plural

if TYPE_CHECKING:
    from forgeline.feedstock import Selection
    from forgeline.publish import MachineChange, PublishResult

_STATUSES = {
    "pending": Cell("to upload"),
    "uploaded": Cell("uploaded", "good"),
    "skipped": Cell("already there", "dim"),
    "clash": Cell("clash", "bad"),
}
_RUNS = {"cpu": "CPU", "native": "GPU", "jit": "GPU, JIT", "unknown": "GPU build", "none": "cannot run"}


@click.command("publish")
@click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--to",
    required=True,
    metavar="TARGET",
    help=(
        "A folder, s3://BUCKET/CHANNEL, quetz://HOST/CHANNEL, artifactory://HOST/PATH/CHANNEL, "
        "prefix://HOST/CHANNEL, anaconda://OWNER[/LABEL] or cloudsmith://OWNER/REPOSITORY."
    ),
)
@click.option("--dry-run", is_flag=True, help="Show the plan and the findings, and upload nothing.")
@selection_options
@channel_option("A channel that users name between the target and conda-forge; repeatable.")
@click.option("--override-channels", is_flag=True, help="Leave conda-forge out.")
@click.option(
    "--channel-url", metavar="URL", help="Where users reach the target, if that is another address."
)
@click.option("--records", is_flag=True, help="Also upload the build records, for `build --reuse`.")
@click.option("--tag", metavar="TAG", help="The release's git tag, which must be the packages' version.")
@click.option(
    "--attestation",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Upload this attestation with each package.",
)
@click.option("--generate-attestation", is_flag=True, help="Sign each package with the CI job's identity.")
@click.option("--store-github-attestation", is_flag=True, help="Also store those attestations on GitHub.")
@reporting
def command(
    directory: Path,
    to: str,
    dry_run: bool,
    selection: "Selection",
    channels: Sequence[str],
    override_channels: bool,
    channel_url: str | None,
    records: bool,
    tag: str | None,
    attestation: Path | None,
    generate_attestation: bool,
    store_github_attestation: bool,
) -> Report:
    """Release a built channel, if no machine would be worse off.

    DIR is the output folder of `build` or of `ci merge`. Credentials come from where rattler-build keeps
    them, or from its variables.
    """
    from forgeline import settings
    from forgeline.model.solutions import DEFAULT_CHANNELS
    from forgeline.publish import publish
    from forgeline.publish.targets import Attestation

    result = publish(
        directory,
        to,
        settings=settings.load(Path.cwd()),
        selection=selection,
        channels=channels if override_channels else tuple(dict.fromkeys((*channels, *DEFAULT_CHANNELS))),
        channel_url=channel_url,
        tag=tag,
        attestation=Attestation(
            file=attestation, generate=generate_attestation, store_on_github=store_github_attestation
        ),
        dry_run=dry_run,
        records=records,
    )
    return Report(
        title=f"Release to {result.channel}",
        data={key: value for key, value in asdict(result).items() if key != "findings"},
        sections=list(_sections(result)) if result.packages else [],
        findings=result.findings,
        variants_label="for",
        cases=[Case(name=package.file) for package in result.packages],
        summary=_summary(result),
    )


def _sections(result: "PublishResult") -> Iterator[Table | Paragraph]:
    rows = [
        (
            p.file,
            format_size(p.size),
            tests_cell(p.tests or "unknown", len(p.skipped_tests), p.emulator),
            _STATUSES[p.status],
        )
        for p in result.packages
    ]
    yield Table(columns=("Package", "Size", "Tests", "Status"), rows=rows)
    if changes := [
        change
        for change in result.machines
        if change.before != change.after or change.runs_before != change.runs_after
    ]:
        yield _changes(changes, len({change.machine for change in result.machines}))
    if not has_errors(result.findings):
        yield Paragraph(title="For your README", text="\n".join(result.install))


def _changes(changes: Sequence["MachineChange"], machines: int) -> Table:
    """One row for all the machines that fare alike."""
    has_platforms = len({change.platform for change in changes}) > 1
    groups: dict[tuple[str, Cell, Cell], list[str]] = {}
    for change in changes:
        name, *python = change.specs
        asked = [name, *(spec.rpartition("_")[2] for spec in python), *[change.platform] * has_platforms]
        key = (
            " ".join(asked),
            _build(change.before, change.runs_before),
            _build(change.after, change.runs_after),
        )
        groups.setdefault(key, []).append(change.machine)
    rows = [
        (asked, f"all {machines}" if len(names) == machines else ", ".join(names), before, after)
        for (asked, before, after), names in groups.items()
    ]
    return Table(title="What changes", columns=("Package", "Machines", "Before", "After"), rows=rows)


def _build(file: str | None, runs: str) -> Cell:
    if file is None:
        return Cell("nothing", "dim")
    _, version, build = stem_of(file).rsplit("-", 2)
    return Cell(f"{version} {build} ({_RUNS[runs]})", "bad" if runs == "none" else "plain")


def _summary(result: "PublishResult") -> str:
    counts = Counter(package.status for package in result.packages)
    skipped = f", {counts['skipped']} already there" if counts["skipped"] else ""
    if result.published:
        return f"Published to {result.channel}: {plural(counts['uploaded'], 'package')} uploaded{skipped}."
    if counts["uploaded"]:
        return f"The release is not complete: {plural(counts['uploaded'], 'package')} uploaded{skipped}."
    if has_errors(result.findings):
        return "Nothing was uploaded."
    return f"Dry run: {plural(counts['pending'], 'package')} would be uploaded to {result.channel}{skipped}."
