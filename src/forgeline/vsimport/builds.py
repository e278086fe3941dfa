"""Which projects, in which of their configurations, each configuration of the import builds."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath

from forgeline.errors import InputError
from forgeline.vsimport import outside
from forgeline.vsimport.msbuild import Configuration, Item, Place, Project, Workspace, paths
from forgeline.vsimport.msbuild.solution import PROJECT_SUFFIXES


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
    wanted = {stem for stem in stems if not outside.is_system_library(stem) and not stem.startswith("cud")}
    if workspace.is_solution or not wanted:
        return
    for member in (member for member in workspace.members.values() if member.is_cpp):
        with suppress(InputError):  # Nobody asked for this project; its library will be reported as unknown.
            sibling = _build(workspace, member.path, member.builds.get(in_solution))
            if sibling and sibling.library_stems & wanted:
                yield member.path
