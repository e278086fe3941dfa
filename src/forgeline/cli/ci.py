"""`forgeline ci`."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from forgeline.cli._options import (
    builder_option,
    directory_argument,
    matrix_options,
    output_dir_option,
    selection_options,
)
from forgeline.cli._output import reporting, verbose_option
from forgeline.report import Paragraph, Report, Table
from forgeline.util.files import display_path
from forgeline.util.text import plural

if TYPE_CHECKING:
    from forgeline.feedstock import MatrixOptions, Selection
    from forgeline.model.recipes import BuilderName


@click.group("ci")
def command() -> None:
    """Run the matrix on a CI service."""


@command.command()
@directory_argument
@selection_options
@matrix_options
@click.option("--changed-since", metavar="REV", help="Keep only the variants affected by changes since REV.")
@click.option(
    "--stages",
    type=click.IntRange(1, 100),
    metavar="N",
    help="Fit the jobs into a workflow that has N stages.",
)
@click.option(
    "--max-jobs",
    type=click.IntRange(1),
    metavar="N",
    help="With --stages, let variants share jobs beyond N.  [default: 256]",
)
@click.option(
    "--format", type=click.Choice(["json"]), expose_value=False, help="Report failures as JSON too."
)
@verbose_option
def matrix(
    directory: Path,
    selection: Selection,
    options: MatrixOptions,
    changed_since: str | None,
    stages: int | None,
    max_jobs: int | None,
) -> None:
    """Print the job matrix for GitHub Actions."""
    from forgeline.ci import MAX_JOBS, fit_workflow, jobs_for_platforms

    if max_jobs and not stages:
        raise click.UsageError("--max-jobs needs --stages")
    planned = jobs_for_platforms(directory, options, selection, changed_since=changed_since)
    if not stages and len(planned) > MAX_JOBS:
        click.echo(
            f"GitHub runs at most {MAX_JOBS} jobs of a matrix. --stages fits these into that.", err=True
        )
    listed = fit_workflow(planned, stages, limit=max_jobs or MAX_JOBS) if stages else planned
    click.echo(json.dumps({"include": [asdict(job) for job in listed]}))


@command.command()
@directory_argument
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write it.  [default: .github/workflows/forgeline.yml in the repository]",
)
@click.option(
    "--gpu-runner", metavar="LABEL,...", help="Also test the CUDA builds, on a runner with these labels."
)
@click.option(
    "--install",
    metavar="REQUIREMENT",
    help="What pip installs to get forgeline: a version, a git URL or a wheel.  [default: this one]",
)
@click.option(
    "--publish-to",
    metavar="TARGET",
    help="Where version tags are released.  [default: the repository's variable PUBLISH_TO]",
)
@click.option(
    "--platform", "platforms", multiple=True, metavar="SUBDIR", help="Repeatable.  [default: linux-64]"
)
@click.option("--force", is_flag=True, help="Overwrite the file if it exists.")
@reporting
def workflow(
    directory: Path,
    output: Path | None,
    gpu_runner: str | None,
    install: str | None,
    publish_to: str | None,
    platforms: tuple[str, ...],
    force: bool,
) -> Report:
    """Write a GitHub Actions workflow, from check to release."""
    from forgeline.ci import install_findings, write_workflow

    path = write_workflow(
        directory,
        output,
        gpu_runner=gpu_runner,
        install=install,
        publish_to=publish_to,
        platforms=platforms,
        force=force,
    )
    return Report(
        title="forgeline ci workflow",
        data={"file": display_path(path)},
        findings=list(install_findings(path, directory, install)),
        summary=f"Wrote {display_path(path)}",
    )


@command.command()
@click.argument("directory", metavar="FEEDSTOCK", type=click.Path(path_type=Path))
@click.argument("results", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@matrix_options
@reporting
def adopt(directory: Path, results: tuple[Path, ...], options: MatrixOptions) -> Report:
    """Audit and record packages that the plain builder made."""
    from forgeline.ci import adoption, runners

    adopted = adoption.adopt(runners.load_for_runner(directory, options), results)
    packages = [display_path(package) for package in adopted.packages]
    return Report(
        title="forgeline ci adopt",
        data={"packages": packages},
        sections=[Paragraph(text="\n".join(packages))] if packages else [],
        findings=adopted.findings,
        summary=f"Wrote {plural(len(packages), 'build record')}",
    )


@command.command()
@click.argument("results", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@output_dir_option
@click.option(
    "--only", multiple=True, metavar="ID", help="Merge and expect only this variant, or this recipe."
)
@reporting
def merge(results: tuple[Path, ...], output_dir: Path, only: tuple[str, ...]) -> Report:
    """Merge the jobs' results into one channel, if none is missing."""
    from forgeline import ci

    merged = ci.merge(results, output_dir, only=only)
    packages = [display_path(package) for package in merged.packages]
    done = f"{plural(len(packages), 'package')} of {plural(len(merged.variants), 'variant')}"
    return Report(
        title="forgeline ci merge",
        data={"variants": merged.variants, "packages": packages},
        sections=[Paragraph(text="\n".join(packages))] if packages else [],
        findings=merged.findings,
        summary=f"{done} in {display_path(output_dir)}" if packages else "Nothing was merged",
    )


@command.command()
@directory_argument
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the feedstock.",
)
@click.option("--in-place", is_flag=True, help="Update the conda-forge feedstock in DIR, where it is.")
@click.option("--url", help="The release archive that replaces the recipe's source folder.")
@click.option("--sha256", metavar="HEX", help="The archive's checksum.  [default: download it to find out]")
@builder_option
@click.option("--force", is_flag=True, help="Replace the feedstock's files in a folder that is not empty.")
@reporting
def rerender(
    directory: Path,
    output: Path | None,
    in_place: bool,
    url: str | None,
    sha256: str | None,
    builder: BuilderName | None,
    force: bool,
) -> Report:
    """Make or update a conda-forge feedstock with conda-smithy."""
    from forgeline import ci

    if sha256 and not url:
        raise click.UsageError("--sha256 is the checksum of --url, which is missing")
    if in_place == bool(output) or (in_place and (url or force)):
        raise click.UsageError("Give either --in-place alone, or -o with the folder for a new feedstock.")
    if output:
        archive = ci.Archive.at(url, sha256) if url else None
        done = ci.rerender(directory, output, archive=archive, builder=builder, force=force)
        outcome = f"Wrote {display_path(output)}"
    else:
        done = ci.rerender_in_place(directory, builder=builder)
        outcome = f"Changed {plural(len(done.changed), 'file')}"
    return Report(
        title="forgeline ci rerender",
        data={
            "feedstock": display_path(output or directory),
            "changed": list(map(display_path, done.changed)),
            "configurations": done.configurations,
            "variants": done.variants,
        },
        sections=[Table(columns=["Configuration"], rows=[[name] for name in done.configurations])],
        findings=done.findings,
        summary=f"{outcome}, with {plural(len(done.configurations), 'configuration')}",
    )
