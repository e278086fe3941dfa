"""The virtual packages (CEP 30) of the machine that a variant's environments are solved for."""

import os
import platform as host
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from forgeline.conda.match_specs import lower_bound
from forgeline.conda.solve_cache import FRESH_SECONDS, SolveCache
from forgeline.conda.solver import Solver
from forgeline.cuda import TOOLKITS
from forgeline.errors import InputError
from forgeline.feedstock.matrix import Variant
from forgeline.feedstock.variant_ids import CUDA_KEYS, version_order
from forgeline.model.flavors import cuda_specs, needs_driver
from forgeline.model.specs import spec_name, specs_named
from forgeline.platforms import (
    BUILD_IMAGE_GLIBC,
    current_platform,
    generic_archspec,
    system_of,
    virtual_packages,
)

_OVERRIDDEN = ("__archspec", "__glibc", "__linux", "__osx", "__win")


class BuildMachine:
    """This machine as the builders see it, or a typical one for a variant that is built elsewhere."""

    def __init__(self, solver: Solver) -> None:
        self._solver = solver

    def packages(self, variant: Variant, platform: str, cuda: str | None) -> tuple[str, ...]:
        """The virtual packages for one of a variant's environments. This machine's GPUs never count."""
        found = _by_name(virtual_packages(platform, glibc=BUILD_IMAGE_GLIBC))
        found["__archspec"] = f"1={generic_archspec(platform)}"
        if platform == current_platform():
            found = dict(self._detected)
        elif variant.build_platform == current_platform():
            found |= {
                n: self._detected[n] for n in ("__linux", "__glibc") if n in found and n in self._detected
            }
        if "__glibc" in found:
            found["__glibc"] = glibc_for(variant, found["__glibc"])
        for name in _OVERRIDDEN:
            if name in found and (value := _override(name)):
                found[name] = f"1={value}" if name == "__archspec" else value
        if cuda:
            found["__cuda"] = cuda
            found |= {"__cuda_arch": arch} if (arch := _override("__cuda_arch")) else {}
        return tuple(f"{name}={value}" for name, value in found.items())

    @cached_property
    def _detected(self) -> dict[str, str]:
        """Cached, so that a `check` whose solves are all cached starts no solver."""
        overrides = [
            (_override(name), override_variable(name) in os.environ) for name in (*_OVERRIDDEN, "__cuda")
        ]
        query = ("virtual packages", tuple(os.uname()), host.libc_ver(), overrides)
        cache = SolveCache(self._solver.worker.condarc, seconds=FRESH_SECONDS)
        if (packages := cache.load(query, ())) is None:
            cache.store(query, (), packages := self._solver.detected_virtual_packages())
        return {name: value for name, value in _by_name(packages).items() if not name.startswith("__cuda")}


def driver_cuda(variant: Variant, siblings: Iterable[Variant] = ()) -> str | None:
    """The `__cuda` to build a variant with, or None for no driver.

    CONDA_OVERRIDE_CUDA can raise it or supply it, but a variant whose CUDA key says CPU never has a driver.
    """
    needed = required_cuda(variant, siblings)
    if not needed and any(key in variant.config for key in CUDA_KEYS):
        return None
    return max(filter(None, (needed, _override("__cuda"))), key=version_order, default=None)


def required_cuda(variant: Variant, siblings: Iterable[Variant] = ()) -> str | None:
    """The `__cuda` that suits a variant, whatever the machine.

    It is the variant's CUDA version, or a newer driver that it asks for; else what its requirements imply;
    else what the siblings need that it is built against.
    """
    if variant.cuda:
        asked = lower_bound(specs_named(_specs(variant), "__cuda"))
        return max(variant.cuda, str(asked or 0), key=version_order)
    needed = filter(None, map(required_cuda, siblings))
    return implied_cuda(_specs(variant)) or max(needed, key=version_order, default=None)


def implied_cuda(requirements: Iterable[str]) -> str | None:
    """The oldest driver that satisfies these specs, or None if they need none."""
    specs = cuda_specs(requirements)
    if floor := lower_bound(specs):
        return str(floor)
    return str(TOOLKITS[-1].version) if needs_driver(specs) else None


def glibc_for(variant: Variant, glibc: str) -> str:
    """This glibc, or the sysroot's if that is newer. The version of MinGW's sysroot is no glibc's."""
    if not system_of(variant.platform).has_glibc:
        return glibc
    return max(glibc, variant.config.get("c_stdlib_version", "0"), key=version_order)


def _by_name(packages: Iterable[str]) -> dict[str, str]:
    return {spec_name(text): text.partition("=")[2].removesuffix("=0") for text in packages}


def override_variable(name: str) -> str:
    return f"CONDA_OVERRIDE_{name.lstrip('_').upper()}"


def _override(name: str) -> str:
    value = os.environ.get(override_variable(name), "")
    is_name = name == "__archspec"
    if value and not re.fullmatch(r"[\w.+]+" if is_name else r"\d{1,9}[a-z]?(\.\w{1,9})*", value, re.ASCII):
        wanted = "a processor, such as x86_64_v3" if is_name else "a version, such as 12.8"
        raise InputError(f"{override_variable(name)} is {value!r}", fix=f"Set it to {wanted}, or unset it.")
    return value


def _specs(variant: Variant) -> Iterator[str]:
    for part in variant.parts:
        yield from (*part.requirements.build, *part.requirements.host, *part.requirements.run)
        yield from (spec for test in part.tests for spec in test.run)
