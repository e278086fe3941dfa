"""A model of the NVIDIA driver: how the kernels of one binary run on a GPU.

The driver decides for each compilation unit. It takes machine code that fits, else PTX. Relocatable units
are loaded as the device link wrote them; if none of its images fits, the driver links those that have code
for the GPU. It does not compile LTO code.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from forgeline.binary.gpu_model import DeviceLink, GpuCode, GpuImage, GpuUnit, Images
from forgeline.cuda import GPUS, TOOLKITS, Verdict, Version, toolkit_of_ptx, verdict, worst

ZSTD_DRIVER = Version(12, 4)

_DESKTOP_GPUS = tuple(gpu.capability for gpu in GPUS if gpu.is_mainstream)
_LARGE_LIBRARY = 10  # containers
_MANY_TARGET_LISTS = 4
_MOST = 0.9  # a binary cannot run if more than this share of its containers fail


@dataclass(frozen=True, kw_only=True)
class BinarySupport:
    verdict: Verdict
    """How its kernels run, apart from those in `failing` and `unused`."""
    failing: tuple[GpuUnit, ...] = ()
    """The units that have no code for the GPU although others do."""
    unused: tuple[GpuUnit, ...] = ()
    """Units that have no code for it either, but that look meant for other GPUs only."""


class _Roles(NamedTuple):
    launched: Collection[GpuUnit]
    """The units whose kernels may be launched on any GPU that they fit. The slowest gives the verdict."""
    required: Collection[GpuUnit] = ()
    """Those of them that are expected to fit every GPU."""
    selects: bool = False
    """Whether the binary selects among its units for each GPU, so that the best gives the verdict."""


def binary_support(code: GpuCode, gpu: Version, driver: Version | None = None) -> BinarySupport:
    """`gpu` is a compute capability and `driver` a driver's CUDA level; without one, the newest."""
    verdicts = {unit: unit_verdict(unit, gpu, driver) for unit in code.units}
    roles = _roles(code)
    offered = {verdicts[unit] for unit in roles.launched} - {"none"}
    failing = [unit for unit in roles.required if verdicts[unit] == "none"]
    if not offered or _containers(failing) > _MOST * _containers(roles.launched):
        return BinarySupport(verdict="none")
    return BinarySupport(
        verdict="native" if roles.selects and "native" in offered else worst(offered),
        failing=tuple(failing),
        unused=tuple(unit for unit in code.units if verdicts[unit] == "none" and unit not in failing),
    )


def unit_verdict(unit: GpuUnit, gpu: Version, driver: Version | None = None) -> Verdict:
    if unit.link is None:
        return _verdict(unit.images, gpu, driver)
    if _verdict(unit.link.images, gpu, driver) != "none":
        return _verdict(unit.linked, gpu, driver)
    return worst([_verdict(unit.images, gpu, driver), _relink(unit.link, gpu, driver)])


def driver_for(image: GpuImage) -> Version:
    """The lowest CUDA level of a driver that can decompress the image and, if it is PTX, compile it."""
    lowest = ZSTD_DRIVER if image.zstd else Version(0, 0)
    if image.ptx_isa is None:
        return lowest
    if toolkit := toolkit_of_ptx(image.ptx_isa):
        return max(lowest, toolkit.version)
    newest = TOOLKITS[-1].version
    return Version(newest.major, newest.minor + 1)


@lru_cache(maxsize=4096)
def _verdict(images: Images, gpu: Version, driver: Version | None) -> Verdict:
    return verdict((image.arch for image in images if not driver or driver >= driver_for(image)), gpu)


@lru_cache(maxsize=256)
def _relink(link: DeviceLink, gpu: Version, driver: Version | None) -> Verdict:
    """How the driver's own device link goes. It skips members without code, and fails if one is needed."""
    for user, owner in link.uses:
        if _verdict(user, gpu, driver) != "none" and _verdict(owner, gpu, driver) == "none":
            return "none"
    return "jit" if any(_verdict(member, gpu, driver) == "jit" for member in link.members) else "native"


@lru_cache(maxsize=256)
def _roles(code: GpuCode) -> _Roles:
    """Tell a library's optional kernels from a mistake in its build.

    What a program launches cannot be read from it. But a mistake leaves one or two odd lists of targets,
    whereas cuBLAS and cuDNN have many.
    """
    compiled = [unit for unit in code.units if not unit.embedded]
    served = {u: frozenset(gpu for gpu in _DESKTOP_GPUS if unit_verdict(u, gpu) != "none") for u in compiled}
    lists = set(served.values())
    is_large = _containers(compiled) >= _LARGE_LIBRARY
    if is_large and len(lists) >= _MANY_TARGET_LISTS:
        return _Roles(launched=compiled, selects=True)

    def is_optional(unit: GpuUnit) -> bool:
        own = served[unit]
        if not (wider := [gpus for gpus in lists if own < gpus]):
            return False
        if unit.named_for_gpu or all(image.arch.suffix for image in unit.images | unit.linked):
            return True
        needs_newer_gpu = bool(own) and any(max(gpus - own) < min(own) for gpus in wider)
        return is_large and needs_newer_gpu

    required = [unit for unit in compiled if not is_optional(unit)]
    return _Roles(launched=required if is_large else code.units, required=required)


def _containers(units: Collection[GpuUnit]) -> int:
    return sum(unit.containers for unit in units)
