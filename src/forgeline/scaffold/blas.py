"""Whether a CMake project leaves the choice of BLAS to the recipe, and how the recipe makes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from forgeline.findings import Finding
from forgeline.rules.init import AXIS_NOT_FOUND
from forgeline.scaffold.axes import blas_axis
from forgeline.scaffold.cmake.survey import Survey
from forgeline.scaffold.configurations import Configuration, Prober, switch
from forgeline.scaffold.libraries import libraries
from forgeline.scaffold.project import DEFAULT_BLAS, Part, When

PARTICULAR = ("mkl", "openblas", "netlib")
"""The libraries that an axis takes the place of."""

_ANY = "any"


@dataclass(frozen=True, kw_only=True)
class BlasChoice:
    values: tuple[str, ...]
    parts: tuple[Part, ...] = ()
    """What brings the axis in. Empty if the project has no BLAS, or insists on one."""
    findings: tuple[Finding, ...] = ()


def blas_choice(prober: Prober, builds: Mapping[When, Configuration], asked: Sequence[str]) -> BlasChoice:
    values, axis = blas_axis(asked or DEFAULT_BLAS), Part(libraries=(libraries()["blas"],))
    if switched := _by_option(prober, list(builds.values())[-1]):
        return BlasChoice(values=values, parts=(axis, *switched))
    # Where the project's BLA_VENDOR is only a default, the recipe's value holds.
    surveys = (
        prober.survey({**build.definitions, "BLA_VENDOR": "All"}, has_cuda=when == "cuda")
        for when, build in builds.items()
    )
    names = {name for survey in surveys for name in blas_names(survey)}
    if _ANY in names or len(names) > 1:
        return BlasChoice(values=values, parts=(axis,))
    if asked and set(values) != names:
        reason = f"insists on {names.pop()}" if names else "does not seem to look for BLAS"
        return BlasChoice(
            values=values, parts=(axis,), findings=(AXIS_NOT_FOUND.finding(f"the project {reason}"),)
        )
    return BlasChoice(values=tuple(names) or values)


def turn_blas_on(prober: Prober) -> None:
    """Fix the option that gives the project a BLAS, if it has none by default."""
    default = Configuration(definitions={}, survey=prober.survey())
    if not blas_names(default.survey):
        flips = (flipped for _, flipped in prober.flips(default) if _ANY in blas_names(flipped.survey))
        prober.fixed |= next(flips, default).definitions


def blas_names(survey: Survey) -> set[str]:
    """Which BLAS it asks for: `any` where the recipe may choose."""
    names = set()
    for use in survey.uses:
        if use.library and use.library.name in DEFAULT_BLAS:
            names.add(use.library.name)
        elif use.library and use.library.axis == "blas" and use.call.name == "find_package":
            names.add(_name_of(use.call.settings.get("BLA_VENDOR", "")))
    return names


def _name_of(vendor: str) -> str:
    if vendor.startswith("Intel"):
        return "mkl"
    return "openblas" if vendor == "OpenBLAS" else _ANY


def _by_option(prober: Prober, base: Configuration) -> tuple[Part, ...]:
    """The two settings of an option that trades MKL for another BLAS, if there is one."""
    before = blas_names(base.survey)
    for name, flipped in prober.flips(base) if before else ():
        after = blas_names(flipped.survey)
        if after and {"mkl"} in (before, after) and "mkl" not in before & after:
            for_mkl = base.survey.options[name] == (before == {"mkl"})
            return (
                Part(when="mkl", definitions={name: switch(for_mkl)}),
                Part(when="openblas", definitions={name: switch(not for_mkl)}),
            )
    return ()
