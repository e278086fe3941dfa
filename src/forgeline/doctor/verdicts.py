"""Decide how one package runs on a machine. Installed builds and their replacements are judged alike."""

import re
from dataclasses import dataclass
from typing import Literal

from forgeline.audit import support_for, toolkit_of
from forgeline.audit.gpu_support import MissingKernels, is_jetson_mismatch
from forgeline.binary import Package
from forgeline.conda.match_specs import lower_bound_on
from forgeline.cuda import TOOLKITS, Arch, Machine, Toolkit, Version, find_toolkit, is_toolkit_package
from forgeline.doctor.environment import Records
from forgeline.model.flavors import is_gpu_package
from forgeline.model.microarch import declared_level
from forgeline.picks.system_support import system_support


@dataclass(frozen=True, kw_only=True)
class GpuVerdict:
    runs: Literal["native", "jit", "none", "unknown"]
    """`unknown` where it has only a Jetson's machine code for a desktop GPU, or the reverse."""
    paths: tuple[str, ...] = ()
    """The binaries that cannot run, or must be compiled first."""
    driver: Version | None = None
    """The CUDA level of a driver with which it would run, if only the driver is in the way."""
    failing: tuple[MissingKernels, ...] = ()
    """The kernels that fail, although the rest runs."""


def gpu_verdict(package: Package, machine: Machine, toolkit: Toolkit | None) -> GpuVerdict | None:
    """The verdict on its own code, beside the installed `toolkit`. `None` if nothing is known."""
    gpu, driver = machine.gpu, machine.cuda
    support = support_for(package, gpu.capability, driver=driver) if gpu else None
    if gpu and driver and support:
        if support.verdict == "jit" and _is_made_for(package, gpu.capability, toolkit):
            return GpuVerdict(runs="native")
        if support.verdict != "none":
            whole = _lowest_driver(package, gpu.capability, driver, whole=True) if support.failing else None
            return GpuVerdict(
                runs=support.verdict, paths=support.limited_by, driver=whole, failing=support.failing
            )
        if enough := _lowest_driver(package, gpu.capability, driver):
            return GpuVerdict(runs="none", paths=support.limited_by, driver=enough)
        with_any_driver = support_for(package, gpu.capability) or support
        is_unsure = is_jetson_mismatch(package, with_any_driver, gpu)
        return GpuVerdict(runs="unknown" if is_unsure else "none", paths=with_any_driver.limited_by)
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


def level_needed(package: Package, machine: Machine) -> int | None:
    """The x86-64 level that its code or its requirements ask for, if the machine's is lower."""
    found = (binary.cpu.required_level for binary in system_support(package, machine).beyond_processor)
    needed = max((declared_level(package.metadata.depends, {}), *found))
    return needed if machine.cpu_level and needed > machine.cpu_level else None


def _is_made_for(package: Package, gpu: Version, toolkit: Toolkit | None) -> bool:
    """Whether it is NVIDIA's own, from a toolkit that knows the GPU. Its PTX then serves only rare calls."""
    name, toolkit = package.metadata.name, toolkit or toolkit_of(package)
    is_nvidias = is_toolkit_package(name) or name in ("cudnn", "libcudnn")
    return is_nvidias and toolkit is not None and any(arch.runs_on(gpu) for arch in toolkit.archs)


def _lowest_driver(package: Package, gpu: Version, driver: Version, *, whole: bool = False) -> Version | None:
    levels = (toolkit.version for toolkit in TOOLKITS if toolkit.version > driver)
    for level in levels:
        support = support_for(package, gpu, driver=level)
        if support and support.verdict != "none" and not (whole and support.failing):
            return level
    return None
