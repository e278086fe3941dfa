"""What a feedstock needs for win-64: a batch script, and tests that cmd can run.

CPU variants use MinGW, which also cross-compiles from Linux. nvcc on Windows takes only MSVC.
"""

import re
from collections.abc import Iterator

from forgeline.errors import InputError
from forgeline.platforms import CONDA_FORGE_LINUX, validate_platform
from forgeline.scaffold.axes import Axes
from forgeline.scaffold.project import FeedstockSpec, RecipeFormat, VariantPart
from forgeline.scaffold.quoting import FromVariable, Value

WINDOWS = "win-64"

_PLAIN = re.compile(r"[\w .,:;=+/@*-]*", re.ASCII)
_CMAKE = re.compile(r"cmake -G Ninja -S ([\w./-]+) ")
_SHARED_LIBRARY = re.compile(r"lib/lib([^/]+)\.so[.\d]*")


def validate_recipe_platform(platform: str) -> None:
    validate_platform(platform)
    if platform not in (choices := (*CONDA_FORGE_LINUX, WINDOWS)):
        raise InputError(f"no recipe can be written for {platform}", fix=f"Choose from {', '.join(choices)}.")


def cmake_folder(project: FeedstockSpec, axes: Axes, recipe_format: RecipeFormat) -> str:
    """The folder of the top CMakeLists.txt. Raises for a project that gets no Windows recipe."""
    found = _CMAKE.match(project.script.commands)
    obstacles = {
        "in meta.yaml": recipe_format != "recipe.yaml",
        "for a Python package": project.python_package,
        "for a project with MPI": axes.mpi,
        "for a project with Fortran and CUDA": axes.cuda and "fortran" in project.languages,
    }
    obstacle = next((text for text, applies in obstacles.items() if applies), "")
    if obstacle or not found:
        message = f"a {WINDOWS} recipe cannot be written {obstacle or 'for this build system'}"
        raise InputError(message, fix=f"Leave out --platform {WINDOWS}. It needs CMake and recipe.yaml.")
    return found[1]


def batch_settings(part: VariantPart) -> Iterator[str]:
    for name, value in part.definitions.items():
        if not (isinstance(value, FromVariable) and value.suffix.startswith("/override_flags")):
            yield f'"-D{_text(name)}={_text(value)}"'


def file_tests(part: VariantPart) -> Iterator[str]:
    """A DLL's name and a program's suffix depend on the compiler and the project, hence the wildcards."""
    for path in filter(_PLAIN.fullmatch, part.files):
        if found := _SHARED_LIBRARY.fullmatch(path):
            path = f"bin/*{found[1]}*.dll"
        elif path.startswith("bin/"):
            path += "*"
        elif not path.startswith(("include/", "share/")):
            continue
        yield 'if not exist "%LIBRARY_PREFIX%\\{}" exit 1'.format(path.replace("/", "\\"))


def _text(value: Value) -> str:
    if isinstance(value, FromVariable):
        return f"%{'LIBRARY_PREFIX' if value.variable == 'PREFIX' else value.variable}%{_text(value.suffix)}"
    if not _PLAIN.fullmatch(value):
        fix = f"Leave out --platform {WINDOWS}, or give that setting a plainer value."
        raise InputError(f"{value!r} cannot be written into a batch script as plain text", fix=fix)
    return value
