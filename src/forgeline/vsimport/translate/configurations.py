"""Choose a Visual Studio configuration for each build mode, and find the projects that it builds."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from pathlib import Path, PureWindowsPath

from forgeline.errors import InputError
from forgeline.scaffold.libraries import Library
from forgeline.util.files import display_path
from forgeline.vsimport import external_libraries
from forgeline.vsimport.cmake_model import BuildMode, BuildType
from forgeline.vsimport.msbuild import FileLine, VsConfiguration, VsItem, VsProject, VsWorkspace, paths
from forgeline.vsimport.msbuild.command_lines import compiled_items
from forgeline.vsimport.msbuild.solution import PROJECT_SUFFIXES
from forgeline.vsimport.outcomes import OutcomeLog, TrackedSetting

_CPU_NAME = re.compile(r"cpu|no[ _-]?(gpu|cuda)", re.IGNORECASE)
_TYPE_WORDS = re.compile(r"release|debug|no[ _-]?opt|cpu[ _-]?(only)?|no[ _-]?(gpu|cuda)|gpu|cuda|[ _-]|\|.*")


@dataclass(frozen=True, eq=False)
class ProjectBuild:
    """One project in one of its configurations."""

    project: VsProject
    configuration: VsConfiguration

    @cached_property
    def output_stem(self) -> str:
        written = self.configuration.linker["OutputFile"].text
        return (
            PureWindowsPath(written).stem
            or self.configuration.properties["TargetName"].text
            or self.project.name
        )

    @cached_property
    def library_stems(self) -> set[str]:
        """The names, in lower case, by which other projects may link it."""
        if not self.configuration.kind.lower().endswith("library"):
            return set()
        names = (self.output_stem, self.configuration.properties["TargetName"].text)
        return {library_stem(self.configuration.linker["ImportLibrary"].text), *map(str.lower, names)} - {""}


@dataclass(frozen=True, kw_only=True)
class CandidateConfiguration:
    """A configuration of the solution or single project, with all the projects that it builds."""

    name: str
    location: FileLine
    builds: list[ProjectBuild]


def library_stem(file: str) -> str:
    return re.split(r"[\\/>]", file.replace('"', ""))[-1].lower().removesuffix(".lib").removesuffix(".obj")


def _declared_configurations(workspace: VsWorkspace) -> dict[str, FileLine]:
    if workspace.is_solution and workspace.solution and workspace.solution.configurations:
        return dict(workspace.solution.configurations)
    return {
        name: own.location
        for project in workspace.requested_projects
        for name, own in project.configurations.items()
    }


def _resolve_candidate(workspace: VsWorkspace, name: str, location: FileLine) -> CandidateConfiguration:
    """Collect the requested projects and those that they reference or link."""
    in_solution = name if workspace.is_solution else _solution_configuration(workspace, name)
    builds: dict[Path, ProjectBuild] = {}
    pending = [project.path for project in workspace.requested_projects]
    for path in pending:
        if path in builds:
            continue
        own = name if path == workspace.path else _project_configuration(workspace, path, in_solution)
        if build := _find_build(workspace, path, own):
            builds[path] = build
            pending += [
                *_referenced_projects(workspace, build),
                *_linked_siblings(workspace, build, in_solution),
            ]
    return CandidateConfiguration(name=name, location=location, builds=list(builds.values()))


def referenced_project(item: VsItem) -> Path | None:
    is_cpp = item.path and item.path.suffix.lower() in PROJECT_SUFFIXES and paths.is_file(item.path)
    return item.path if is_cpp else None


def _solution_configuration(workspace: VsWorkspace, name: str) -> str:
    builds = workspace.members[workspace.path].builds if workspace.members else {}
    builders = [key for key, own in builds.items() if own == name]
    return name if name in builders or not builders else builders[0]


def _project_configuration(workspace: VsWorkspace, path: Path, in_solution: str) -> str | None:
    members = workspace.members
    is_mapped = path in members and any(in_solution in member.builds for member in members.values())
    return members[path].builds.get(in_solution) if is_mapped else in_solution


def _find_build(workspace: VsWorkspace, path: Path, name: str | None) -> ProjectBuild | None:
    if name is None:
        return None
    project = workspace.project(path)
    found = next((own for key, own in project.configurations.items() if key.lower() == name.lower()), None)
    return ProjectBuild(project, found) if found else None


def _referenced_projects(workspace: VsWorkspace, build: ProjectBuild) -> Iterator[Path]:
    yield from filter(None, map(referenced_project, build.configuration.built_items("ProjectReference")))
    members = workspace.members
    for path in members[build.project.path].dependencies if build.project.path in members else ():
        if members[path].is_cpp and paths.is_file(path):
            yield path


def _linked_siblings(workspace: VsWorkspace, build: ProjectBuild, in_solution: str) -> Iterator[Path]:
    """Find the solution's projects that `build` links by file name alone, which takes evaluating them."""
    stems = {library_stem(entry) for entry in build.configuration.linker["AdditionalDependencies"].entries}
    wanted = {
        stem
        for stem in stems
        if not external_libraries.is_system_library(stem) and not stem.startswith("cud")
    }
    if workspace.is_solution or not wanted:
        return
    for member in (member for member in workspace.members.values() if member.is_cpp):
        with suppress(InputError):  # Not a requested project; its library is reported as unknown.
            sibling = _find_build(workspace, member.path, member.builds.get(in_solution))
            if sibling and sibling.library_stems & wanted:
                yield member.path


class _CudaEvidence(IntEnum):
    """The signs that a configuration is a CUDA build, weakest first."""

    NONE = 0
    IMPORTS_PROPS = 1
    NAMES_LIBRARY = 2
    RUNS_NVCC = 3


def choose_configurations(
    workspace: VsWorkspace, log: OutcomeLog, *, preferred: Sequence[str], cuda: bool
) -> dict[BuildMode, CandidateConfiguration]:
    """Choose each build mode's configuration. `preferred` breaks ties; `cuda` allows CUDA builds."""
    candidates = _usable_candidates(workspace, log, preferred)
    evidence = {found.name: _cuda_evidence(found) for found in candidates}
    # CPU configurations often import CUDA's props too, so that counts only without stronger evidence.
    is_clear = any(level >= _CudaEvidence.NAMES_LIBRARY for level in evidence.values())
    enough = _CudaEvidence.NAMES_LIBRARY if is_clear else _CudaEvidence.IMPORTS_PROPS
    chosen: dict[BuildMode, CandidateConfiguration] = {}
    for found in sorted(candidates, key=lambda found: _rank(found, preferred)):
        mode = BuildMode(cuda=evidence[found.name] >= enough, build_type=_build_type(found))
        if mode.cuda and not cuda:
            _track_candidate(found, log).mark_dropped("CUDA builds were not asked for")
        elif mode in chosen:
            winner, own = chosen[mode].name, found.name.partition("|")[0]
            _track_candidate(found, log).mark_dropped(
                f"{winner} is the same kind of build; --configuration {own} takes this one"
            )
        else:
            chosen[mode] = found
    if not chosen:
        raise _nothing_to_build_error(workspace, log, has_cuda_builds=bool(candidates))
    return _fill_missing_modes(chosen, log)


def _nothing_to_build_error(workspace: VsWorkspace, log: OutcomeLog, *, has_cuda_builds: bool) -> InputError:
    if has_cuda_builds:
        message, fix = "has no configuration without CUDA", "Leave out --cuda none and --without cuda."
    else:
        reasons = "; ".join(dict.fromkeys(f"{entry.value}: {entry.detail}" for entry in log.entries))
        message = f"has no configuration that builds anything for Linux ({reasons})"
        fix = "Add a desktop configuration that builds a C++ project, or import a single project."
    return InputError(message, fix=fix, file=display_path(workspace.path))


def _fill_missing_modes(
    chosen: dict[BuildMode, CandidateConfiguration], log: OutcomeLog
) -> dict[BuildMode, CandidateConfiguration]:
    """Give every variant every build type, using its Release configuration for one that it lacks."""
    packaged = {mode.cuda: found for mode, found in chosen.items() if mode.build_type == "Release"}
    packaged = packaged or {mode.cuda: found for mode, found in chosen.items()}
    for mode, found in chosen.items():
        if mode.cuda in packaged:
            use = "packaged" if packaged[mode.cuda] is found else f"with -DCMAKE_BUILD_TYPE={mode.build_type}"
            _track_candidate(found, log).mark_translated(f"the {'CUDA' if mode.cuda else 'CPU'} build, {use}")
        else:
            _track_candidate(found, log).mark_dropped("it has no Release counterpart to package")
    types: list[BuildType] = ["Release", *sorted({mode.build_type for mode in chosen} - {"Release"})]
    modes = (BuildMode(cuda=cuda, build_type=build_type) for build_type in types for cuda in sorted(packaged))
    return {mode: chosen.get(mode, packaged[mode.cuda]) for mode in modes}


def _usable_candidates(
    workspace: VsWorkspace, log: OutcomeLog, preferred: Sequence[str]
) -> list[CandidateConfiguration]:
    declared = _declared_configurations(workspace)
    names = {name.partition("|")[0] for name in declared}
    for name in preferred:
        if name.partition("|")[0].lower() not in map(str.lower, names):
            fix = f"Choose from {', '.join(sorted(names))}."
            raise InputError(f"has no configuration {name}", fix=fix, file=display_path(workspace.path))
    platforms = [name.partition("|")[2].lower() for name in declared]
    platform = next((name for name in ("x64", "win32", "x86") if name in platforms), platforms[0])
    usable = []
    for name, location in declared.items():
        setting = log.track_at(location, "ProjectConfiguration", name)
        if name.partition("|")[2].lower() != platform:
            setting.mark_dropped(f"the {platform} configurations are imported")
            continue
        found = _resolve_candidate(workspace, name, location)
        reasons = {build: _reason_to_skip(build) for build in found.builds}
        for build, reason in reasons.items():
            if reason:
                log.track_at(
                    build.configuration.location, "ProjectConfiguration", build.configuration.name
                ).mark_dropped(reason)
        if builds := [build for build, reason in reasons.items() if not reason]:
            usable.append(replace(found, builds=builds))
        else:
            setting.mark_dropped(next(filter(None, reasons.values()), "it builds no project"))
    return usable


def _reason_to_skip(build: ProjectBuild) -> str | None:
    configuration = build.configuration
    if configuration.properties.is_true("AppContainerApplication") or "uwp" in configuration.name.lower():
        return "Windows only: it builds a Store (UWP) app"
    cuda_settings = [item.metadata for item in compiled_items(configuration)]
    if any(own.is_true("Emulation") or "-deviceemu" in own["Command"].text for own in cuda_settings):
        return "nvcc no longer has device emulation"
    if any(r.kind == "inactive" and r.name.lower() == "target build" for r in configuration.notes):
        return "the project switches its own Build target off"
    return None


def _cuda_evidence(found: CandidateConfiguration) -> _CudaEvidence:
    """Rate the evidence for CUDA. A name such as Release_CpuOnly overrides all but running nvcc."""
    level = max(_cuda_evidence_of(build.configuration) for build in found.builds)
    return _CudaEvidence.NONE if level < _CudaEvidence.RUNS_NVCC and _CPU_NAME.search(found.name) else level


def _cuda_evidence_of(configuration: VsConfiguration) -> _CudaEvidence:
    if any(not item.is_a("ClCompile") for item in compiled_items(configuration)):
        return _CudaEvidence.RUNS_NVCC
    level = _CudaEvidence.NONE
    for value, recognize in (
        (configuration.linker["AdditionalDependencies"], external_libraries.by_file),
        (configuration.tool("ClCompile")["AdditionalIncludeDirectories"], _by_external_folder),
    ):
        for entry in value.entries:
            if (library := recognize(entry)) and library.axis == "cuda":
                is_written = value.origin(entry).location is not None
                level = max(level, _CudaEvidence.NAMES_LIBRARY if is_written else _CudaEvidence.IMPORTS_PROPS)
    return level


def _by_external_folder(text: str) -> Library | None:
    return external_libraries.by_folder(text) if re.match(r'"?(<|[A-Za-z]:)', text) else None


def _build_type(found: CandidateConfiguration) -> BuildType:
    name = found.name.lower()
    is_debug = all(build.configuration.properties.is_true("UseDebugLibraries") for build in found.builds)
    if "debug" in name or (is_debug and "release" not in name):
        return "Debug"
    return "ReleaseNoOpt" if re.search(r"no[ _-]?opt", name) else "Release"


def _rank(found: CandidateConfiguration, preferred: Sequence[str]) -> tuple[bool, bool, int, int]:
    """Sort key: requested names, then related ones (DebugLIB for ReleaseLIB), DLLs, short names."""
    name, asked = found.name.lower().partition("|")[0], [name.lower().partition("|")[0] for name in preferred]
    static = sum(build.configuration.kind.lower() == "staticlibrary" for build in found.builds)
    is_related = _TYPE_WORDS.sub("", name) in (_TYPE_WORDS.sub("", other) for other in asked or [""])
    return name not in asked, not is_related, static, len(name)


def _track_candidate(found: CandidateConfiguration, log: OutcomeLog) -> TrackedSetting:
    return log.track_at(found.location, "ProjectConfiguration", found.name)
