"""The data that is read from binaries and packages."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from forgeline.binary.cpu_code import CpuCode
from forgeline.binary.gpu_model import GpuCode, GpuImage
from forgeline.binary.layout import BinaryKind
from forgeline.binary.linkage import Linkage
from forgeline.cuda import Arch
from forgeline.model.records import PackageRecord
from forgeline.platforms import DEFAULT_PLATFORM, system_of


@dataclass(frozen=True, kw_only=True)
class Binary:
    path: str
    kind: BinaryKind
    linkage: Linkage = field(default_factory=Linkage)
    gpu: GpuCode = field(default_factory=GpuCode)
    cpu: CpuCode = field(default_factory=CpuCode)
    names: frozenset[str] = frozenset()
    """The libraries that its strings name, and that it may therefore open at run time."""
    damage: str = ""
    """Why it could not be read, if it could not."""

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def images(self) -> frozenset[GpuImage]:
        return self.gpu.images

    @property
    def archs(self) -> tuple[Arch, ...]:
        return tuple(sorted({image.arch for image in self.images}))

    @property
    def sass(self) -> tuple[Arch, ...]:
        return tuple(arch for arch in self.archs if arch.kind == "sass")

    @property
    def ptx(self) -> tuple[Arch, ...]:
        return tuple(arch for arch in self.archs if arch.kind == "ptx")


class PackageFile(NamedTuple):
    """A file as it was found, or as `paths.json` lists it. What is not known is `None`."""

    size: int | None = None
    sha256: str | None = None
    link: str | None = None
    """The target of a symbolic link; empty where only the fact of the link is known."""
    placeholder: str | None = None
    """The prefix placeholder in the file, which an installer replaces with the real prefix."""
    absolute_paths: tuple[str, ...] = ()
    """For a file that other builds read, such as a CMake or pkg-config file, the absolute paths in it."""


@dataclass(frozen=True, kw_only=True)
class Metadata:
    """A package's own metadata."""

    name: str = ""
    version: str = ""
    build: str = ""
    build_number: int = 0
    subdir: str = ""
    depends: tuple[str, ...] = ()
    constrains: tuple[str, ...] = ()
    run_exports: tuple[str, ...] = ()
    """The specs of all kinds that it gives to packages built against it."""
    variant: Mapping[str, str] = field(default_factory=dict)
    """The variant keys that it was built with, such as `cuda_compiler_version`."""
    listed: Mapping[str, PackageFile] | None = None
    """The files that it claims to hold, if it has a list."""
    allowed_missing: tuple[str, ...] = ()
    """Globs of the libraries that its recipe allows to be missing."""
    allowed_run_paths: tuple[str, ...] = ()

    def listed_file(self, path: str) -> PackageFile:
        """A file's entry in `listed`, or an empty one."""
        return (self.listed or {}).get(path, PackageFile())

    @property
    def record(self) -> PackageRecord:
        return PackageRecord(
            name=self.name,
            version=self.version,
            build=self.build,
            build_number=self.build_number,
            subdir=self.subdir or DEFAULT_PLATFORM,
            depends=self.depends,
            constrains=self.constrains,
        )


@dataclass(frozen=True, kw_only=True)
class Package:
    """A conda package, packed or installed; or a single binary, whose metadata is empty."""

    path: str
    metadata: Metadata = Metadata()
    files: Mapping[str, PackageFile] = field(default_factory=dict)
    binaries: tuple[Binary, ...] = ()
    script_names: frozenset[str] = frozenset()
    """The libraries that its scripts name."""
    installed: bool = False
    damage: str = ""
    """Why it could not be read, if it could not."""

    @property
    def label(self) -> str:
        """Name, version and build; or the file's name where these are not known."""
        known = filter(None, (self.metadata.name, self.metadata.version, self.metadata.build))
        return " ".join(known) or posixpath.basename(self.path)

    @property
    def is_for_windows(self) -> bool:
        if subdir := self.metadata.subdir:
            return system_of(subdir).binary_format == "PE"
        return any(binary.linkage.is_pe for binary in self.binaries)

    @cached_property
    def needed(self) -> frozenset[str]:
        return frozenset(name for binary in self.binaries for name in binary.linkage.needed)

    @cached_property
    def names(self) -> frozenset[str]:
        """The libraries that any of its files may open at run time."""
        return self.script_names.union(*(binary.names for binary in self.binaries))
