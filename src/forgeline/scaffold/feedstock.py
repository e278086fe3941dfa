"""From the description of a project to the files of its feedstock."""

import posixpath
from collections.abc import Iterator
from typing import Literal

from forgeline.scaffold import quoting
from forgeline.scaffold.axes import Axes
from forgeline.scaffold.libraries import Library
from forgeline.scaffold.needs import Group, grouped, parts_of, simplest
from forgeline.scaffold.project import Part, Project
from forgeline.scaffold.templating import rendered

RecipeFormat = Literal["recipe.yaml", "meta.yaml"]


def feedstock_files(project: Project, recipe_format: RecipeFormat = "recipe.yaml") -> dict[str, str]:
    """The feedstock as {path below its root: text}, for `write_files`."""
    axes = Axes.of(project)
    templates = {
        f"recipe/{recipe_format}": recipe_format,
        "recipe/conda_build_config.yaml": "conda_build_config.yaml",
        "recipe/build.sh": "build.sh",
        "recipe/check_loading.sh": "check_loading.sh",
        **({f"recipe/cpuonly/{recipe_format}": f"cpuonly.{recipe_format}"} if axes.has_cpu_and_cuda else {}),
        "conda-forge.yml": "conda-forge.yml",
        "environment.yml": "environment.yml",
    }
    values = _values(project, axes, recipe_format)
    return {path: rendered(template, values) for path, template in templates.items()}


def _values(project: Project, axes: Axes, recipe_format: RecipeFormat) -> dict[str, object]:
    is_v1 = recipe_format == "recipe.yaml"
    version = "${{ cuda_compiler_version }}" if is_v1 else "{{ cuda_compiler_version }}"
    toolkit = Library(name="cuda-version", axis="cuda", host=(f"cuda-version {version}.*",))
    parts = parts_of((Part(libraries=(toolkit,)), *project.parts), axes)
    used = [library for part in parts for library in part.libraries]
    cuda = simplest("cuda", axes)
    labels = {"device": axes.cuda, "blas_impl": axes.blas, "mpi": axes.mpi}
    return {
        "project": project,
        "axes": axes,
        "recipe_format": recipe_format,
        "text": quoting.recipe_yaml if is_v1 else quoting.meta_yaml,
        "labels": [name for name, axis in labels.items() if axis],
        "if_cuda": Group(cuda, ()).jinja if cuda else "",
        "sources": [(posixpath.normpath(posixpath.join("..", s.path)), s.target) for s in project.sources],
        "build": grouped(parts, lambda part: (spec for library in part.libraries for spec in library.build)),
        "host": grouped(parts, lambda part: (spec for library in part.libraries for spec in library.host)),
        "definitions": grouped(parts, _definitions),
        "tests": grouped(parts, lambda part: (f'test -e "$PREFIX"/{quoting.shell(f)}' for f in part.files)),
        "pins": {key: version for library in used for key, version in library.pins.items()},
        "driver_libraries": sorted({library.driver_library for library in used} - {""}),
        "has_shared_library": any(file.endswith(".so") for part in parts for file in part.files),
    }


def _definitions(part: Part) -> Iterator[str]:
    for definitions in (*(library.definitions for library in part.libraries), part.definitions):
        yield from (quoting.shell(f"-D{name}={value}") for name, value in definitions.items())
