"""The two jobs: evaluating a Visual Studio project, and giving it CMake and a feedstock."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline.cuda import find_toolkit
from forgeline.errors import InputError
from forgeline.findings import Finding, merged
from forgeline.rules.import_ import MISSING_SOURCE
from forgeline.scaffold.axes import cuda_axis
from forgeline.scaffold.feedstock import RecipeFormat, feedstock_files
from forgeline.scaffold.project import CPU, DEFAULT_CUDA, Project, package_name
from forgeline.scaffold.writing import write_files
from forgeline.util.files import shown
from forgeline.vsimport import external_libraries
from forgeline.vsimport.cmake_model import Plan, Slot
from forgeline.vsimport.import_options import Choices
from forgeline.vsimport.msbuild import Environment, Workspace
from forgeline.vsimport.outcomes import Entry, Ledger
from forgeline.vsimport.project_summary import ProjectSummary, summarise
from forgeline.vsimport.translate import configurations
from forgeline.vsimport.translate.configurations import Candidate
from forgeline.vsimport.translate.remaining_settings import account_for_the_rest
from forgeline.vsimport.translate.solution import Planner, target_names
from forgeline.vsimport.write import feedstock
from forgeline.vsimport.write.cmakelists import cmakelists, host_languages
from forgeline.vsimport.write.import_report import markdown
from forgeline.vsimport.write.source_tree import Layout

REPORT = "import-report.md"


@dataclass(frozen=True, kw_only=True)
class Imported:
    feedstock: Project
    projects: list[ProjectSummary]
    files: tuple[Path, ...]
    settings: list[Entry]

    @property
    def findings(self) -> tuple[Finding, ...]:
        found = filter(None, (entry.finding for entry in self.settings))
        return merged(replace(finding, file=shown(Path(finding.file or ""))) for finding in found)


def inspect_project(path: Path, choices: Choices) -> list[ProjectSummary]:
    """Evaluate a .vcxproj, a .vcproj or the projects of a .sln, in every configuration."""
    return [summarise(project) for project in _workspace(path, choices).named_projects]


def import_project(
    path: Path,
    output: Path,
    choices: Choices,
    *,
    recipe_format: RecipeFormat = "recipe.yaml",
    force: bool = False,
) -> Imported:
    """Write CMakeLists.txt, a feedstock and import-report.md. Without `force`, overwrite nothing."""
    workspace, ledger, folder = _workspace(path, choices), Ledger(), output.resolve()
    releases = [release for release in cuda_axis(choices.cuda) or DEFAULT_CUDA if release != CPU]
    chosen = configurations.choose(
        workspace, ledger, preferred=choices.preferred, cuda="cuda" not in choices.excluded
    )
    builds = [build for candidate in chosen.values() for build in candidate.builds]
    name = choices.name or package_name(path.stem if workspace.is_solution else builds[0].project.name)
    project = Project(
        name=name, version=choices.version or feedstock.version(builds, name) or Project.version
    )
    planner = Planner(
        workspace=workspace,
        ledger=ledger,
        package=name,
        toolkits=tuple(map(find_toolkit, releases)),
        added=external_libraries.named(choices.with_libraries),
        excluded=choices.excluded,
        names=target_names(build.project for build in builds),
    )
    plans = _plans(planner, chosen)
    account_for_the_rest(workspace, builds, ledger)
    entries = ledger.entries

    layout = Layout.of(plans.values(), workspace.path)
    project = replace(
        project,
        sources=feedstock.sources(layout, folder),
        languages=host_languages(plans),
        cuda=feedstock.cuda_axis(plans, releases),
        blas=choices.blas_vendors or feedstock.blas_axis(plans),
        parts=tuple(feedstock.parts(plans, layout, folder)),
    )
    project, license_copy = feedstock.with_license(project, layout)
    files = {
        "CMakeLists.txt": cmakelists(
            plans,
            layout,
            name=name,
            origin=path,
            output=folder,
            oldest=planner.toolkits[0],
            blas=project.blas[0],
        ),
        REPORT: markdown(entries, origin=path, root=layout.root),
        **feedstock_files(project, recipe_format),
        **license_copy,
    }
    projects = {build.project.path: build.project for build in builds}
    return Imported(
        feedstock=project,
        projects=list(map(summarise, projects.values())),
        files=write_files(output, files, force=force),
        settings=entries,
    )


def _workspace(path: Path, choices: Choices) -> Workspace:
    excluded = choices.excluded

    def is_installed(name: str) -> bool:
        library = external_libraries.by_location_property(name)
        return library is not None and excluded.isdisjoint({library.name, library.axis})

    environment = Environment(properties=choices.properties, is_installed=is_installed)
    return Workspace(path.parent.resolve() / path.name, environment)


def _plans(planner: Planner, chosen: Mapping[Slot, Candidate]) -> dict[Slot, Plan]:
    """A configuration that fills several slots is translated once, as the first of them."""
    made: dict[str, Plan] = {}
    for slot, candidate in chosen.items():
        if candidate.name not in made:
            made[candidate.name] = planner.plan(slot, candidate)
    if not any(plan.targets for plan in made.values()):
        raise _no_sources(planner)
    return {slot: made[candidate.name] for slot, candidate in chosen.items()}


def _no_sources(planner: Planner) -> InputError:
    missing = next((entry for entry in planner.ledger.entries if entry.rule is MISSING_SOURCE), None)
    if missing:
        where = f"{shown(missing.place.file)}:{missing.place.line}"
        fix = f"Put the sources where the projects look for them, such as {missing.value} at {where}."
    else:
        fix = "Name a program or a library that has C, C++ or CUDA files; --inspect lists them."
    return InputError(
        "has no source file that could be compiled", fix=fix, file=shown(planner.workspace.path)
    )
