"""Renders the files of a feedstock from a `FeedstockSpec`."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from forgeline.platforms import DEFAULT_PLATFORM
from forgeline.scaffold import windows
from forgeline.scaffold.axes import Axes, python_pin
from forgeline.scaffold.conditions import ConditionalLines, group_lines, simplify, to_jinja
from forgeline.scaffold.libraries import Library, known_libraries
from forgeline.scaffold.project import FeedstockSpec, RecipeFormat, VariantPart
from forgeline.scaffold.quoting import quote_meta_yaml, quote_recipe_yaml, quote_setting, quote_shell
from forgeline.scaffold.templating import render_template


def feedstock_files(project: FeedstockSpec, recipe_format: RecipeFormat = "recipe.yaml") -> dict[str, str]:
    """Return the feedstock as {path relative to its root: text}, for `write_files`."""
    axes = Axes.of(project)
    values = _template_values(project, axes, recipe_format)
    render = partial(render_template, values=values)
    files = {
        f"recipe/{name}": render(name)
        for name in (recipe_format, "conda_build_config.yaml", "build.sh", "check_loading.sh")
    }
    if windows.WINDOWS in project.platforms:
        files["recipe/build.bat"] = render("build.bat")
    files |= {f"recipe/{name}": text for name, text in project.recipe_files.items()}
    if axes.has_cpu_and_cuda:
        files[f"recipe/cpuonly/{recipe_format}"] = render(f"cpuonly.{recipe_format}")
    return files | {name: render(name) for name in ("conda-forge.yml", "environment.yml")}


def _template_values(project: FeedstockSpec, axes: Axes, recipe_format: RecipeFormat) -> dict[str, object]:
    is_v1 = recipe_format == "recipe.yaml"
    jinja = partial(to_jinja, recipe_format=recipe_format)
    version = "${{ cuda_compiler_version }}" if is_v1 else "{{ cuda_compiler_version }}"
    toolkit = Library(name="cuda-version", axis="cuda", host=(f"cuda-version {version}.*",))
    parts = _collect_parts((VariantPart(libraries=(toolkit,)), *project.parts), axes)
    used = [library for part in parts for library in part.libraries]
    cuda, cpu = simplify("cuda", axes), simplify("cpu", axes)
    has_windows = windows.WINDOWS in project.platforms
    is_abi3 = bool(project.python_package and project.python_package.abi3)
    labels = {"device": axes.cuda, "blas_impl": axes.blas, "mpi": axes.mpi, "py_tag": axes.python}

    def grouped(lines_of: Callable[[VariantPart], Iterable[str]]) -> list[ConditionalLines]:
        return group_lines((part.when, line) for part in parts for line in lines_of(part))

    return {
        "project": project,
        "axes": axes,
        "recipe_format": recipe_format,
        "quote": quote_recipe_yaml if is_v1 else quote_meta_yaml,
        "jinja": jinja,
        "labels": [name for name, axis in labels.items() if axis and not (is_abi3 and name == "py_tag")],
        "if_cuda": jinja(cuda) if cuda else "",
        "skips": [" and ".join(map(jinja, combination)) for combination in project.skipped],
        "sources": [
            replace(s, path=posixpath.normpath(posixpath.join("..", s.path))) for s in project.sources
        ],
        "python_pins": list(map(python_pin, axes.python)),
        "cross_platforms": [
            name for name in project.platforms if name not in (DEFAULT_PLATFORM, windows.WINDOWS)
        ],
        "windows": has_windows,
        "cmake_folder": has_windows and windows.cmake_folder(project, axes, recipe_format),
        "batch_definitions": has_windows and grouped(windows.batch_settings),
        "batch_tests": grouped(windows.file_tests),
        "if_cpu": jinja(cpu) if cpu else None,
        "build": grouped(
            lambda part: (*project.script.tools, *(s for library in part.libraries for s in library.build))
        ),
        "host": grouped(
            lambda part: (spec for library in part.libraries for spec in library.host + library.headers_from)
        ),
        "ignored_exports": sorted(
            {name for one in used for name in one.headers_from} - {s for one in used for s in one.host}
        ),
        "run": grouped(lambda part: (*(s for library in part.libraries for s in library.run), *part.run)),
        "setup": grouped(lambda part: part.setup),
        "definitions": grouped(lambda part: _settings(part, project.script.option_prefix)),
        "install": grouped(lambda part: part.install),
        "file_tests": grouped(lambda part: (f'test -e "$PREFIX"/{quote_shell(f)}' for f in part.files)),
        "pins": {key: version for library in used for key, version in library.pins.items()},
        "driver_libraries": sorted({library.driver_library for library in used} - {""}),
    }


def _settings(part: VariantPart, prefix: str) -> Iterator[str]:
    for name, value in part.definitions.items():
        yield quote_setting(prefix, name, value)


def _collect_parts(own: Iterable[VariantPart], axes: Axes) -> tuple[VariantPart, ...]:
    """Return the project's parts and those that its axes add, except parts that apply to no variant."""
    parts = [piece for part in own for piece in _split_cuda_libraries(part)]
    known = known_libraries()
    parts += (VariantPart(when=v, libraries=(known[v],)) for v in axes.blas[::-1] + axes.mpi if v in known)
    return tuple(replace(part, when=condition) for part in parts if (condition := simplify(part.when, axes)))


def _split_cuda_libraries(part: VariantPart) -> Iterator[VariantPart]:
    yield replace(part, libraries=tuple(library for library in part.libraries if library.axis != "cuda"))
    if part.when != "cpu":
        yield VariantPart(
            when=part.when if part.when.startswith("cuda") else "cuda",
            libraries=tuple(library for library in part.libraries if library.axis == "cuda"),
        )
