"""Renders the files of a feedstock from a `FeedstockSpec`."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from forgeline.scaffold.axes import Axes
from forgeline.scaffold.libraries import Library, known_libraries
from forgeline.scaffold.project import BLA_VENDORS, FeedstockSpec, VariantPart, When
from forgeline.scaffold.quoting import quote_meta_yaml, quote_recipe_yaml, quote_shell
from forgeline.scaffold.templating import render_template

RecipeFormat = Literal["recipe.yaml", "meta.yaml"]


_CONDITIONS: dict[When, tuple[str, str, str]] = {
    "cuda": ("cuda_compiler_version", "!=", "None"),
    "cpu": ("cuda_compiler_version", "==", "None"),
    "mkl": ("blas_impl", "==", "mkl"),
    "openblas": ("blas_impl", "==", "openblas"),
    "mpich": ("mpi", "==", "mpich"),
    "openmpi": ("mpi", "==", "openmpi"),
}


@dataclass(frozen=True)
class ConditionalLines:
    """Recipe or script lines that apply under one condition."""

    when: When
    lines: tuple[str, ...]

    @property
    def key(self) -> str:
        """The variant key that the condition tests."""
        return "" if self.when == "always" else _CONDITIONS[self.when][0]

    @property
    def jinja(self) -> str:
        """The condition as written in either recipe format; empty if the lines always apply."""
        return "" if self.when == "always" else '{} {} "{}"'.format(*_CONDITIONS[self.when])

    @property
    def shell(self) -> str:
        return "" if self.when == "always" else '[[ "${{{}}}" {} {} ]]'.format(*_CONDITIONS[self.when])


def feedstock_files(project: FeedstockSpec, recipe_format: RecipeFormat = "recipe.yaml") -> dict[str, str]:
    """Return the feedstock as {path relative to its root: text}, for `write_files`."""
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
    values = _template_values(project, axes, recipe_format)
    return {path: render_template(template, values) for path, template in templates.items()}


def _template_values(project: FeedstockSpec, axes: Axes, recipe_format: RecipeFormat) -> dict[str, object]:
    is_v1 = recipe_format == "recipe.yaml"
    version = "${{ cuda_compiler_version }}" if is_v1 else "{{ cuda_compiler_version }}"
    toolkit = Library(name="cuda-version", axis="cuda", host=(f"cuda-version {version}.*",))
    parts = _collect_parts((VariantPart(libraries=(toolkit,)), *project.parts), axes)
    used = [library for part in parts for library in part.libraries]
    cuda = _simplify_condition("cuda", axes)
    labels = {"device": axes.cuda, "blas_impl": axes.blas, "mpi": axes.mpi}
    return {
        "project": project,
        "axes": axes,
        "recipe_format": recipe_format,
        "quote": quote_recipe_yaml if is_v1 else quote_meta_yaml,
        "labels": [name for name, axis in labels.items() if axis],
        "if_cuda": ConditionalLines(cuda, ()).jinja if cuda else "",
        "sources": [(posixpath.normpath(posixpath.join("..", s.path)), s.target) for s in project.sources],
        "build": _group_by_condition(
            parts, lambda part: (spec for library in part.libraries for spec in library.build)
        ),
        "host": _group_by_condition(
            parts, lambda part: (spec for library in part.libraries for spec in library.host)
        ),
        "definitions": _group_by_condition(parts, _cmake_arguments),
        "tests": _group_by_condition(
            parts, lambda part: (f'test -e "$PREFIX"/{quote_shell(f)}' for f in part.files)
        ),
        "pins": {key: version for library in used for key, version in library.pins.items()},
        "driver_libraries": sorted({library.driver_library for library in used} - {""}),
        "has_shared_library": any(file.endswith(".so") for part in parts for file in part.files),
    }


def _cmake_arguments(part: VariantPart) -> Iterator[str]:
    for definitions in (*(library.definitions for library in part.libraries), part.definitions):
        yield from (quote_shell(f"-D{name}={value}") for name, value in definitions.items())


def _collect_parts(own: Iterable[VariantPart], axes: Axes) -> tuple[VariantPart, ...]:
    """Return the project's parts and those that its axes add, except parts that apply to no variant."""
    parts = [piece for part in own for piece in _split_cuda_libraries(part)]
    for when in _CONDITIONS:
        if when in axes.blas + axes.mpi:
            vendor = {"BLA_VENDOR": BLA_VENDORS[when]} if when in axes.blas else {}
            parts.append(VariantPart(when=when, libraries=(known_libraries()[when],), definitions=vendor))
    return tuple(
        replace(part, when=condition) for part in parts if (condition := _simplify_condition(part.when, axes))
    )


def _simplify_condition(when: When, axes: Axes) -> When | None:
    """Return `always` if every variant meets the condition, `None` if none does, or else the condition."""
    if when in ("cuda", "cpu") and not axes.has_cpu_and_cuda:
        return "always" if (when == "cuda") == bool(axes.cuda) else None
    return when if when in ("always", "cuda", "cpu", *axes.blas, *axes.mpi) else None


def _group_by_condition(
    parts: Iterable[VariantPart], lines_of: Callable[[VariantPart], Iterable[str]]
) -> list[ConditionalLines]:
    """Group the parts' lines by condition, without duplicates. Unconditional lines come first."""
    lines: dict[When, dict[str, None]] = {when: {} for when in ("always", *_CONDITIONS)}
    for part in parts:
        lines[part.when].update(dict.fromkeys(lines_of(part)))
    groups = (
        ConditionalLines(
            when, tuple(line for line in found if when == "always" or line not in lines["always"])
        )
        for when, found in lines.items()
    )
    return [group for group in groups if group.lines]


def _split_cuda_libraries(part: VariantPart) -> Iterator[VariantPart]:
    yield replace(part, libraries=tuple(library for library in part.libraries if library.axis != "cuda"))
    if part.when != "cpu":
        yield VariantPart(
            when="cuda", libraries=tuple(library for library in part.libraries if library.axis == "cuda")
        )
