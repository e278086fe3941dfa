"""A solution or a single project, and the projects that it can reach."""

import os
from dataclasses import replace
from pathlib import Path

from forgeline.errors import InputError
from forgeline.msbuild import paths
from forgeline.msbuild.model import Environment, Project
from forgeline.msbuild.properties import describing
from forgeline.msbuild.solution import PROJECT_SUFFIXES, enclosing_solution, read_solution
from forgeline.msbuild.vcproj import read_vcproj
from forgeline.msbuild.vcxproj import read_vcxproj

_SUFFIXES = (".sln", *PROJECT_SUFFIXES)

# What Visual Studio sets before it reads a project. Its own folders have no path here, only a name.
_VISUAL_STUDIO = {
    "OS": "Windows_NT",
    "VisualStudioVersion": "17.0",
    "MSBuildToolsVersion": "Current",
    **{name: f"<{name}>\\" for name in ("VCTargetsPath", "VCInstallDir", "VSInstallDir", "WindowsSdkDir")},
    **{name: f"<{name}>" for name in ("MSBuildExtensionsPath", "MSBuildToolsPath", "MSBuildBinPath")},
}


class Workspace:
    """Evaluates each project once, on first use."""

    def __init__(self, path: Path, environment: Environment) -> None:
        self.path = Path(os.path.normpath(path.absolute()))
        if not paths.exists(self.path):
            raise InputError("does not exist", file=path)
        if self.path.is_dir():
            raise InputError("is a folder", file=path, fix=_what_to_name(self.path))
        if self.path.suffix.lower() not in _SUFFIXES:
            raise InputError("is not a .sln, .vcxproj or .vcproj file", file=path)
        self.is_solution = self.path.suffix.lower() == ".sln"
        self.solution = read_solution(self.path) if self.is_solution else enclosing_solution(self.path)
        defaults = {
            **_VISUAL_STUDIO,
            **describing(self.solution.path if self.solution else self.path, "Solution"),
        }
        self._environment = replace(environment, defaults={**defaults, **environment.defaults})
        self._projects: dict[Path, Project] = {}

    @property
    def named_projects(self) -> list[Project]:
        """The project that was named, or the solution's C++ projects."""
        if not (self.solution and self.is_solution):
            return [self.project(self.path)]
        members = self.solution.members.values()
        projects = [
            self.project(member.path) for member in members if member.is_cpp and paths.is_file(member.path)
        ]
        if not projects:
            raise InputError("lists no .vcxproj or .vcproj file that exists", file=self.path)
        return projects

    def project(self, path: Path) -> Project:
        if path not in self._projects:
            read = read_vcproj if path.suffix.lower() == ".vcproj" else read_vcxproj
            defaults = {**describing(path, "Project"), **self._environment.defaults}
            self._projects[path] = read(path, replace(self._environment, defaults=defaults))
        return self._projects[path]


def _what_to_name(folder: Path) -> str:
    names = sorted(file.name for file in folder.iterdir() if file.suffix.lower() in _SUFFIXES)
    return f"Name a file in it: {', '.join(names)}." if names else "Name a .sln, .vcxproj or .vcproj file."
