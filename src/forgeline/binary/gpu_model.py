"""The GPU code of a binary, as data."""

from dataclasses import dataclass, field

from forgeline.cuda import Arch, Version
from forgeline.util.text import join_words


@dataclass(frozen=True, kw_only=True)
class GpuImage:
    """The GPU code of one binary for one architecture."""

    arch: Arch
    ptx_isa: Version | None = None
    """For PTX, its `.version`, which decides how new a driver must be."""
    embedded: bool = False
    """Whether it is in ordinary data, not in nvcc's section, so that the program loads it itself."""
    zstd: bool = False
    """Whether it is compressed with zstd, which older drivers cannot read."""


Images = frozenset[GpuImage]


@dataclass(frozen=True, kw_only=True)
class DeviceLink:
    """Relocatable units that are loaded together. If no linked image fits a GPU, the driver links them."""

    images: Images = frozenset()
    """What was linked ahead of time, including images that lack some or all of the kernels."""
    members: frozenset[Images] = frozenset()
    """The relocatable code of each unit, with or without kernels."""
    uses: frozenset[tuple[Images, Images]] = frozenset()
    """Pairs of members, of which the first needs a device function or a variable of the second."""


@dataclass(frozen=True, kw_only=True)
class GpuUnit:
    """The compilation units of a binary that have kernels and the same images, and so run on the same GPUs.

    All the code that a binary embeds in its data is one unit, since the program chooses among it.
    """

    images: Images
    link: DeviceLink | None = None
    linked: Images = frozenset()
    """Those of the link's images that hold its kernels."""
    containers: int = 1
    kernels: tuple[str, ...] = ()
    """The names of its first few kernels, demangled."""
    has_more_kernels: bool = True
    """Whether it may have other kernels than those."""
    named_for_gpu: bool = False
    """Whether the kernels' names mention an architecture, as in `ampere_sgemm` or `Sm90`."""

    @property
    def embedded(self) -> bool:
        return any(image.embedded for image in self.images)

    @property
    def label(self) -> str:
        """Its kernels in a message: `fill`, or `fill, scale and other kernels`."""
        if not self.kernels:
            return "kernels whose names could not be read"
        names = [*self.kernels, *(["other kernels"] if self.has_more_kernels else [])]
        return join_words(names, limit=len(names))


@dataclass(frozen=True, kw_only=True)
class GpuCode:
    images: Images = frozenset()
    """The images of all units. Those without a kernel are left out."""
    units: tuple[GpuUnit, ...] = field(default=(), repr=False)
    has_unlinked_lto: bool = False
    """Whether it is an object or archive with LTO code, whose GPUs are chosen when it is linked."""
