"""Work out which GPUs a package can run on."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from forgeline.audit.toolkit import toolkit_of
from forgeline.binary import Binary, GpuImage, Package
from forgeline.cuda import GPUS, TOOLKITS, Gpu, Verdict, Version, toolkit_of_ptx, verdict, worst

_ARCHITECTURE_WORD = re.compile(
    r"(?<![a-z])(?:(?:sm|compute|cc|arch|cuda|cu)[_-]?v?\d+(?:\.\d+)?[af]?"
    r"|kepler|maxwell|pascal|volta|turing|ampere|ada|hopper|blackwell)(?![a-z])"
)
_IMAGE_SUFFIX = re.compile(r"\.(cubin|fatbin|ptx)$")


@dataclass(frozen=True, kw_only=True)
class GpuSupport:
    """How a package runs on one GPU."""

    verdict: Verdict
    limited_by: tuple[str, ...] = ()
    """Paths of the binaries that cannot run or, for `jit`, that must be compiled first."""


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


def driver_for(image: GpuImage) -> Version:
    """The lowest CUDA level of a driver that compiles this PTX."""
    if image.ptx_isa is None:
        return Version(0, 0)
    if toolkit := toolkit_of_ptx(image.ptx_isa):
        return toolkit.version
    newest = TOOLKITS[-1].version
    return Version(newest.major, newest.minor + 1)


def _support(
    package: Package, groups: Sequence[list[Binary]], gpu: Version, driver: Version | None
) -> GpuSupport | None:
    if not groups:
        return None
    toolkit = toolkit_of(package) if driver else None
    too_old = bool(driver and toolkit and driver < toolkit.min_driver_cuda)
    verdicts = ["none" if too_old else _verdict(group, gpu, driver) for group in groups]
    overall = worst(verdicts)
    limiting = (group for group, own in zip(groups, verdicts, strict=True) if own == overall != "native")
    return GpuSupport(
        verdict=overall, limited_by=tuple(binary.path for group in limiting for binary in group)
    )


def _verdict(group: Iterable[Binary], gpu: Version, driver: Version | None) -> Verdict:
    images = (image for binary in group for image in binary.images)
    return verdict((image.arch for image in images if not driver or driver >= driver_for(image)), gpu)


def _path_without_arch(binary: Binary) -> str:
    """Its path without the words that name an architecture, bare numbers included."""
    path = _ARCHITECTURE_WORD.sub("", _IMAGE_SUFFIX.sub("", binary.path.lower()))
    numbers = "|".join(str(arch.number) for arch in binary.archs)
    return re.sub(r"[/_.-]+", "", re.sub(rf"(?<!\d)(?:{numbers})[af]?(?![a-z\d])", "", path))
