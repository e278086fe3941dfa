"""Defines a project's variant axes, the GCC version for each toolkit, and the variants' build numbers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from forgeline.cuda import Version, find_toolkit
from forgeline.errors import InputError
from forgeline.scaffold.project import CPU, DEFAULT_BLAS, FeedstockSpec

_DEFAULT_GCC = 14
_OLDEST_NVCC = Version(12, 0)  # conda-forge has no nvcc before it


@dataclass(frozen=True, kw_only=True)
class Axes:
    """The values of each axis, least preferred first. An axis that the project lacks is empty."""

    cuda: tuple[str, ...]
    blas: tuple[str, ...]
    mpi: tuple[str, ...]
    python: tuple[str, ...] = ()

    @classmethod
    def of(cls, project: FeedstockSpec) -> "Axes":
        used = {library.axis for part in project.parts for library in part.libraries}
        return cls(
            cuda=cuda_axis(project.cuda),
            blas=blas_axis(project.blas)[::-1] if "blas" in used else (),
            mpi=project.mpi if "mpi" in used else (),
            python=project.python if "python" in used else (),
        )

    @property
    def has_cpu_and_cuda(self) -> bool:
        return CPU in self.cuda and len(self.cuda) > 1

    @property
    def toolkits(self) -> tuple[str, ...]:
        return tuple(value for value in self.cuda if value != CPU)

    @property
    def gcc(self) -> tuple[int, ...]:
        """The GCC version for each value of `cuda`; a single version if there is no CUDA axis."""
        return tuple(map(gcc_for, self.cuda or (CPU,)))

    @property
    def ranks(self) -> dict[str, str]:
        """Jinja expressions by variable name. Their sum is what a variant adds to the build number."""
        terms = (
            ("cuda_rank", "cuda_compiler_version", self.cuda, 100),
            ("mpi_rank", "mpi", self.mpi, 20),
            ("blas_rank", "blas_impl", self.blas, 10),
        )
        return {
            name: _rank_expression(key, values, step) for name, key, values, step in terms if len(values) > 1
        }


def gcc_for(cuda: str) -> int:
    limit = None if cuda == CPU else find_toolkit(cuda).max_gcc
    return min(limit or _DEFAULT_GCC, _DEFAULT_GCC)


def cuda_axis(values: Iterable[str]) -> tuple[str, ...]:
    """Validate and sort CUDA versions as users type them, with `CPU` first. `CPU` alone gives no axis."""
    wanted = set(values)
    cpu = {value for value in wanted if value.lower() in ("none", "cpu")}
    versions = sorted({Version.parse(value) for value in wanted - cpu})
    if versions and versions[0] < _OLDEST_NVCC:
        raise InputError(
            f"conda-forge has no nvcc for CUDA {versions[0]}",
            fix=f"Choose CUDA {_OLDEST_NVCC} or newer, written as in 12.8.",
        )
    toolkits = tuple(map(str, versions))
    return (CPU, *toolkits) if cpu and toolkits else toolkits


def blas_axis(values: Iterable[str]) -> tuple[str, ...]:
    """Validate BLAS names as users type them, and keep their order."""
    names = tuple(dict.fromkeys(value.lower() for value in values))
    if unknown := [name for name in names if name not in DEFAULT_BLAS]:
        raise InputError(f"{unknown[0]!r} is not a known BLAS", fix=f"Choose from {', '.join(DEFAULT_BLAS)}.")
    return names


def python_axis(values: Iterable[str]) -> tuple[str, ...]:
    """Validate and sort Python versions as users type them."""
    versions = set(values)
    if wrong := sorted(value for value in versions if not re.fullmatch(r"3\.(9|[1-9][0-9])", value)):
        raise InputError(f"{wrong[0]!r} is not a Python version", fix="Name 3.9 or newer, as in 3.12,3.13.")
    return tuple(sorted(versions, key=Version.parse))


def python_pin(version: str) -> str:
    """The value of the variant key `python`, as in conda-forge's pins. It rules out free-threaded builds."""
    minor = int(version.partition(".")[2])
    return f"{version}.* *_{'cpython' if minor < 13 else f'cp3{minor}'}"


def _rank_expression(key: str, values: tuple[str, ...], step: int) -> str:
    # A chain of conditions, since linters evaluate the recipe with no variant and a lookup would fail there.
    steps = [f'{rank * step} if {key} == "{value}" else ' for rank, value in enumerate(values) if rank]
    return "".join(reversed(steps)) + "0"
