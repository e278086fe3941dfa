"""Decide how one package runs on a machine. Installed builds and their replacements are judged alike."""

import re
from dataclasses import dataclass
from typing import Literal

from forgeline.audit import support_for, toolkit_of
from forgeline.audit.libraries import is_meant_to_run, is_system_library, loadable_binaries
from forgeline.binary import Package
from forgeline.conda.match_specs import lower_bound_on
from forgeline.cuda import TOOLKITS, Arch, Machine, Toolkit, Version, find_toolkit, is_toolkit_package
from forgeline.doctor.environment import Records
from forgeline.model.flavors import is_gpu_package
from forgeline.picks.cpu_support import beyond_level

_GLIBC_VERSION = re.compile(r"GLIBC_(\d{1,4})\.(\d{1,4})", re.ASCII)
_NAMED_GLIBC_VERSIONS = {"GLIBC_ABI_DT_RELR": Version(2, 36)}


@dataclass(frozen=True, kw_only=True)
class GpuVerdict:
    runs: Literal["native", "jit", "none"]
    paths: tuple[str, ...] = ()
    """The binaries that cannot run, or must be compiled first."""
    driver: Version | None = None
    """The CUDA level of a driver with which it would run, if only the driver is in the way."""


def gpu_verdict(package: Package, machine: Machine, toolkit: Toolkit | None) -> GpuVerdict | None:
    """The verdict on its own code, beside the installed `toolkit`. `None` if nothing is known."""
    gpu, driver = machine.gpu, machine.cuda
    support = support_for(package, gpu.capability, driver=driver) if gpu else None
    if gpu and driver and support:
        if support.verdict != "none":
            return GpuVerdict(runs=support.verdict, paths=support.limited_by)
        if enough := _lowest_driver(package, gpu.capability, driver):
            return GpuVerdict(runs="none", paths=support.limited_by, driver=enough)
        with_any_driver = support_for(package, gpu.capability) or support
        return GpuVerdict(runs="none", paths=with_any_driver.limited_by)
    if not driver or not is_gpu_package(package.metadata):
        return None
    # It calls the toolkit's libraries, compiles its kernels at run time, or leaves both to a dependency.
    toolkit = toolkit or toolkit_of(package)
    if toolkit and gpu and toolkit.dropped(Arch.of(gpu.capability)):
        return GpuVerdict(runs="none")
    floors = (toolkit and toolkit.min_driver_cuda, lower_bound_on(package.metadata, "__cuda"))
    needed = max((floor for floor in floors if floor), default=driver)
    return GpuVerdict(runs="none", driver=needed) if needed > driver else None


def toolkit_in(records: Records) -> Toolkit | None:
    """The toolkit of an environment, unless its pin stands alone."""
    pin = records.get("cudatoolkit") or records.get("cuda-version")
    has_libraries = any(is_toolkit_package(name) and name != "cuda-version" for name in records)
    version = re.match(r"\d{1,4}\.\d{1,4}", pin.version) if pin and has_libraries else None
    return find_toolkit(version[0]) if version else None


def glibc_needed(package: Package) -> Version:
    """The oldest glibc that loads its binaries, whatever it declares."""
    binaries = [binary for binary in loadable_binaries(package) if is_meant_to_run(package, binary)]
    if any(binary.linkage.soname == "libc.so.6" for binary in binaries):
        return Version(0, 0)
    names = {
        name
        for binary in binaries
        for library, versions in binary.linkage.symbol_versions.items()
        if is_system_library(library)
        for name in versions
    }
    numbered = (Version(int(match[1]), int(match[2])) for match in map(_GLIBC_VERSION.match, names) if match)
    return max((Version(0, 0), *numbered, *filter(None, map(_NAMED_GLIBC_VERSIONS.get, names))))


def level_needed(package: Package, machine: Machine) -> int | None:
    """The x86-64 level that its code or its requirements ask for, if the machine's is lower."""
    declared = lower_bound_on(package.metadata, "_x86_64-microarch-level")
    found = (binary.cpu.required_level for binary in beyond_level(package, machine.cpu_level))
    needed = max((declared.major if declared else 1, *found))
    return needed if machine.cpu_level and needed > machine.cpu_level else None


def _lowest_driver(package: Package, gpu: Version, driver: Version) -> Version | None:
    levels = (toolkit.version for toolkit in TOOLKITS if toolkit.version > driver)
    for level in levels:
        if (support := support_for(package, gpu, driver=level)) and support.verdict != "none":
            return level
    return None
