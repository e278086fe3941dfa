"""Defines `FeedstockSpec`, the description of a CMake project from which a feedstock is generated."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from forgeline.errors import InputError
from forgeline.scaffold.libraries import Library

CPU = "None"
"""conda-forge's value of `cuda_compiler_version` for a build without CUDA."""

DEFAULT_CUDA = ("12.8", "13.0")
DEFAULT_BLAS = ("mkl", "openblas")

BLA_VENDORS = {"mkl": "Intel10_64_dyn", "openblas": "OpenBLAS"}
"""BLA_VENDOR values for FindBLAS. MKL's single dynamic library picks its threading layer at run time."""

When = Literal["always", "cuda", "cpu", "mkl", "openblas", "mpich", "openmpi"]
Language = Literal["c", "cxx", "fortran"]


@dataclass(frozen=True, kw_only=True)
class VariantPart:
    """The dependencies, CMake settings and installed files of the variants that meet one condition."""

    when: When = "always"
    libraries: tuple[Library, ...] = ()
    """CUDA libraries are left out of CPU builds, whatever `when` says."""
    definitions: Mapping[str, str] = field(default_factory=dict)
    """Passed to CMake as `-DNAME=VALUE`."""
    files: tuple[str, ...] = ()
    """Installed files or folders that the package's test checks for, such as `lib/libfoo.so`."""


@dataclass(frozen=True, kw_only=True)
class RecipeSource:
    """An entry of the recipe's `source` section."""

    path: str = "."
    """A folder: absolute, or relative to the feedstock's root."""
    target: str = ""
    """Where it appears in the build's source folder, which must end up with CMakeLists.txt at its top."""


@dataclass(frozen=True, kw_only=True)
class FeedstockSpec:
    name: str
    """A conda package name: see `to_package_name`."""
    version: str = "0.1.0"
    summary: str = ""
    homepage: str = ""
    license: str = ""
    """An SPDX expression."""
    license_file: str = ""
    """Relative to the build's source folder."""
    sources: tuple[RecipeSource, ...] = (RecipeSource(),)
    languages: tuple[Language, ...] = ("c", "cxx")
    cuda: tuple[str, ...] = ()
    """The CUDA axis: toolkit versions, with `CPU` if it also builds without. Empty if it has no CUDA."""
    architectures: Mapping[str, str] = field(default_factory=dict)
    """CMAKE_CUDA_ARCHITECTURES by toolkit version. Without an entry, nvcc's activation script sets it."""
    blas: tuple[str, ...] = DEFAULT_BLAS
    """The BLAS axis, preferred first. It is used only if one of the project's libraries has that axis."""
    parts: tuple[VariantPart, ...] = ()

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
