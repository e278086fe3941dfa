"""The GPU code of a binary, as data."""

from dataclasses import dataclass

from forgeline.cuda import Arch, Version


@dataclass(frozen=True, kw_only=True)
class GpuImage:
    """The GPU code of one binary for one architecture."""

    arch: Arch
    ptx_isa: Version | None = None
    """For PTX, its `.version`, which decides how new a driver must be."""
    embedded: bool = False
    """Whether it is in ordinary data, not in nvcc's section, so that the program loads it itself."""


@dataclass(frozen=True, kw_only=True)
class GpuCode:
    images: frozenset[GpuImage] = frozenset()
