"""The `forgeline init` command."""

from __future__ import annotations

import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from forgeline.cli._options import directory_argument
from forgeline.cli._output import reporting
from forgeline.cli._scaffolding import blas_option, builder_option, cuda_option, force_option
from forgeline.findings import merge_findings
from forgeline.report import Paragraph, Report, Table
from forgeline.util.files import display_path

if TYPE_CHECKING:
    from forgeline.scaffold import FeedstockSpec, RecipeFormat


def _parse_definitions(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    definitions = {}
    for value in values:
        if not (match := re.fullmatch(r"([\w.+/-]+)(?::[A-Z]+)?=(.*)", value, re.DOTALL)):
            raise click.BadParameter(f"{value!r} is not NAME=VALUE")
        definitions[match[1]] = match[2]
    return definitions


@click.command("init")
@directory_argument
@cuda_option
@blas_option
@click.option(
    "-D",
    "definitions",
    multiple=True,
    callback=_parse_definitions,
    metavar="NAME=VALUE",
    help="Set a CMake variable in every variant. May be repeated.",
)
@builder_option
@force_option
@reporting
def command(
    directory: Path,
    cuda: list[str],
    blas: list[str],
    definitions: dict[str, str],
    recipe_format: RecipeFormat,
    force: bool,
) -> Report:
    """Write a feedstock for an existing CMake project."""
    from forgeline.ci import WORKFLOW_PATH, install_findings, placement_findings, workflow
    from forgeline.scaffold import init_feedstock

    result = init_feedstock(
        directory,
        recipe_format=recipe_format,
        cuda=cuda,
        blas=blas,
        definitions=definitions,
        extra_files={WORKFLOW_PATH: workflow()},
        force=force,
    )
    project, written = result.project, [display_path(path) for path in result.files]
    findings = list(result.findings)
    if (path := directory / WORKFLOW_PATH) in result.files:
        findings += [*placement_findings(path, directory), *install_findings(path, directory)]
    where = "" if directory == Path() else f" {shlex.quote(str(directory))}"
    return Report(
        title="forgeline init",
        data={
            "name": project.name,
            "version": project.version,
            "files": written,
            "libraries": _packages_by_library(project),
        },
        sections=[_project_table(project), Paragraph(title="Wrote", text="\n".join(written))],
        findings=merge_findings(findings),
        summary=f"Next: forgeline check{where}, then forgeline build{where}",
    )


def _packages_by_library(project: FeedstockSpec) -> dict[str, list[str]]:
    used = (library for part in project.parts for library in part.libraries)
    return {
        library.name: sorted({spec.split()[0] for spec in library.build + library.host}) for library in used
    }


def _project_table(project: FeedstockSpec) -> Table:
    from forgeline.scaffold.axes import Axes
    from forgeline.scaffold.project import CPU

    axes = Axes.of(project)
    rows = [
        ("Languages", ", ".join(project.languages)),
        ("CUDA", ", ".join(axes.cuda).replace(CPU, "none")),
        ("BLAS", ", ".join(reversed(axes.blas))),
        ("MPI", ", ".join(axes.mpi)),
        *(
            (f"Library {name}", ", ".join(packages))
            for name, packages in _packages_by_library(project).items()
        ),
    ]
    for part in project.parts:
        settings = " ".join(f"{name}={value}" for name, value in part.definitions.items())
        rows.append((f"Settings, {part.when}", settings))
    return Table(columns=(project.name, project.version), rows=[row for row in rows if row[1]])
