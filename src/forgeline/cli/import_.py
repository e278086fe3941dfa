"""The `forgeline import` command."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from forgeline.cli._output import reporting
from forgeline.cli._scaffolding import (
    blas_option,
    builder_option,
    cuda_option,
    force_option,
    list_option,
    platform_option,
)
from forgeline.report import Paragraph, Report, Table
from forgeline.util.files import display_path

if TYPE_CHECKING:
    from forgeline.scaffold.project import RecipeFormat
    from forgeline.vsimport import ImportResult, ProjectSummary


def _parse_properties(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    properties = {}
    for value in values:
        if not (match := re.fullmatch(r":?([A-Za-z_][\w-]*)=(.*)", value, re.DOTALL)):
            raise click.BadParameter(f"{value!r} is not NAME=VALUE")
        if match[1].lower() == "platform" and match[2].lower() != "x64":
            raise click.BadParameter("leave Platform out: x64 is imported, or Win32 if there is no x64")
        properties[match[1]] = match[2]
    return properties


@click.command("import")
@click.argument("project", type=click.Path(path_type=Path))
@click.option(
    "-o", "--output-dir", type=click.Path(file_okay=False, path_type=Path), help="The folder to write to."
)
@click.option("--inspect", is_flag=True, help="Print the evaluated projects and write nothing.")
@click.option(
    "-p",
    "--property",
    "properties",
    multiple=True,
    callback=_parse_properties,
    metavar="NAME=VALUE",
    help="Set an MSBuild property.",
)
@list_option(
    "--with", "with_libraries", metavar="LIBRARY", help="Link a library even if no project names it."
)
@list_option("--without", "without_libraries", metavar="LIBRARY", help="Treat a library as not installed.")
@click.option(
    "--configuration",
    "configurations",
    multiple=True,
    metavar="NAME",
    help="Prefer this configuration when several have the same variant and build type.",
)
@cuda_option
@blas_option
@platform_option
@click.option("--name", default="", help="The package's name.  [default: the solution's or project's]")
@click.option(
    "--package-version",
    "version",
    default="",
    help="The package's version.  [default: the project's, or 0.1.0]",
)
@builder_option
@force_option
@reporting
def command(
    project: Path,
    output_dir: Path | None,
    inspect: bool,
    recipe_format: RecipeFormat,
    force: bool,
    **options: Any,
) -> Report:
    """Write CMake and a feedstock from a Visual Studio project.

    PROJECT is a .sln, a .vcxproj or a .vcproj file.
    """
    from forgeline.vsimport import ImportOptions, import_project, inspect_project

    if inspect:
        return _inspection_report(inspect_project(project, ImportOptions(**options)))
    if output_dir is None:
        raise click.UsageError("Say where to write with -o DIR, or pass --inspect.")
    imported = import_project(
        project,
        output_dir,
        ImportOptions(**options),
        recipe_format=recipe_format,
        force=force,
    )
    return _import_report(imported, output_dir)


def _inspection_report(projects: list[ProjectSummary]) -> Report:
    sections = [
        Paragraph(
            title=f"{project.name}, {name}: {summary.kind}",
            text="\n".join(
                f"{key if index == 0 else '':18}{value}"
                for key, values in asdict(summary).items()
                if key != "kind"
                for index, value in enumerate(
                    display_path(Path(v)) if v.startswith("/") else v for v in values
                )
            ),
        )
        for project in projects
        for name, summary in project.configurations.items()
    ]
    return Report(title="forgeline import", data={"projects": list(map(asdict, projects))}, sections=sections)


def _import_report(imported: ImportResult, output_dir: Path) -> Report:
    from forgeline.scaffold.axes import Axes
    from forgeline.vsimport import REPORT_FILE

    feedstock, axes = imported.feedstock, Axes.of(imported.feedstock)
    libraries = sorted({library.name for part in feedstock.parts for library in part.libraries})
    outcomes = Counter[str](entry.outcome for entry in imported.settings)
    written = [display_path(path) for path in imported.files]
    rows = [
        ("Projects", ", ".join(project.name for project in imported.projects)),
        ("CUDA", ", ".join(axes.cuda)),
        ("BLAS", ", ".join(reversed(axes.blas))),
        ("MPI", ", ".join(axes.mpi)),
        ("Libraries", ", ".join(libraries)),
        (
            "Settings",
            "{translated} translated, {dropped} dropped, {needs-person} for a person".format_map(outcomes),
        ),
    ]
    settings = [
        {
            "file": display_path(entry.location.file),
            "line": entry.location.line,
            **{key: getattr(entry, key) for key in ("setting", "value", "outcome", "detail")},
        }
        for entry in imported.settings
    ]
    return Report(
        title="forgeline import",
        data={
            "name": feedstock.name,
            "version": feedstock.version,
            "projects": list(map(asdict, imported.projects)),
            "libraries": libraries,
            "files": written,
            "settings": settings,
        },
        sections=[
            Table(columns=(feedstock.name, feedstock.version), rows=[row for row in rows if row[1]]),
            Paragraph(title="Wrote", text="\n".join(written)),
        ],
        findings=imported.findings,
        findings_first=True,
        summary=f"Next: read {output_dir / REPORT_FILE}, then forgeline build {shlex.quote(str(output_dir))}",
    )
