"""Looks up libraries in libraries.toml, which maps CMake and Visual Studio names to conda packages."""

import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class Library:
    name: str
    axis: Literal["cuda", "blas", "mpi", "python"] | None = None
    """The variant axis that it adds to the matrix. A CUDA library is left out of CPU builds."""

    cmake_packages: tuple[str, ...] = ()
    """The names by which `find_package` asks for it."""
    link_names: tuple[str, ...] = ()
    """Patterns for its names in `target_link_libraries`, in addition to `targets`."""
    headers: tuple[str, ...] = ()
    """Patterns for its headers that projects include without asking their build system for it."""
    windows_libs: tuple[str, ...] = ()
    """Patterns for its Windows libraries, without `.lib`."""
    properties: tuple[str, ...] = ()
    """Patterns for the properties and environment variables that usually say where it is."""

    find: str = ""
    """What to pass to `find_package`, before `REQUIRED`. Empty where `targets` are plain library names."""
    targets: tuple[str, ...] = ()
    """What to pass to `target_link_libraries`."""
    definitions: Mapping[str, str] = field(default_factory=dict, hash=False)
    """CMake settings that it needs in a conda build."""

    build: tuple[str, ...] = ()
    host: tuple[str, ...] = ()
    headers_from: tuple[str, ...] = ()
    """Host packages of which only the headers are used, so that their run exports do not apply."""
    run: tuple[str, ...] = ()
    pins: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Entries for the variant file."""
    driver_library: str = ""
    """The soname that it links, if the GPU driver provides that library and no package does."""


@cache
def known_libraries() -> Mapping[str, Library]:
    """Return every known library by name."""
    table = tomllib.loads(files(__package__).joinpath("libraries.toml").read_text(encoding="utf-8"))
    return {name: _parse_library(name, entry) for name, entry in table["library"].items()}


def by_cmake_package(name: str) -> Library | None:
    """Return the library that `find_package(name)` looks for."""
    return _find_library(name, lambda library: library.cmake_packages)


def by_link_name(name: str) -> Library | None:
    """Return the library that a CMake target, a plain library name or a pkg-config module refers to."""
    return _find_library(name.removeprefix("-l"), lambda library: library.targets + library.link_names)


def by_header(name: str) -> Library | None:
    """Return the library that an `#include` refers to, among those that build files need not mention."""
    return _find_library(name, lambda library: library.headers)


def by_windows_lib(file_name: str) -> Library | None:
    """Return the library that a `.lib` or `.dll` file, with or without its folder, belongs to."""
    name = file_name.replace("\\", "/").rpartition("/")[2].lower()
    return _find_library(name.removesuffix(".lib").removesuffix(".dll"), lambda library: library.windows_libs)


def by_property(name: str) -> Library | None:
    """Return the library whose location a property such as `OPENCV_PATH` holds."""
    return _find_library(name, lambda library: library.properties)


def _parse_library(name: str, entry: Mapping[str, Any]) -> Library:
    fields: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value for key, value in entry.items()
    }
    return Library(name=name, **fields)


def _find_library(name: str, patterns: Callable[[Library], Iterable[str]]) -> Library | None:
    for library in known_libraries().values():
        if any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns(library)):
            return library
    return None
