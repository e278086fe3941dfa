"""What differs between conda platforms.

To support another one, add to the tables here. Building on it also needs tool locks (`builders/tool_locks`),
and auditing another file format needs a reader in `binary`.
"""

import platform as host
import re
import sys
from dataclasses import dataclass

from forgeline.errors import InputError

DEFAULT_PLATFORM = "linux-64"
"""Assumed where a command names no platform and does not depend on this machine."""

PLATFORMS = (
    "linux-64", "linux-aarch64", "linux-ppc64le", "osx-64", "osx-arm64", "win-64", "win-arm64",
    "linux-32", "linux-armv6l", "linux-armv7l", "linux-loongarch64", "linux-ppc", "linux-ppc64",
    "linux-riscv32", "linux-riscv64", "linux-s390x", "win-32", "freebsd-32", "freebsd-64", "freebsd-arm64",
    "emscripten-wasm32", "emscripten-wasm64", "wasi-wasm32", "zos-z",
)  # fmt: skip
"""Every conda platform, the common ones first."""

COMMON_PLATFORMS = PLATFORMS[:6]

CONDA_FORGE_LINUX = ("linux-64", "linux-aarch64", "linux-ppc64le", "linux-s390x")
"""The Linux platforms for which conda-forge has packages."""

CONDA_FORGE_WINDOWS = ("win-64", "win-arm64")

WINDOWS_PATH = (
    "", "Library/ucrt64/bin", "Library/mingw-w64/bin", "Library/usr/bin", "Library/bin", "Scripts", "bin",
)  # fmt: skip
"""The folders of an environment that activation puts on PATH on Windows, in order."""

BASELINE_GLIBC = "2.17"
"""What conda-forge assumes of a package that declares no `__glibc`."""

LOCK_GLIBC = "2.28"
"""Locks are solved for this, not for this machine, so that everybody gets the same lock."""

BUILD_IMAGE_GLIBC = "2.34"
"""The glibc of conda-forge's build images."""


@dataclass(frozen=True, kw_only=True)
class OperatingSystem:
    virtual_packages: tuple[str, ...] = ()
    """Those of a typical machine, apart from `__glibc`, `__archspec` and `__cuda`."""
    is_unix: bool = True
    has_glibc: bool = False
    has_cuda: bool = True
    binary_format: str = "ELF"
    script_suffix: str = ".sh"
    system_libraries: tuple[str, ...] = ()
    """Patterns of the libraries that always come from the machine, never from a package."""


@dataclass(frozen=True, kw_only=True)
class Processor:
    name: str
    """As selectors spell it."""
    archspec: str = ""
    """The build string of `__archspec`, where that differs from the name."""
    elf_machine: str | None = None
    """The `e_machine` of its ELF files."""
    pe_machine: str | None = None


_SYSTEMS = {
    "linux": OperatingSystem(
        virtual_packages=("__unix=0", "__linux=4.18"),
        has_glibc=True,
        system_libraries=(
            r"(ld-linux[\w-]*|ld64|linux-vdso)\.so\.\d+",
            r"lib(c|m|mvec|dl|rt|pthread|util|resolv|anl|BrokenLocale)\.so\.\d+",
            r"lib(thread_db|c_malloc_debug|nss_\w+)\.so\.\d+",
        ),
    ),
    "osx": OperatingSystem(
        virtual_packages=("__unix=0", "__osx=14.0"), has_cuda=False, binary_format="Mach-O"
    ),
    "win": OperatingSystem(
        virtual_packages=("__win=10",), is_unix=False, binary_format="PE", script_suffix=".bat"
    ),
}

_PROCESSORS = {
    "64": Processor(name="x86_64", elf_machine="EM_X86_64", pe_machine="PE_AMD64"),
    "32": Processor(name="x86", archspec="32", elf_machine="EM_386", pe_machine="PE_I386"),
    "arm64": Processor(name="arm64", pe_machine="PE_ARM64"),
    "aarch64": Processor(name="aarch64", elf_machine="EM_AARCH64"),
    "ppc64le": Processor(name="ppc64le", elf_machine="EM_PPC64"),
    "s390x": Processor(name="s390x", elf_machine="EM_S390"),
    "riscv64": Processor(name="riscv64", elf_machine="EM_RISCV"),
}

_SUBDIR = re.compile(rf"noarch|({'|'.join(sorted({name.partition('-')[0] for name in PLATFORMS}))})-\w+")


def system_of(platform: str) -> OperatingSystem:
    return _SYSTEMS.get(platform.partition("-")[0], OperatingSystem())


def processor_of(platform: str) -> Processor:
    suffix = platform.partition("-")[2]
    return _PROCESSORS.get(suffix, Processor(name=suffix))


def binary_machine(platform: str) -> str | None:
    """The `Linkage.machine` of a platform's binaries. None if they are not read."""
    processor = processor_of(platform)
    return {"ELF": processor.elf_machine, "PE": processor.pe_machine}.get(system_of(platform).binary_format)


def current_platform() -> str:
    system = {"darwin": "osx", "win32": "win"}.get(sys.platform, sys.platform)
    processor = host.machine().lower()
    return f"{system}-{'64' if processor in ('x86_64', 'amd64') else processor}"


def validate_platform(name: str) -> None:
    if name not in PLATFORMS:
        fix = f"Name one such as {', '.join(PLATFORMS[:7])}."
        raise InputError(f"{name} is not a conda platform", fix=fix)


def is_subdir(name: str) -> bool:
    """Whether a folder of this name in a channel holds packages."""
    return _SUBDIR.fullmatch(name) is not None


def installs_on(subdir: str, platform: str) -> bool:
    return subdir in (platform, "noarch")


def has_cpu_levels(platform: str) -> bool:
    """Whether its processors come in the x86-64 microarchitecture levels."""
    return processor_of(platform).name == "x86_64"


def generic_archspec(platform: str) -> str:
    """The `__archspec` of a platform whose processor is not known, as in the appendix of CEP 30."""
    name = processor_of(platform).name
    return "aarch64" if name == "arm64" else name


def virtual_packages(
    platform: str, *, glibc: str = LOCK_GLIBC, cuda: str | None = None, cpu_level: int | None = None
) -> tuple[str, ...]:
    """The virtual packages of a typical machine, with a driver for `cuda` if that is given.

    conda-forge's `_x86_64-microarch-level` has a build for each `__archspec`, the generic `x86_64_v3` too.
    """
    system, processor = system_of(platform), processor_of(platform)
    level = f"_v{cpu_level}" if cpu_level and cpu_level > 1 and has_cpu_levels(platform) else ""
    return (
        *system.virtual_packages,
        *([f"__glibc={glibc}"] if system.has_glibc else []),
        f"__archspec=1={processor.archspec or processor.name}{level}",
        *([f"__cuda={cuda}"] if cuda else []),
    )


def selector_flags(platform: str) -> dict[str, bool]:
    """The names that a selector such as `# [linux and not aarch64]` can test."""
    system, _, suffix = platform.partition("-")
    processor = processor_of(platform).name
    return {
        system: True,
        processor: True,
        f"{system}{suffix}": True,
        "x86": processor.startswith("x86"),
        "arm": processor.startswith("armv"),
        "unix": system_of(platform).is_unix,
    }
