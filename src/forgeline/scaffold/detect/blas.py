"""Detects whether a CMake project lets the recipe choose the BLAS, and which settings choose it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from forgeline.findings import Finding
from forgeline.rules.init import AXIS_NOT_FOUND
from forgeline.scaffold.axes import blas_axis
from forgeline.scaffold.cmake.trace import CMakeTrace
from forgeline.scaffold.detect.options import CMakeConfiguration, OptionProber, on_off
from forgeline.scaffold.libraries import known_libraries
from forgeline.scaffold.project import DEFAULT_BLAS, VariantPart, When

BLAS_IMPLEMENTATIONS = ("mkl", "openblas", "netlib")
"""The libraries that a BLAS axis replaces."""

_ANY = "any"


@dataclass(frozen=True, kw_only=True)
class BlasChoice:
    values: tuple[str, ...]
    parts: tuple[VariantPart, ...] = ()
    """The parts that add the axis. Empty if the project has no BLAS, or hard-codes one."""
    findings: tuple[Finding, ...] = ()


def detect_blas(
    prober: OptionProber, builds: Mapping[When, CMakeConfiguration], requested: Sequence[str]
) -> BlasChoice:
    values, axis = blas_axis(requested or DEFAULT_BLAS), VariantPart(libraries=(known_libraries()["blas"],))
    if option_parts := _find_mkl_option(prober, list(builds.values())[-1]):
        return BlasChoice(values=values, parts=(axis, *option_parts))
    # Where the project's BLA_VENDOR is only a default, the recipe's value wins.
    traces = (
        prober.trace({**build.definitions, "BLA_VENDOR": "All"}, has_cuda=when == "cuda")
        for when, build in builds.items()
    )
    names = {name for trace in traces for name in blas_names(trace)}
    if _ANY in names or len(names) > 1:
        return BlasChoice(values=values, parts=(axis,))
    if requested and set(values) != names:
        reason = f"hard-codes {names.pop()}" if names else "does not seem to look for BLAS"
        return BlasChoice(
            values=values, parts=(axis,), findings=(AXIS_NOT_FOUND.finding(f"the project {reason}"),)
        )
    return BlasChoice(values=tuple(names) or values)


def enable_blas(prober: OptionProber) -> None:
    """If the project has no BLAS by default, set the option that adds one in every build."""
    default = CMakeConfiguration(definitions={}, trace=prober.trace())
    if not blas_names(default.trace):
        with_blas = (
            toggled for _, toggled in prober.toggle_each_option(default) if _ANY in blas_names(toggled.trace)
        )
        prober.common_definitions |= next(with_blas, default).definitions


def blas_names(trace: CMakeTrace) -> set[str]:
    """Return the BLAS libraries that the project looks for: `any` where the recipe may choose."""
    names = set()
    for use in trace.uses:
        if use.library and use.library.name in DEFAULT_BLAS:
            names.add(use.library.name)
        elif use.library and use.library.axis == "blas" and use.call.name == "find_package":
            names.add(_blas_for_vendor(use.call.settings.get("BLA_VENDOR", "")))
    return names


def _blas_for_vendor(vendor: str) -> str:
    if vendor.startswith("Intel"):
        return "mkl"
    return "openblas" if vendor == "OpenBLAS" else _ANY


def _find_mkl_option(prober: OptionProber, base: CMakeConfiguration) -> tuple[VariantPart, ...]:
    """Return both settings of an option that switches between MKL and another BLAS, if there is one."""
    before = blas_names(base.trace)
    for name, toggled in prober.toggle_each_option(base) if before else ():
        after = blas_names(toggled.trace)
        if after and {"mkl"} in (before, after) and "mkl" not in before & after:
            for_mkl = base.trace.options[name] == (before == {"mkl"})
            return (
                VariantPart(when="mkl", definitions={name: on_off(for_mkl)}),
                VariantPart(when="openblas", definitions={name: on_off(not for_mkl)}),
            )
    return ()
