"""conda-forge's conventions for extensions of PyTorch."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from forgeline.conda.solver import Solver
from forgeline.cuda import Version, find_toolkit
from forgeline.cuda.arch_lists import parse_archs, to_torch
from forgeline.errors import UnavailableError
from forgeline.model.solutions import DEFAULT_CHANNELS
from forgeline.platforms import DEFAULT_PLATFORM
from forgeline.scaffold.libraries import Library, known_libraries
from forgeline.scaffold.project import FeedstockSpec, VariantPart

_CPU_BUILD = Library(name="pytorch-cpu", host=("pytorch * cpu*",))
_CUDA_BUILD = Library(
    name="pytorch-cuda",
    axis="cuda",
    host=("pytorch * cuda*", "cuda-cudart-dev"),
    headers_from=("libcublas-dev", "libcusolver-dev", "libcusparse-dev"),  # PyTorch's own include them
    run=("pytorch * cuda*",),
)


@dataclass(frozen=True, kw_only=True)
class PyTorchRelease:
    library: Library
    """With the release as its pin, since an extension works with only one."""
    toolkits: tuple[str, ...] = ()
    """Those that its GPU builds were made with."""


def choose_release(solver: Solver, spec: str, toolkits: Sequence[str] | None) -> PyTorchRelease:
    """The newest release that has builds for these toolkits; for any if empty; for the CPU if None."""
    library = known_libraries()["pytorch"]
    made_with = defaultdict[Version, set[str]](set)
    with suppress(UnavailableError):
        for record in solver.search([spec], DEFAULT_CHANNELS, DEFAULT_PLATFORM):
            release = Version.parse(".".join(record.version.split(".")[:2]))
            made_with[release].update(map(".".join, re.findall(r"^cuda(1[2-9])(\d)", record.build)))

    def score(release: Version) -> tuple[int, Version]:
        own = made_with[release]
        if toolkits is None:
            return 0, release
        # A build for CUDA 12.6 also serves 12.8.
        served = (any(one[:2] == asked[:2] and one <= asked for one in own) for asked in toolkits)
        return sum(served) if toolkits else bool(own), release

    if not made_with:
        return PyTorchRelease(library=library)
    best = max(made_with, key=score)
    pins = dict.fromkeys(("pytorch", "libtorch"), str(best))
    return PyTorchRelease(library=replace(library, pins=pins), toolkits=tuple(sorted(made_with[best])))


def with_build(libraries: tuple[Library, ...], *, has_cuda: bool) -> tuple[Library, ...]:
    """If PyTorch is among the libraries, add the requirement on its CUDA or CPU build."""
    if any(library.name == "pytorch" for library in libraries):
        return (*libraries, _CUDA_BUILD if has_cuda else _CPU_BUILD)
    return libraries


def architecture_parts(project: FeedstockSpec) -> Iterator[VariantPart]:
    for version, architectures in project.architectures.items():
        listed = to_torch(parse_archs(architectures, find_toolkit(version)))
        yield VariantPart(when=f"cuda{version}", setup=(f'export TORCH_CUDA_ARCH_LIST="{listed}"',))
