"""Chooses a project's build system by its files."""

import re

from forgeline.conda.solver import Solver
from forgeline.errors import InputError
from forgeline.scaffold.autotools import Autotools
from forgeline.scaffold.cmake.system import CMake
from forgeline.scaffold.detect.build_system import BuildSystem
from forgeline.scaffold.make import Make
from forgeline.scaffold.meson.system import Meson
from forgeline.scaffold.options import InitOptions
from forgeline.scaffold.python.meson_python import MesonPython
from forgeline.scaffold.python.package import PythonProject
from forgeline.scaffold.python.pyproject import PyProject
from forgeline.scaffold.python.scikit_build import ScikitBuild
from forgeline.scaffold.python.setup_with_cmake import SetupWithCMake
from forgeline.scaffold.python.setuptools import Setuptools
from forgeline.scaffold.source_tree import MAKEFILES, SourceTree
from forgeline.util.files import display_path, read_text_or_empty


def choose_build_system(tree: SourceTree, options: InitOptions, solver: Solver) -> BuildSystem:
    """Of a library and its Python package in one folder, the package is chosen only with `--python`."""
    pyproject = PyProject(tree.folder)
    backend = pyproject.backend.partition(".")[0]
    if backend == "scikit_build_core":
        return ScikitBuild(PythonProject(tree, options, solver))
    if backend == "mesonpy":
        return MesonPython(PythonProject(tree, options, solver))
    has_setuptools = tree.has("setup.py") or (backend == "setuptools" and pyproject.get("build-system", dict))
    if has_setuptools and (options.python or not _has_library_of_its_own(tree)):
        runs_cmake = tree.has("CMakeLists.txt") and re.search(
            "(?i)cmake|skbuild", read_text_or_empty(tree.folder / "setup.py")
        )
        return (SetupWithCMake if runs_cmake else Setuptools)(PythonProject(tree, options, solver))
    if tree.has("CMakeLists.txt"):
        return CMake(tree, options)
    if tree.has("meson.build"):
        return Meson(tree, options)
    if tree.has("configure.ac") or tree.has("configure"):
        return Autotools(tree, options)
    if any(map(tree.has, MAKEFILES)):
        return Make(tree, options)
    raise InputError(
        f"init does not know the build back end {pyproject.backend}",
        fix="It reads projects that use scikit-build-core, meson-python or setuptools.",
        file=display_path(pyproject.path),
        line=pyproject.place_of("build-backend").line,
    )


def _has_library_of_its_own(tree: SourceTree) -> bool:
    text = read_text_or_empty(tree.folder / "CMakeLists.txt")
    is_only_a_module = re.search(r"(?i)(pybind11|nanobind|python3?)_add_", text) and not re.search(
        r"(?i)\bEXPORT\b", text
    )
    return tree.has("meson.build") or (tree.has("CMakeLists.txt") and not is_only_a_module)
