"""Evaluation of a .vcxproj as MSBuild does it: properties and imports, then item definitions, then items."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from forgeline.vsimport.msbuild.document import Document, descendants, read_document
from forgeline.vsimport.msbuild.evaluator import Evaluator
from forgeline.vsimport.msbuild.imports import Importer
from forgeline.vsimport.msbuild.items import read_definitions, read_items
from forgeline.vsimport.msbuild.model import Configuration, Environment, Place, Project, Settings
from forgeline.vsimport.msbuild.properties import Properties
from forgeline.vsimport.msbuild.tasks import read_tasks
from forgeline.vsimport.msbuild.text import escape


def read_vcxproj(path: Path, environment: Environment) -> Project:
    read = cache(lambda file: read_document(file, "Project"))
    # The list of configurations may itself be imported, so it takes an evaluation to find it.
    first = next(descendants(read(path).root, "ProjectConfiguration"), None)
    trial_name = "Debug|x64" if first is None or "$" in first.get("Include", "") else first.get("Include", "")
    trial = _evaluate(path, trial_name, Place(path, 1), environment, read)
    declared = {item.identity: item.place for item in trial.items if item.is_a("ProjectConfiguration")}
    if not declared:
        fix = 'Name a C++ project, or add an item such as <ProjectConfiguration Include="Release|x64" />.'
        raise Place(path, 1).error("declares no ProjectConfiguration, so it is not a C++ project", fix=fix)
    configurations = {
        name: _evaluate(path, name, place, environment, read) for name, place in declared.items()
    }
    name = trial.properties["ProjectName"].text or path.stem
    return Project(path=path, name=name, configurations=configurations)


def _evaluate(
    path: Path, name: str, place: Place, environment: Environment, read: Callable[[Path], Document]
) -> Configuration:
    configuration, _, platform = name.partition("|")
    fixed = {"Configuration": configuration, "Platform": platform, **_reserved(path)}
    properties = Properties(environment, {key: escape(text) for key, text in fixed.items()})
    evaluator = Evaluator(path.parent, properties)
    importer = Importer(evaluator, read)
    importer.read_file(path)
    definitions = read_definitions(evaluator, importer.later["ItemDefinitionGroup"])
    items = read_items(evaluator, importer.later["ItemGroup"], definitions)
    tasks = read_tasks(evaluator, importer.later["Target"])
    return Configuration(
        name=name,
        folder=path.parent,
        place=place,
        properties=Settings(properties.values),
        tools={tool: Settings(values) for tool, values in definitions.items()},
        items=items,
        tasks=tasks,
        used_properties=frozenset(properties.used),
        remarks=tuple(evaluator.remarks),
    )


def _reserved(project: Path) -> dict[str, str]:
    return {
        "MSBuildProjectDirectory": str(project.parent),
        "MSBuildProjectFullPath": str(project),
        "MSBuildProjectFile": project.name,
        "MSBuildProjectName": project.stem,
        "MSBuildProjectExtension": project.suffix,
    }
