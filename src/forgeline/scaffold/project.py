"""Defines `FeedstockSpec`, the description of a project from which a feedstock is generated."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from forgeline.errors import InputError
from forgeline.platforms import DEFAULT_PLATFORM
from forgeline.scaffold.libraries import Library
from forgeline.scaffold.quoting import Value

CPU = "None"
"""conda-forge's value of `cuda_compiler_version` for a build without CUDA."""

NO_MPI = "nompi"

DEFAULT_CUDA = ("12.8", "13.0")
DEFAULT_BLAS = ("mkl", "openblas")
DEFAULT_MPI = ("mpich", "openmpi")
DEFAULT_PYTHON = ("3.12", "3.13")

BLA_VENDORS = {"mkl": "Intel10_64_dyn", "openblas": "OpenBLAS"}
"""BLA_VENDOR values for FindBLAS. MKL's single dynamic library picks its threading layer at run time."""

BUILD_FOLDER = "build-conda"
"""Where the build script builds, below the source folder."""

When = str
"""`always`, `cpu`, `cuda`, `mpi`, or one value of an axis: `cuda12.8`, `mkl`, `nompi`, `py3.12` and so on."""

Language = Literal["c", "cxx", "fortran"]
RecipeFormat = Literal["recipe.yaml", "meta.yaml"]


@dataclass(frozen=True, kw_only=True)
class VariantPart:
    """The dependencies, build settings and installed files of the variants that meet one condition."""

    when: When = "always"
    libraries: tuple[Library, ...] = ()
    """CUDA libraries are left out of CPU builds, whatever `when` says."""
    run: tuple[str, ...] = ()
    """Run requirements, beside those that run_exports add."""
    setup: tuple[str, ...] = ()
    """Shell commands that run before the build system."""
    definitions: Mapping[str, Value] = field(default_factory=dict)
    """Passed to the build system, as in `-DNAME=VALUE`."""
    install: tuple[str, ...] = ()
    """Shell commands that run after the build system."""
    files: tuple[str, ...] = ()
    """Installed files or folders that the package's test checks for, such as `lib/libfoo.so`."""


@dataclass(frozen=True, kw_only=True)
class RecipeSource:
    """An entry of the recipe's `source` section: a path, an address with a checksum, or a commit."""

    path: str = "."
    """Absolute, or relative to the feedstock's root."""
    url: str = ""
    sha256: str = ""
    file_name: str = ""
    """The name under which to save a download that must not be unpacked."""
    commit: str = ""
    """Makes `url` a git repository."""
    target: str = ""
    """Where it appears in the build's source folder."""


@dataclass(frozen=True, kw_only=True)
class BuildScript:
    """How the build script calls the project's build system. The settings are in the array `options`."""

    tools: tuple[str, ...]
    first_options: str = "options=()"
    option_prefix: str = "-D"
    commands: str


def cmake_script(folder: str = ".", *, installs: bool = True) -> BuildScript:
    """`folder` is that of the top CMakeLists.txt, as a shell word."""
    commands = [
        f'cmake -G Ninja -S {folder} -B {BUILD_FOLDER} "${{options[@]}}"',
        f'cmake --build {BUILD_FOLDER} --parallel "${{CPU_COUNT}}"',
        *[f"cmake --install {BUILD_FOLDER}"] * installs,
    ]
    return BuildScript(
        tools=("cmake", "ninja"),
        first_options=(
            'read -ra options <<< "${CMAKE_ARGS}"\n'
            'options+=(-DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="${PREFIX}" '
            "-DCMAKE_INSTALL_LIBDIR=lib)"
        ),
        commands="\n".join(commands),
    )


@dataclass(frozen=True, kw_only=True)
class PackageTest:
    commands: tuple[str, ...]
    recipe_files: tuple[str, ...] = ()
    source_files: tuple[str, ...] = ()
    requirements: tuple[str, ...] = ()
    compilers: tuple[Language, ...] = ()
    """With any of these, CUDA builds also get nvcc."""


@dataclass(frozen=True, kw_only=True)
class PythonPackage:
    imports: tuple[str, ...] = ()
    entry_points: tuple[str, ...] = ()
    abi3: bool = False
    """Whether one build serves every Python from the axis's only value on."""


@dataclass(frozen=True, kw_only=True)
class FeedstockSpec:
    name: str
    """A conda package name: see `to_package_name`."""
    version: str = "0.1.0"
    summary: str = ""
    homepage: str = ""
    license: str = ""
    """An SPDX expression."""
    license_files: tuple[str, ...] = ()
    """Relative to the build's source folder."""
    sources: tuple[RecipeSource, ...] = (RecipeSource(),)
    languages: tuple[Language, ...] = ("c", "cxx")

    cuda: tuple[str, ...] = ()
    """The CUDA axis: toolkit versions, with `CPU` if it also builds without. Empty if it has no CUDA."""
    architectures: Mapping[str, str] = field(default_factory=dict)
    """CUDAARCHS by toolkit version. Without an entry, nvcc's activation script sets it."""
    blas: tuple[str, ...] = DEFAULT_BLAS
    """The BLAS axis, preferred first. Like the next two, it is used only if a library has that axis."""
    mpi: tuple[str, ...] = DEFAULT_MPI
    """Least preferred first."""
    python: tuple[str, ...] = DEFAULT_PYTHON
    skipped: tuple[tuple[When, ...], ...] = ()
    """Combinations of axis values that cannot be built."""
    platforms: tuple[str, ...] = (DEFAULT_PLATFORM,)

    parts: tuple[VariantPart, ...] = ()
    script: BuildScript = field(default_factory=cmake_script)
    recipe_files: Mapping[str, str] = field(default_factory=dict)
    """More files for the recipe's folder."""
    run_export: str = ""
    """The upper bound of the package's own run export, such as `x.x`. Empty for none."""
    python_package: PythonPackage | None = None
    tests: tuple[PackageTest, ...] = ()

    def __post_init__(self) -> None:
        if to_package_name(self.name) != self.name:
            raise InputError(
                f"{self.name!r} is not a conda package name", fix=f"Use {to_package_name(self.name)!r}."
            )
        if not is_version(self.version):
            raise InputError(
                f"{self.version!r} is not a conda version", fix="Use digits, letters and dots, as in 1.2.0."
            )


def to_package_name(text: str) -> str:
    """Convert a project's name to a conda package name: `Café Tools` gives `cafe-tools`."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9_.]+", "-", plain.replace("++", "pp")).strip("-._") or "project"


def is_version(text: str) -> bool:
    return re.fullmatch(r"[0-9][0-9a-z]*([._][0-9a-z]+)*", text) is not None
