"""Work out which GPUs a package can run on."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from forgeline.audit.driver import BinarySupport, binary_support
from forgeline.audit.toolkit import toolkit_of
from forgeline.binary import Binary, Package
from forgeline.binary.gpu_model import GpuUnit
from forgeline.cuda import GPUS, Gpu, Verdict, Version, worst

_ARCHITECTURE_WORD = re.compile(
    r"(?<![a-z])(?:(?:sm|compute|cc|arch|cuda|cu)[_-]?v?\d+(?:\.\d+)?[af]?"
    r"|kepler|maxwell|pascal|volta|turing|ampere|ada|hopper|blackwell)(?![a-z])"
)
_IMAGE_SUFFIX = re.compile(r"\.(cubin|fatbin|ptx)$")


@dataclass(frozen=True, kw_only=True)
class MissingKernels:
    """The part of a binary that has no code for a GPU on which the rest runs."""

    path: str
    units: tuple[GpuUnit, ...]

    @property
    def names(self) -> tuple[str, ...]:
        """The first few kernels of each unit."""
        return tuple(dict.fromkeys(name for unit in self.units for name in unit.kernels))


@dataclass(frozen=True, kw_only=True)
class GpuSupport:
    """How a package runs on one GPU."""

    verdict: Verdict
    limited_by: tuple[str, ...] = ()
    """Paths of the binaries that cannot run or, for `jit`, that must be compiled first."""
    failing: tuple[MissingKernels, ...] = ()
    """The kernels that fail although the verdict is `native` or `jit`."""
    unused: tuple[MissingKernels, ...] = ()
    """Kernels that would fail too, but that look meant for other GPUs only, as in cuBLAS."""


def support_for(package: Package, gpu: Version, *, driver: Version | None = None) -> GpuSupport | None:
    """The verdict of its worst GPU binary, or `None` if it has none.

    `gpu` is a compute capability and `driver` a driver's CUDA level; without one, any PTX can be compiled.
    """
    return _support(package, alternatives(package.binaries), gpu, driver)


def support_table(package: Package, also: Iterable[Gpu] = ()) -> dict[Gpu, GpuSupport]:
    """The support for every known GPU and those in `also`, oldest first. Empty without GPU code."""
    groups = alternatives(package.binaries)
    gpus = sorted({*GPUS, *also}, key=lambda gpu: gpu.capability)
    return {gpu: found for gpu in gpus if (found := _support(package, groups, gpu.capability, None))}


def alternatives(binaries: Iterable[Binary]) -> list[list[Binary]]:
    """The GPU binaries, in groups whose paths differ only in an architecture or CUDA version.

    A program loads one of `libk_sm70.so` and `libk_sm80.so`, so either may serve a GPU for both.
    """
    groups: dict[str, list[Binary]] = {}
    for binary in binaries:
        if binary.images:
            groups.setdefault(_path_without_arch(binary), []).append(binary)
    return list(groups.values())


def is_jetson_mismatch(package: Package, support: GpuSupport, gpu: Gpu) -> bool:
    """For a verdict of `none`: whether its only cause is that Jetson and desktop machine code differ."""

    def fits_by_number(binary: Binary) -> bool:
        return any(a.may_run_on(gpu.capability) and not a.runs_on(gpu.capability) for a in binary.sass)

    groups = (group for group in alternatives(package.binaries) if group[0].path in support.limited_by)
    return all(any(map(fits_by_number, group)) for group in groups)


def _support(
    package: Package, groups: Sequence[list[Binary]], gpu: Version, driver: Version | None
) -> GpuSupport | None:
    if not groups:
        return None
    toolkit = toolkit_of(package) if driver else None
    if driver and toolkit and driver < toolkit.min_driver_cuda:
        return GpuSupport(verdict="none", limited_by=tuple(b.path for group in groups for b in group))
    chosen = [_best(group, gpu, driver) for group in groups]
    overall = worst(support.verdict for _, support in chosen)
    limiting = (g for g, (_, own) in zip(groups, chosen, strict=True) if own.verdict == overall != "native")
    running = chosen if overall != "none" else []
    return GpuSupport(
        verdict=overall,
        limited_by=tuple(binary.path for group in limiting for binary in group),
        failing=tuple(MissingKernels(path=path, units=own.failing) for path, own in running if own.failing),
        unused=tuple(MissingKernels(path=path, units=own.unused) for path, own in running if own.unused),
    )


def _best(group: Iterable[Binary], gpu: Version, driver: Version | None) -> tuple[str, BinarySupport]:
    """The alternative that serves a GPU best, by its path."""
    return min(
        ((binary.path, binary_support(binary.gpu, gpu, driver)) for binary in group),
        key=lambda found: (found[1].verdict == "none", bool(found[1].failing), found[1].verdict == "jit"),
    )


def _path_without_arch(binary: Binary) -> str:
    """Its path without the words that name an architecture, bare numbers included."""
    path = _ARCHITECTURE_WORD.sub("", _IMAGE_SUFFIX.sub("", binary.path.lower()))
    numbers = "|".join(str(arch.number) for arch in binary.archs)
    return re.sub(r"[/_.-]+", "", re.sub(rf"(?<!\d)(?:{numbers})[af]?(?![a-z\d])", "", path))
