"""Tell a CUDA build from a CPU build, and one BLAS from another, by build string and requirements."""

import re
from collections.abc import Iterable, Sequence
from typing import Protocol

from forgeline.cuda import (
    TOOLKIT_PINS,
    is_toolkit_package,
)
from forgeline.model.records import PackageRecord
from forgeline.model.specs import spec_name

BLAS_NAMES = {"mkl": "MKL", "openblas": "OpenBLAS", "blis": "BLIS"}
GENERIC_BLAS = ("libblas", "libcblas", "liblapack", "liblapacke")
MPI_PACKAGES = {
    "mpich": "mpich",
    "openmpi": "openmpi",
    "mvapich": "mvapich",
    "impi": "impi_rt",
    "msmpi": "msmpi",
    "impi-devel": "impi_rt",
}
"""The package of each MPI implementation, by the name that variants give it."""
NO_MPI = "nompi"
_PLACEHOLDER_BYTES = 50_000
_CUDA_IN_BUILD = re.compile(
    r"(?<![a-z])(?<!no_)(?<!non_)(?<!without_)cuda(?!_?(?:none|off|free))", re.IGNORECASE
)


class Build(Protocol):
    """A channel's record of a package, or the package's own metadata."""

    @property
    def name(self) -> str: ...

    @property
    def build(self) -> str: ...

    @property
    def depends(self) -> Sequence[str]: ...


def _has_word(build: str, word: str) -> bool:
    """Words may run into digits and into the hash: `py312cpuh1a2b3c4_0`. `nomkl` is not `mkl`."""
    pattern = rf"(?<![a-z])(?<!no_){word}(?:only)?(?:h[0-9a-f]{{7}}|(?![a-z]))"
    return re.search(pattern, build.lower()) is not None


def says_cuda(build: str) -> bool:
    return _CUDA_IN_BUILD.search(build) is not None


def says_cpu(build: str) -> bool:
    return (_has_word(build, "cpu") or _has_word(build, "(?:no_?cuda|cuda_?none)")) and not says_cuda(build)


def blas_of(build: str) -> str | None:
    """The key in `BLAS_NAMES` that a build string names.

    The variant is not asked: its `blas_impl` is often set for builds that use no BLAS, or another.
    """
    named = [name for name in BLAS_NAMES if _has_word(build, name)]
    return named[0] if len(named) == 1 else None


def mpi_of(build: str) -> str | None:
    """`NO_MPI`, or the key in `MPI_PACKAGES` that a build string names."""
    named = [name for name in (NO_MPI, *MPI_PACKAGES) if _has_word(build, name)]
    return named[0] if len(named) == 1 else None


def flavor_of(build: str) -> str:
    """A build string without what changes from release to release: its hash and its number."""
    return re.sub(r"_?h[0-9a-f]{7}|(?:^|_)\d+$", "", build)


def cuda_specs(requirements: Iterable[str]) -> list[str]:
    """The specs that ask for the driver or pin the toolkit, with or without a version."""
    return [spec for spec in requirements if spec_name(spec) in ("__cuda", *TOOLKIT_PINS)]


def needs_toolkit(specs: Iterable[str]) -> bool:
    """Whether any of the specs asks for a package of the CUDA toolkit."""
    return any(is_toolkit_package(spec_name(spec)) for spec in specs)


def needs_driver(specs: Iterable[str]) -> bool:
    return "__cuda" in map(spec_name, specs)


def uses_cuda(package: Build) -> bool:
    """Whether its build string says CUDA, or it depends on the driver or the toolkit."""
    return says_cuda(package.build) or needs_driver(package.depends) or needs_toolkit(package.depends)


def is_cuda_build(package: Build) -> bool:
    """Whether it uses CUDA or is part of it. A `cpu` label wins, and a constraint on CUDA does not count."""
    return not says_cpu(package.build) and (uses_cuda(package) or is_toolkit_package(package.name))


def is_gpu_package(package: Build) -> bool:
    """Whether it is built with CUDA, and is not part of the toolkit."""
    return is_cuda_build(package) and not is_toolkit_package(package.name)


def is_placeholder(record: PackageRecord) -> bool:
    """Whether it is an empty build that stands for the system's own copy, as MPI's `external` builds do.

    Some of those lost their label. They still select the `mpi` metapackage under their own name.
    """
    is_mpi = any(spec.split()[::2] == ["mpi", record.name] for spec in record.depends)
    return record.size < _PLACEHOLDER_BYTES and (is_mpi or _has_word(record.build, "external"))
