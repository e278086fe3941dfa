"""Open a solution or a single project, and evaluate its projects on demand."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from forgeline.errors import InputError
from forgeline.util.files import display_path
from forgeline.vsimport.msbuild import paths
from forgeline.vsimport.msbuild.model import MSBuildEnvironment, VsProject
from forgeline.vsimport.msbuild.properties import file_properties
from forgeline.vsimport.msbuild.solution import (
    PROJECT_SUFFIXES,
    SolutionProject,
    find_enclosing_solution,
    read_solution,
)
from forgeline.vsimport.msbuild.vcproj import read_vcproj
from forgeline.vsimport.msbuild.vcxproj import read_vcxproj

_SUFFIXES = (".sln", *PROJECT_SUFFIXES)

# What Visual Studio sets before it reads a project. Its own folders have no path here, only a name.
_VISUAL_STUDIO = {
    "OS": "Windows_NT",
    "VisualStudioVersion": "17.0",
    "MSBuildToolsVersion": "Current",
    **{name: f"<{name}>\\" for name in ("VCTargetsPath", "VCInstallDir", "VSInstallDir", "WindowsSdkDir")},
    **{name: f"<{name}>" for name in ("MSBuildExtensionsPath", "MSBuildToolsPath", "MSBuildBinPath")},
}


class VsWorkspace:
    """The file given to `import` and its solution. Each project is evaluated once, on first use."""

    def __init__(self, path: Path, environment: MSBuildEnvironment) -> None:
        self.path = Path(os.path.normpath(path.absolute()))
        _validate_path(self.path)
        self.is_solution = self.path.suffix.lower() == ".sln"
        self.solution = read_solution(self.path) if self.is_solution else find_enclosing_solution(self.path)
        defaults = {
            **_VISUAL_STUDIO,
            **file_properties(self.solution.path if self.solution else self.path, "Solution"),
        }
        self._environment = replace(environment, defaults=defaults)
        self._projects: dict[Path, VsProject] = {}

    @property
    def members(self) -> Mapping[Path, SolutionProject]:
        """The projects of the requested solution, or of the one that lists the requested project."""
        return self.solution.members if self.solution else {}

    @property
    def requested_projects(self) -> list[VsProject]:
        """The requested project, or the requested solution's C++ projects."""
        if not self.is_solution:
            return [self.project(self.path)]
        listed = [member.path for member in self.members.values() if member.is_cpp]
        if projects := [self.project(path) for path in listed if paths.is_file(path)]:
            return projects
        if listed:
            fix = f"Put the solution back beside its projects: it looks for {display_path(listed[0])}."
        else:
            fix = "Name a solution that has C++ projects."
        raise InputError(
            "lists no .vcxproj or .vcproj file that exists", file=display_path(self.path), fix=fix
        )

    def project(self, path: Path) -> VsProject:
        if path not in self._projects:
            read = read_vcproj if path.suffix.lower() == ".vcproj" else read_vcxproj
            defaults = {**file_properties(path, "Project"), **self._environment.defaults}
            self._projects[path] = read(path, replace(self._environment, defaults=defaults))
        return self._projects[path]


def _validate_path(path: Path) -> None:
    if not paths.exists(path):
        raise InputError(
            "does not exist", file=display_path(path), fix=_suggest_files(path.parent, "beside it")
        )
    if path.is_dir():
        raise InputError("is a folder", file=display_path(path), fix=_suggest_files(path, "in it"))
    if path.suffix.lower() not in _SUFFIXES:
        fix = _suggest_files(path.parent, "beside it")
        raise InputError("is not a .sln, .vcxproj or .vcproj file", file=display_path(path), fix=fix)


def _suggest_files(folder: Path, where: str) -> str:
    files = folder.glob("*") if paths.exists(folder) else ()
    if names := sorted(file.name for file in files if file.suffix.lower() in _SUFFIXES):
        return f"Name a file {where}: {', '.join(names)}."
    return "Give the path of a .sln, .vcxproj or .vcproj file."
