"""Parse .sln files: projects, their dependencies, and what each configuration builds."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from forgeline.errors import InputError
from forgeline.util.files import read_text
from forgeline.vsimport.msbuild import paths
from forgeline.vsimport.msbuild.model import FileLine

PROJECT_SUFFIXES = (".vcxproj", ".vcproj")

_FOLDER_TYPE = "{2150E333-8FDC-42A3-9474-1A3956D46DE8}"
_PROJECT = re.compile(r'Project\("([^"]*)"\)\s*=\s*"([^"]*)"\s*,\s*"([^"]*)"\s*,\s*"([^"]*)"')
_SECTION = re.compile(r"(?:Project|Global)Section\((\w+)\)")
_BUILD = re.compile(r"(\{[^}]*\})\.(.+)\.Build\.0")


@dataclass(frozen=True, kw_only=True)
class SolutionProject:
    name: str
    path: Path
    location: FileLine
    dependencies: tuple[Path, ...]
    builds: Mapping[str, str]
    """For each solution configuration that builds the project, the project's own configuration."""

    @property
    def is_cpp(self) -> bool:
        return self.path.suffix.lower() in PROJECT_SUFFIXES


@dataclass(frozen=True, kw_only=True)
class VsSolution:
    path: Path
    configurations: Mapping[str, FileLine]
    members: Mapping[Path, SolutionProject]


def read_solution(path: Path) -> VsSolution:
    lines = [line.strip() for line in read_text(path).split("\n")]
    if not any(line.startswith("Microsoft Visual Studio Solution File") for line in lines[:5]):
        raise FileLine(path, 1).error(
            "is not a solution: it lacks the line 'Microsoft Visual Studio Solution File'",
            fix="Restore the file, or import one of its .vcxproj files.",
        )
    projects: dict[str, tuple[str, Path, FileLine]] = {}
    needs: dict[str, list[str]] = {}
    builds: dict[str, dict[str, str]] = {}
    configurations: dict[str, FileLine] = {}
    section = guid = ""
    for number, line in enumerate(lines, 1):
        key, _, value = (part.strip() for part in line.partition("="))
        if line.startswith("Project("):
            if not (project := _PROJECT.match(line)):
                fix = 'Write it as Project("{TYPE}") = "NAME", "FILE", "{GUID}".'
                raise FileLine(path, number).error("this Project line lacks its name, file or GUID", fix=fix)
            guid = project[4].upper()
            if project[1].upper() != _FOLDER_TYPE:
                file = paths.locate(project[3], path.parent) or path.parent / project[3]
                projects[guid] = (project[2], file, FileLine(path, number))
        elif opening := _SECTION.match(line):
            section = opening[1]
        elif line.startswith("End"):
            section = ""
        elif section == "ProjectDependencies":
            needs.setdefault(guid, []).append(key.upper())
        elif section == "SolutionConfigurationPlatforms" and value:
            configurations[key] = FileLine(path, number)
        elif section == "ProjectConfigurationPlatforms" and (build := _BUILD.fullmatch(key)):
            builds.setdefault(build[1].upper(), {})[build[2]] = value
    members = {
        file: SolutionProject(
            name=name,
            path=file,
            location=location,
            dependencies=tuple(projects[other][1] for other in needs.get(guid, ()) if other in projects),
            builds=builds.get(guid, {}),
        )
        for guid, (name, file, location) in projects.items()
    }
    return VsSolution(path=path, configurations=configurations, members=members)


def find_enclosing_solution(project: Path) -> VsSolution | None:
    """Find the nearest solution that lists a project. It gives SolutionDir and the sibling projects."""
    for folder in project.parents:
        for path in sorted(folder.glob("*.[sS][lL][nN]")):
            try:
                solution = read_solution(path)
            except InputError:
                continue  # The user did not name this file, so its errors are not reported.
            if project in solution.members:
                return solution
    return None
