"""The table of CUDA toolkits: their compilers, architectures and drivers.

Add a new release here. It may also bring GPUs (`gpus.py`), sonames (`libraries.py`) and nvcc options
(`nvcc/options.py`).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from forgeline.cuda.archs import Arch, is_jetson
from forgeline.cuda.gpus import GPUS, Gpu
from forgeline.cuda.versions import Version

# Compiler limits are those of the last update of each release; the driver is that of its first.
# A limit of None is not known, and so is not checked.
_RELEASES = (
    # CUDA  GCC clang C++ glibc   PTX    driver    architectures gained and lost
    ("9.0",   6,  3,  14, "2.12", "6.0", "384.81", "+30 +32 +35 +37 +50 +52 +53 +60 +61 +62 +70"),
    ("9.1",   6,  4,  14, "2.12", "6.1", "390.46", "+72"),
    ("9.2",   7,  5,  14, "2.12", "6.2", "396.26", ""),
    ("10.0",  7,  6,  14, "2.12", "6.3", "410.48", "+75"),
    ("10.1",  8,  8,  14, "2.12", "6.4", "418.39", ""),
    ("10.2",  8,  8,  14, "2.12", "6.5", "440.33", ""),
    ("11.0",  9,  9,  17, "2.17", "7.0", "450.36", "-30 -32 +80"),
    ("11.1", 10, 10,  17, "2.17", "7.1", "455.23", "+86"),
    ("11.2", 10, 11,  17, "2.17", "7.2", "460.27", ""),
    ("11.3", 10, 11,  17, "2.17", "7.3", "465.19", ""),
    ("11.4", 11, 12,  17, "2.17", "7.4", "470.42", "+87"),
    ("11.5", 11, 12,  17, "2.17", "7.5", "495.29", ""),
    ("11.6", 11, 13,  17, "2.17", "7.6", "510.39", ""),
    ("11.7", 11, 13,  17, "2.17", "7.7", "515.43", ""),
    ("11.8", 11, 14,  17, "2.17", "7.8", "520.61", "+89 +90"),
    ("12.0", 12, 14,  20, "2.17", "8.0", "525.60", "-35 -37 +90a"),
    ("12.1", 12, 15,  20, "2.17", "8.1", "530.30", ""),
    ("12.2", 12, 15,  20, "2.17", "8.2", "535.54", ""),
    ("12.3", 12, 16,  20, "2.17", "8.3", "545.23", ""),
    ("12.4", 13, 17,  20, "2.17", "8.4", "550.54", ""),
    ("12.5", 13, 17,  20, "2.17", "8.5", "555.42", ""),
    ("12.6", 13, 18,  20, "2.17", "8.5", "560.28", ""),
    ("12.8", 14, 19,  20, "2.17", "8.7", "570.26", "+100 +100a +101 +101a +120 +120a"),
    ("12.9", 14, 19,  20, "2.17", "8.8", "575.51", "+100f +101f +120f +103 +103a +103f +121 +121a +121f"),
    ("13.0", 15, 20,  20, "2.28", "9.0", "580.65",
     "-50 -52 -53 -60 -61 -62 -70 -72 -101 -101a -101f +88 +110 +110a +110f"),
    ("13.1", 15, 21,  20, "2.28", "9.1", "590.44", ""),
    ("13.2", 15, 21,  20, "2.28", "9.2", "595.45", ""),
    ("13.3", 15, None, 23, "2.28", "9.3", "610.43", ""),
)  # fmt: skip

_RENAMED = {101: 110, 110: 101}  # Jetson Thor, before and since CUDA 13

# The first of each generation, and those later ones that add instructions worth compiling for.
_WORTH_BUILDING = (30, 35, 50, 60, 70, 75, 80, 86, 89, 90, 100, 120)


@dataclass(frozen=True, kw_only=True)
class Toolkit:
    """One CUDA release. For one that is not in the table, what cannot be known is `None`."""

    version: Version
    known: bool = True
    """If false, report `unknown-toolkit`; the methods then reject only what is certainly wrong."""
    archs: tuple[Arch, ...] = ()
    """Its targets as SASS, oldest first. For an unknown toolkit, those of the known one before it."""
    max_gcc: int | None = None
    max_clang: int | None = None
    max_cxx: int | None = None
    min_glibc: Version | None = None
    """The oldest sysroot that conda-forge's packages of it work with."""
    ptx_isa: Version | None = None
    driver: str | None = None
    """The driver that came with it: the oldest that can compile its PTX."""

    def __str__(self) -> str:
        return f"CUDA {self.version}"

    @property
    def min_driver_cuda(self) -> Version:
        """The lowest `__cuda` that runs its machine code. Since CUDA 11, any of the same major does."""
        return Version(self.version.major, 0) if self.version.major >= 11 else self.version

    @property
    def gpus(self) -> tuple[Gpu, ...]:
        """The desktop and data-centre GPUs that it has machine code for."""
        return tuple(gpu for gpu in GPUS if gpu.is_mainstream and Arch.of(gpu.capability) in self.archs)

    @property
    def default_archs(self) -> tuple[Arch, ...]:
        """Machine code for all of `gpus`, and PTX for future ones."""
        sass = [arch for arch in self.archs if arch.number in _WORTH_BUILDING and not arch.suffix]
        return (*sass, *(arch.ptx for arch in sass[-1:]))

    def supports(self, arch: Arch) -> bool:
        """Whether nvcc accepts the target. An unknown toolkit may accept any that was not dropped."""
        if self.known or arch.sass in self.archs:
            return arch.sass in self.archs
        return not self.archs or (arch.number > self.archs[0].number and not self.dropped(arch))

    def dropped(self, arch: Arch) -> bool:
        """Whether the target is missing because it is too old, rather than too new or made up."""
        if not self.archs or arch.sass in self.archs:
            return False
        earlier = (toolkit for toolkit in TOOLKITS if toolkit.version < self.version)
        return arch.number < self.archs[0].number or any(arch.sass in toolkit.archs for toolkit in earlier)

    def replacement(self, arch: Arch) -> Arch:
        """The nearest target that the toolkit accepts.

        That is the same GPU under another name; else, for a dropped target, the next newer one; else the
        newest older PTX, which the driver compiles for the GPU that was meant.
        """
        if self.supports(arch):
            return arch
        renamed = replace(arch, number=_RENAMED.get(arch.number, arch.number))
        for same_gpu in (renamed, arch.plain, renamed.plain):
            if same_gpu.sass in self.archs:
                return same_gpu
        plain = [known for known in self.archs if not known.suffix and not is_jetson(known.capability)]
        if self.dropped(arch):
            return replace(next(known for known in plain if known > arch), kind=arch.kind)
        return max(known for known in plain if known < arch).ptx


def _read_releases() -> Iterator[Toolkit]:
    archs: set[Arch] = set()
    for version, gcc, clang, cxx, glibc, ptx_isa, driver, changes in _RELEASES:
        for change in changes.split():
            (archs.add if change[0] == "+" else archs.remove)(Arch.parse(f"sm_{change[1:]}"))
        yield Toolkit(
            version=Version.parse(version),
            archs=tuple(sorted(archs)),
            max_gcc=gcc,
            max_clang=clang,
            max_cxx=cxx,
            min_glibc=Version.parse(glibc),
            ptx_isa=Version.parse(ptx_isa),
            driver=driver,
        )


TOOLKITS = tuple(_read_releases())
"""Every known release, oldest first."""


def find_toolkit(version: Version | str) -> Toolkit:
    """The toolkit of a version such as `12.8` or `12.8.93`. Any version gives one: see `Toolkit.known`."""
    if isinstance(version, str):
        version = Version.parse(version)
    before = next((toolkit for toolkit in reversed(TOOLKITS) if toolkit.version <= version), None)
    if before is None:
        return Toolkit(version=version, known=False)
    if before.version == version:
        return before
    return Toolkit(version=version, known=False, archs=before.archs, min_glibc=before.min_glibc)


def toolkit_of_ptx(isa: Version) -> Toolkit | None:
    """The oldest toolkit whose driver reads PTX of this `.version`, or `None` if that is newer than all."""
    return next((toolkit for toolkit in TOOLKITS if toolkit.ptx_isa and toolkit.ptx_isa >= isa), None)
