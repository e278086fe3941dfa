"""The `forgeline init` command."""

from __future__ import annotations

import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from forgeline.cli._options import directory_argument
from forgeline.cli._output import reporting
from forgeline.cli._scaffolding import (
    blas_option,
    builder_option,
    cuda_option,
    force_option,
    list_option,
    platform_option,
)
from forgeline.findings import has_errors, merge_findings
from forgeline.platforms import DEFAULT_PLATFORM
from forgeline.report import Paragraph, Report, Table
from forgeline.util.files import display_path

if TYPE_CHECKING:
    from forgeline.scaffold.project import FeedstockSpec


def _parse_definitions(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    definitions = {}
    for value in values:
        if not (match := re.fullmatch(r"([\w.+/-]+)(?::[A-Z]+)?=(.*)", value, re.DOTALL)):
            raise click.BadParameter(f"{value!r} is not NAME=VALUE")
        definitions[match[1]] = match[2]
    return definitions


@click.command("init")
@directory_argument
@click.option("--name", default="", metavar="NAME", help="The package's name.  [default: the project's]")
@click.option("--version", default="", metavar="VERSION", help="Its version.  [default: the project's]")
@cuda_option
@click.option(
    "--cuda-archs",
    "architectures",
    default="",
    metavar="LIST",
    help="The GPU architectures, as for CMake or PyTorch.  [default: the project's, or all]",
)
@blas_option
@list_option("--python", metavar="X.Y,...", help="The Pythons, for an extension.  [default: 3.12,3.13]")
@platform_option
@click.option(
    "-D",
    "definitions",
    multiple=True,
    callback=_parse_definitions,
    metavar="NAME=VALUE",
    help="Set an option of the project in every variant. May be repeated.",
)
@click.option(
    "--project-tests", is_flag=True, help="Run the project's ctest or pytest suite as a package test."
)
@builder_option
@click.option("--no-configure", is_flag=True, help="Only read the build files; run nothing of the project.")
@click.option("--update", is_flag=True, help="Add to the feedstock, and take up the project's changes.")
@force_option
@reporting
def command(
    directory: Path, definitions: dict[str, str], no_configure: bool, update: bool, force: bool, **given: Any
) -> Report:
    """Write a feedstock for an existing project.

    It may be built with CMake, Meson, make or Autotools, or be a Python extension.
    """
    from forgeline.ci import WORKFLOW_PATH, install_findings, placement_findings, workflow
    from forgeline.scaffold.init import init_feedstock, update_feedstock
    from forgeline.scaffold.options import InitOptions
    from forgeline.util.git import default_branch

    source = click.get_current_context().get_parameter_source("recipe_format")
    if update and (force or source is click.core.ParameterSource.COMMANDLINE):
        raise click.UsageError(
            "--update keeps your edits and the builder, so it takes neither --force nor --builder"
        )
    given["architectures"] = definitions.pop("CMAKE_CUDA_ARCHITECTURES", "") or given["architectures"]
    given = {key: tuple(value) if isinstance(value, list) else value for key, value in given.items()}
    options = InitOptions(definitions=definitions, **given)
    if update:
        result = update_feedstock(directory, options, configure=not no_configure)
    else:
        platforms = (DEFAULT_PLATFORM, *options.platforms)
        extra = {WORKFLOW_PATH: workflow(branch=default_branch(directory), platforms=platforms)}
        result = init_feedstock(
            directory, options, extra_files=extra, configure=not no_configure, force=force
        )
    project, findings = result.detected.project, list(result.findings)
    written, removed = (list(map(display_path, paths)) for paths in (result.files, result.removed))
    if (path := directory / WORKFLOW_PATH) in result.files:
        findings += [*placement_findings(path, directory), *install_findings(path, directory)]
    where = "" if directory == Path() else f" {shlex.quote(str(directory))}"
    listed = (("Wrote", written), ("Removed", removed))
    return Report(
        title="forgeline init",
        data={
            "name": project.name,
            "version": project.version,
            "build_system": result.detected.build_system,
            "configured": result.detected.is_configured,
            "files": written,
            "removed": removed,
            "libraries": _packages_by_library(project),
        },
        sections=[
            _project_table(project, result.detected.build_system),
            *(Paragraph(title=title, text="\n".join(paths)) for title, paths in listed if paths),
        ],
        findings=merge_findings(findings),
        summary=(
            f"Next: forgeline check{where}, then forgeline build{where}"
            if written or removed
            else "Nothing was written"
            if has_errors(findings)
            else "The feedstock is up to date"
        ),
    )


def _packages_by_library(project: FeedstockSpec) -> dict[str, list[str]]:
    used = (library for part in project.parts for library in part.libraries)
    return {
        library.name: sorted(
            {spec.split()[0] for spec in library.build + library.host + library.headers_from}
        )
        for library in used
    }


def _project_table(project: FeedstockSpec, build_system: str) -> Table:
    from forgeline.scaffold.axes import Axes
    from forgeline.scaffold.project import CPU

    axes = Axes.of(project)
    is_abi3 = project.python_package is not None and project.python_package.abi3
    packages = sorted({name for names in _packages_by_library(project).values() for name in names})
    rows = [
        ("Built with", build_system),
        ("Languages", ", ".join(project.languages)),
        ("CUDA", ", ".join(axes.cuda).replace(CPU, "none")),
        ("BLAS", ", ".join(reversed(axes.blas))),
        ("MPI", ", ".join(axes.mpi)),
        ("Python", ", ".join(axes.python) + " and newer, in one build" * is_abi3),
        ("Requires", ", ".join(packages)),
    ]
    for part in project.parts:
        chosen = ((name, value) for name, value in part.definitions.items() if isinstance(value, str))
        rows.append((f"Settings, {part.when}", " ".join(f"{name}={value}" for name, value in chosen)))
    return Table(columns=(project.name, project.version), rows=[row for row in rows if row[1]])
