"""From Visual Studio's configurations to CPU and CUDA variants and CMake's build types."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from pathlib import Path, PureWindowsPath

from forgeline.errors import InputError
from forgeline.scaffold.libraries import Library
from forgeline.util.files import shown
from forgeline.vsimport import external_libraries
from forgeline.vsimport.cmake_model import BuildType, Slot
from forgeline.vsimport.msbuild import Configuration, Item, Place, Project, Workspace, paths
from forgeline.vsimport.msbuild.command_lines import compiled
from forgeline.vsimport.msbuild.solution import PROJECT_SUFFIXES
from forgeline.vsimport.outcomes import Ledger, Subject

_CPU_NAME = re.compile(r"cpu|no[ _-]?(gpu|cuda)", re.IGNORECASE)
_TYPE_WORDS = re.compile(r"release|debug|no[ _-]?opt|cpu[ _-]?(only)?|no[ _-]?(gpu|cuda)|gpu|cuda|[ _-]|\|.*")


@dataclass(frozen=True, eq=False)
class Build:
    project: Project
    configuration: Configuration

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
class Candidate:
    """A configuration of the solution, or of the one project, with everything that it builds."""

    name: str
    place: Place
    builds: list[Build]


def library_stem(file: str) -> str:
    return re.split(r"[\\/>]", file.replace('"', ""))[-1].lower().removesuffix(".lib").removesuffix(".obj")


def configurations_of(workspace: Workspace) -> dict[str, Place]:
    if workspace.is_solution and workspace.solution and workspace.solution.configurations:
        return dict(workspace.solution.configurations)
    return {
        name: own.place
        for project in workspace.named_projects
        for name, own in project.configurations.items()
    }


def candidate(workspace: Workspace, name: str, place: Place) -> Candidate:
    """The named projects, and those that they refer to or link."""
    in_solution = name if workspace.is_solution else _solution_configuration(workspace, name)
    builds: dict[Path, Build] = {}
    pending = [project.path for project in workspace.named_projects]
    for path in pending:
        if path in builds:
            continue
        own = name if path == workspace.path else _own_configuration(workspace, path, in_solution)
        if build := _build(workspace, path, own):
            builds[path] = build
            pending += [*_referred_to(workspace, build), *_linked_siblings(workspace, build, in_solution)]
    return Candidate(name=name, place=place, builds=list(builds.values()))


def referenced_project(item: Item) -> Path | None:
    is_cpp = item.path and item.path.suffix.lower() in PROJECT_SUFFIXES and paths.is_file(item.path)
    return item.path if is_cpp else None


def _solution_configuration(workspace: Workspace, name: str) -> str:
    builds = workspace.members[workspace.path].builds if workspace.members else {}
    builders = [key for key, own in builds.items() if own == name]
    return name if name in builders or not builders else builders[0]


def _own_configuration(workspace: Workspace, path: Path, in_solution: str) -> str | None:
    members = workspace.members
    is_mapped = path in members and any(in_solution in member.builds for member in members.values())
    return members[path].builds.get(in_solution) if is_mapped else in_solution


def _build(workspace: Workspace, path: Path, name: str | None) -> Build | None:
    if name is None:
        return None
    project = workspace.project(path)
    found = next((own for key, own in project.configurations.items() if key.lower() == name.lower()), None)
    return Build(project, found) if found else None


def _referred_to(workspace: Workspace, build: Build) -> Iterator[Path]:
    yield from filter(None, map(referenced_project, build.configuration.built("ProjectReference")))
    members = workspace.members
    for path in members[build.project.path].dependencies if build.project.path in members else ():
        if members[path].is_cpp and paths.is_file(path):
            yield path


def _linked_siblings(workspace: Workspace, build: Build, in_solution: str) -> Iterator[Path]:
    """A project may link a sibling by its file's name alone, so only evaluating the siblings tells."""
    stems = {library_stem(entry) for entry in build.configuration.linker["AdditionalDependencies"].entries}
    wanted = {
        stem
        for stem in stems
        if not external_libraries.is_system_library(stem) and not stem.startswith("cud")
    }
    if workspace.is_solution or not wanted:
        return
    for member in (member for member in workspace.members.values() if member.is_cpp):
        with suppress(InputError):  # Nobody asked for this project; its library will be reported as unknown.
            sibling = _build(workspace, member.path, member.builds.get(in_solution))
            if sibling and sibling.library_stems & wanted:
                yield member.path


class _Evidence(IntEnum):
    """The signs that a configuration is a CUDA build, weakest first."""

    NONE = 0
    IMPORTS_PROPS = 1
    NAMES_LIBRARY = 2
    RUNS_NVCC = 3


def choose(
    workspace: Workspace, ledger: Ledger, *, preferred: Sequence[str], cuda: bool
) -> dict[Slot, Candidate]:
    """The configuration for each slot. `preferred` settles rivalries; `cuda` allows CUDA builds."""
    candidates = _usable(workspace, ledger, preferred)
    evidence = {found.name: _cuda_evidence(found) for found in candidates}
    # CPU configurations often import CUDA's props too, so that counts only where none shows more.
    is_clear = any(level >= _Evidence.NAMES_LIBRARY for level in evidence.values())
    enough = _Evidence.NAMES_LIBRARY if is_clear else _Evidence.IMPORTS_PROPS
    chosen: dict[Slot, Candidate] = {}
    for found in sorted(candidates, key=lambda found: _rank(found, preferred)):
        slot = Slot(cuda=evidence[found.name] >= enough, build_type=_build_type(found))
        if slot.cuda and not cuda:
            _subject(found, ledger).dropped("CUDA builds were not asked for")
        elif slot in chosen:
            rival, own = chosen[slot].name, found.name.partition("|")[0]
            _subject(found, ledger).dropped(
                f"{rival} is the same kind of build; --configuration {own} takes this one"
            )
        else:
            chosen[slot] = found
    if not chosen:
        raise _nothing_to_build(workspace, ledger, has_cuda_builds=bool(candidates))
    return _completed(chosen, ledger)


def _nothing_to_build(workspace: Workspace, ledger: Ledger, *, has_cuda_builds: bool) -> InputError:
    if has_cuda_builds:
        message, fix = "has no configuration without CUDA", "Leave out --cuda none and --without cuda."
    else:
        reasons = "; ".join(dict.fromkeys(f"{entry.value}: {entry.detail}" for entry in ledger.entries))
        message = f"has no configuration that builds anything for Linux ({reasons})"
        fix = "Add a desktop configuration that builds a C++ project, or import a single project."
    return InputError(message, fix=fix, file=shown(workspace.path))


def _completed(chosen: dict[Slot, Candidate], ledger: Ledger) -> dict[Slot, Candidate]:
    """Every build type for every variant; Release stands in for one that a variant lacks."""
    packaged = {slot.cuda: found for slot, found in chosen.items() if slot.build_type == "Release"}
    packaged = packaged or {slot.cuda: found for slot, found in chosen.items()}
    for slot, found in chosen.items():
        if slot.cuda in packaged:
            use = "packaged" if packaged[slot.cuda] is found else f"with -DCMAKE_BUILD_TYPE={slot.build_type}"
            _subject(found, ledger).translated(f"the {'CUDA' if slot.cuda else 'CPU'} build, {use}")
        else:
            _subject(found, ledger).dropped("it has no Release counterpart to package")
    types: list[BuildType] = ["Release", *sorted({slot.build_type for slot in chosen} - {"Release"})]
    slots = (Slot(cuda=cuda, build_type=build_type) for build_type in types for cuda in sorted(packaged))
    return {slot: chosen.get(slot, packaged[slot.cuda]) for slot in slots}


def _usable(workspace: Workspace, ledger: Ledger, preferred: Sequence[str]) -> list[Candidate]:
    declared = configurations_of(workspace)
    names = {name.partition("|")[0] for name in declared}
    for name in preferred:
        if name.partition("|")[0].lower() not in map(str.lower, names):
            fix = f"Choose from {', '.join(sorted(names))}."
            raise InputError(f"has no configuration {name}", fix=fix, file=shown(workspace.path))
    platforms = [name.partition("|")[2].lower() for name in declared]
    platform = next((name for name in ("x64", "win32", "x86") if name in platforms), platforms[0])
    usable = []
    for name, place in declared.items():
        subject = ledger.at(place, "ProjectConfiguration", name)
        if name.partition("|")[2].lower() != platform:
            subject.dropped(f"the {platform} configurations are imported")
            continue
        found = candidate(workspace, name, place)
        reasons = {build: _reason_to_skip(build) for build in found.builds}
        for build, reason in reasons.items():
            if reason:
                ledger.at(
                    build.configuration.place, "ProjectConfiguration", build.configuration.name
                ).dropped(reason)
        if builds := [build for build, reason in reasons.items() if not reason]:
            usable.append(replace(found, builds=builds))
        else:
            subject.dropped(next(filter(None, reasons.values()), "it builds no project"))
    return usable


def _reason_to_skip(build: Build) -> str | None:
    configuration = build.configuration
    if configuration.properties.is_true("AppContainerApplication") or "uwp" in configuration.name.lower():
        return "Windows only: it builds a Store (UWP) app"
    cuda_settings = [item.metadata for item in compiled(configuration)]
    if any(own.is_true("Emulation") or "-deviceemu" in own["Command"].text for own in cuda_settings):
        return "nvcc no longer has device emulation"
    if any(r.kind == "inactive" and r.name.lower() == "target build" for r in configuration.remarks):
        return "the project switches its own Build target off"
    return None


def _cuda_evidence(found: Candidate) -> _Evidence:
    """A name such as Release_CpuOnly outweighs all signs but the strongest."""
    level = max(_cuda_evidence_of(build.configuration) for build in found.builds)
    return _Evidence.NONE if level < _Evidence.RUNS_NVCC and _CPU_NAME.search(found.name) else level


def _cuda_evidence_of(configuration: Configuration) -> _Evidence:
    if any(not item.is_a("ClCompile") for item in compiled(configuration)):
        return _Evidence.RUNS_NVCC
    level = _Evidence.NONE
    for value, recognise in (
        (configuration.linker["AdditionalDependencies"], external_libraries.by_file),
        (configuration.tool("ClCompile")["AdditionalIncludeDirectories"], _by_outside_folder),
    ):
        for entry in value.entries:
            if (library := recognise(entry)) and library.axis == "cuda":
                is_written = value.origin(entry).place is not None
                level = max(level, _Evidence.NAMES_LIBRARY if is_written else _Evidence.IMPORTS_PROPS)
    return level


def _by_outside_folder(text: str) -> Library | None:
    return external_libraries.by_folder(text) if re.match(r'"?(<|[A-Za-z]:)', text) else None


def _build_type(found: Candidate) -> BuildType:
    name = found.name.lower()
    is_debug = all(build.configuration.properties.is_true("UseDebugLibraries") for build in found.builds)
    if "debug" in name or (is_debug and "release" not in name):
        return "Debug"
    return "ReleaseNoOpt" if re.search(r"no[ _-]?opt", name) else "Release"


def _rank(found: Candidate, preferred: Sequence[str]) -> tuple[bool, bool, int, int]:
    """What was asked for, then its relatives (DebugLIB of ReleaseLIB), then DLLs, then short names."""
    name, asked = found.name.lower().partition("|")[0], [name.lower().partition("|")[0] for name in preferred]
    static = sum(build.configuration.kind.lower() == "staticlibrary" for build in found.builds)
    is_relative = _TYPE_WORDS.sub("", name) in (_TYPE_WORDS.sub("", other) for other in asked or [""])
    return name not in asked, not is_relative, static, len(name)


def _subject(found: Candidate, ledger: Ledger) -> Subject:
    return ledger.at(found.place, "ProjectConfiguration", found.name)
