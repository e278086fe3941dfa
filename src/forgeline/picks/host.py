"""A machine with all its GPUs: the one that this program runs on, or one that the user describes."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from forgeline.cuda import Machine, Version, find_gpu
from forgeline.cuda.probe import Device, Driver, read_driver
from forgeline.platforms import current_platform, has_cpu_levels

THIS = "this"

# What x86-64 levels 2, 3 and 4 each add, as Linux names it.
_LEVEL_FLAGS = (
    "cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3",
    "avx avx2 bmi1 bmi2 f16c fma abm movbe xsave",
    "avx512f avx512bw avx512cd avx512dq avx512vl",
)


@dataclass(frozen=True, kw_only=True)
class Host:
    name: str
    platform: str
    driver: Driver
    glibc: Version
    cpu_level: int | None
    is_local: bool = False

    @classmethod
    def of(cls, machine: Machine, platform: str) -> Self:
        devices = (Device(name=machine.gpu.name, capability=machine.gpu.capability),) if machine.gpu else ()
        return cls(
            name=machine.name,
            platform=platform,
            driver=Driver(cuda=machine.cuda, devices=devices),
            glibc=machine.glibc,
            cpu_level=machine.cpu_level if has_cpu_levels(platform) else None,
        )

    @property
    def machines(self) -> tuple[Machine, ...]:
        """One for each kind of GPU, oldest first, or one with none. A driver that fails counts as none."""
        capabilities = sorted({device.capability for device in self.driver.devices})
        kinds: list[Version | None] = [*capabilities] or [None]
        return tuple(
            Machine(
                name=f"{self.name}-{capability}" if len(capabilities) > 1 else self.name,
                cuda=self.driver.cuda if capability or not self.driver.fault else None,
                gpu=find_gpu(str(capability)) if capability else None,
                glibc=self.glibc,
                cpu_level=self.cpu_level,
            )
            for capability in kinds
        )


def this_host() -> Host:
    platform = current_platform()
    return Host(
        name=THIS,
        platform=platform,
        driver=read_driver(),
        glibc=_glibc(),
        cpu_level=_cpu_level() if has_cpu_levels(platform) else None,
        is_local=True,
    )


def level_of(flags: Collection[str]) -> int:
    """The x86-64 level of a processor with these flags in /proc/cpuinfo."""
    lacking = (level for level, more in enumerate(_LEVEL_FLAGS, 1) if not set(more.split()).issubset(flags))
    return next(lacking, len(_LEVEL_FLAGS) + 1)


def _cpu_level() -> int | None:
    with suppress(OSError):
        if flags := re.search(r"(?m)^flags\s*:(.*)", Path("/proc/cpuinfo").read_text()):
            return level_of(flags[1].split())
    return None


def _glibc() -> Version:
    """0.0 on a system with another C library."""
    with suppress(OSError, ValueError):
        if text := os.confstr("CS_GNU_LIBC_VERSION"):
            return Version.parse(text.split()[-1])
    return Version(0, 0)
