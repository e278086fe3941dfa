"""Run an import from start to finish, or only evaluate the projects for `--inspect`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline.cuda import find_toolkit
from forgeline.errors import InputError
from forgeline.findings import Finding, merge_findings
from forgeline.rules.import_ import MISSING_SOURCE
from forgeline.scaffold.axes import cuda_axis
from forgeline.scaffold.feedstock import feedstock_files
from forgeline.scaffold.output_files import write_files
from forgeline.scaffold.project import CPU, DEFAULT_CUDA, FeedstockSpec, RecipeFormat, to_package_name
from forgeline.util.files import display_path
from forgeline.vsimport import external_libraries
from forgeline.vsimport.cmake_model import BuildMode, CMakePlan
from forgeline.vsimport.import_options import ImportOptions
from forgeline.vsimport.msbuild import MSBuildEnvironment, VsWorkspace
from forgeline.vsimport.outcomes import OutcomeLog, SettingRecord
from forgeline.vsimport.project_summary import ProjectSummary, summarize_project
from forgeline.vsimport.translate import configurations
from forgeline.vsimport.translate.configurations import CandidateConfiguration
from forgeline.vsimport.translate.remaining_settings import record_remaining_settings
from forgeline.vsimport.translate.solution import SolutionTranslator, target_names
from forgeline.vsimport.write import feedstock
from forgeline.vsimport.write.cmakelists import host_languages, render_cmakelists
from forgeline.vsimport.write.import_report import render_report
from forgeline.vsimport.write.source_tree import SourceTree

REPORT_FILE = "import-report.md"


@dataclass(frozen=True, kw_only=True)
class ImportResult:
    """The feedstock and files that an import wrote, and the outcome of every setting."""

    feedstock: FeedstockSpec
    projects: list[ProjectSummary]
    files: tuple[Path, ...]
    settings: list[SettingRecord]

    @property
    def findings(self) -> tuple[Finding, ...]:
        found = filter(None, (entry.finding for entry in self.settings))
        return merge_findings(
            replace(finding, file=display_path(Path(finding.file or ""))) for finding in found
        )


def inspect_project(path: Path, options: ImportOptions) -> list[ProjectSummary]:
    """Evaluate a .vcxproj, a .vcproj or the projects of a .sln, in every configuration."""
    return [summarize_project(project) for project in _open_workspace(path, options).requested_projects]


def import_project(
    path: Path,
    output: Path,
    options: ImportOptions,
    *,
    recipe_format: RecipeFormat = "recipe.yaml",
    force: bool = False,
) -> ImportResult:
    """Write CMakeLists.txt, a feedstock and import-report.md. Without `force`, overwrite nothing."""
    workspace, log, folder = _open_workspace(path, options), OutcomeLog(), output.resolve()
    releases = [release for release in cuda_axis(options.cuda) or DEFAULT_CUDA if release != CPU]
    chosen = configurations.choose_configurations(
        workspace, log, preferred=options.preferred, cuda="cuda" not in options.excluded
    )
    builds = [build for candidate in chosen.values() for build in candidate.builds]
    name = options.name or to_package_name(path.stem if workspace.is_solution else builds[0].project.name)
    project = FeedstockSpec(
        name=name, version=options.version or feedstock.find_version(builds, name) or FeedstockSpec.version
    )
    translator = SolutionTranslator(
        workspace=workspace,
        log=log,
        package=name,
        toolkits=tuple(map(find_toolkit, releases)),
        added=external_libraries.by_names(options.with_libraries),
        excluded=options.excluded,
        names=target_names(build.project for build in builds),
    )
    plans = _translate_modes(translator, chosen)
    record_remaining_settings(workspace, builds, log)
    entries = log.entries

    tree = SourceTree.from_plans(plans.values(), workspace.path)
    project = replace(
        project,
        sources=feedstock.recipe_sources(tree, folder),
        platforms=tuple(dict.fromkeys([*project.platforms, *options.platforms])),
        languages=host_languages(plans),
        cuda=feedstock.cuda_axis(plans, releases),
        blas=options.blas_vendors or feedstock.blas_axis(plans),
        parts=tuple(feedstock.recipe_parts(plans, tree, folder)),
    )
    project, license_copy = feedstock.add_license(feedstock.add_library_settings(project), tree)
    files = {
        "CMakeLists.txt": render_cmakelists(
            plans,
            tree,
            name=name,
            origin=path,
            output=folder,
            oldest=translator.toolkits[0],
            blas=project.blas[0],
        ),
        REPORT_FILE: render_report(entries, origin=path, root=tree.root),
        **feedstock_files(project, recipe_format),
        **license_copy,
    }
    projects = {build.project.path: build.project for build in builds}
    return ImportResult(
        feedstock=project,
        projects=list(map(summarize_project, projects.values())),
        files=write_files(output, files, force=force),
        settings=entries,
    )


def _open_workspace(path: Path, options: ImportOptions) -> VsWorkspace:
    excluded = options.excluded

    def is_installed(name: str) -> bool:
        library = external_libraries.by_location_property(name)
        return library is not None and excluded.isdisjoint({library.name, library.axis})

    environment = MSBuildEnvironment(properties=options.properties, is_installed=is_installed)
    return VsWorkspace(path.parent.resolve() / path.name, environment)


def _translate_modes(
    translator: SolutionTranslator, chosen: Mapping[BuildMode, CandidateConfiguration]
) -> dict[BuildMode, CMakePlan]:
    """Translate each chosen configuration once, under the first build mode that uses it."""
    by_name: dict[str, CMakePlan] = {}
    for mode, candidate in chosen.items():
        if candidate.name not in by_name:
            by_name[candidate.name] = translator.translate(mode, candidate)
    if not any(plan.targets for plan in by_name.values()):
        raise _no_sources_error(translator)
    return {mode: by_name[candidate.name] for mode, candidate in chosen.items()}


def _no_sources_error(translator: SolutionTranslator) -> InputError:
    missing = next((entry for entry in translator.log.entries if entry.rule is MISSING_SOURCE), None)
    if missing:
        where = f"{display_path(missing.location.file)}:{missing.location.line}"
        fix = f"Put the sources where the projects look for them, such as {missing.value} at {where}."
    else:
        fix = "Name a program or a library that has C, C++ or CUDA files; --inspect lists them."
    return InputError(
        "has no source file that could be compiled", fix=fix, file=display_path(translator.workspace.path)
    )
