"""Checks a CMake project for problems that its generated feedstock cannot solve, and for likely mistakes."""

import re
from collections.abc import Iterable, Iterator

from forgeline.cuda import find_toolkit
from forgeline.findings import Finding
from forgeline.rules import init as rules
from forgeline.rules.nvcc import UNKNOWN_TOOLKIT
from forgeline.scaffold.cmake.calls import Call
from forgeline.scaffold.cmake.trace import CMakeTrace
from forgeline.scaffold.detect.blas import BLAS_IMPLEMENTATIONS, blas_names
from forgeline.scaffold.detect.options import CMakeConfiguration, OptionProber
from forgeline.scaffold.feedstock import RecipeFormat
from forgeline.scaffold.project import CPU, FeedstockSpec
from forgeline.util.files import read_text
from forgeline.util.text import did_you_mean


def check_dependencies(trace: CMakeTrace) -> Iterator[Finding]:
    """Report libraries with no known conda-forge package, and code that is downloaded during the build."""
    yield from _check_unmapped_libraries(trace)
    for call in trace.calls_to("fetchcontent_declare", "externalproject_add", "cpmaddpackage"):
        name = call.after("NAME") or call.arguments[0]
        yield call.finding(rules.DOWNLOADS_DURING_BUILD, f"{name} is downloaded during the build")


def check_definitions(names: Iterable[str], trace: CMakeTrace) -> Iterator[Finding]:
    """Report `-D` names that look like misspellings of the project's options."""
    words = {
        word for file in {call.file for call in trace.calls} for word in re.findall(r"\w+", read_text(file))
    }
    for name in names:
        suggestion = did_you_mean(name.upper(), trace.options, cutoff=0.8)
        if suggestion and name not in words and name not in trace.options and not name.startswith("CMAKE_"):
            fix = suggestion + rules.UNKNOWN_SETTING.fix
            yield rules.UNKNOWN_SETTING.finding(f"the project has no setting {name}", fix=fix)


def check_optional_features(prober: OptionProber, base: CMakeConfiguration) -> Iterator[Finding]:
    """Report options that are off and would add dependencies if turned on."""
    present = _library_names(base.trace) | (
        {"blas", *BLAS_IMPLEMENTATIONS} if blas_names(base.trace) else set()
    )
    for name, toggled in prober.toggle_each_option(base):
        added = _library_names(toggled.trace) - present
        if added and not base.trace.options[name]:
            yield rules.OPTIONAL_FEATURE.finding(
                f"{name} is off, which leaves out {', '.join(sorted(added))}",
                fix=f"To package it, run init with -D {name}=ON.",
            )


def check_project(
    project: FeedstockSpec, trace: CMakeTrace, recipe_format: RecipeFormat
) -> Iterator[Finding]:
    """Report missing install rules and metadata, and a CUDA axis that is unused or has unknown versions."""
    call = trace.calls_to("project")[0]
    if not trace.calls_to("install"):
        yield call.finding(
            rules.NO_INSTALL_RULES, "the project installs nothing, so its package would be empty"
        )
    yield from _check_metadata(project, call, recipe_format)
    if project.cuda and not trace.uses_cuda:
        yield rules.AXIS_NOT_FOUND.finding("the project does not seem to use CUDA")
    for version in project.cuda:
        if version != CPU and not find_toolkit(version).known:
            yield UNKNOWN_TOOLKIT.finding(
                f"CUDA {version} is not known, so its compiler and architectures are guesses"
            )


def _check_metadata(project: FeedstockSpec, call: Call, recipe_format: RecipeFormat) -> Iterator[Finding]:
    has_version = call.after("VERSION") == project.version
    entries = (  # what it is, its key in the recipe, and whether it was found
        (f"version (the recipe says {project.version})", "version", has_version),
        ("description", "about.summary", project.summary),
        ("home page", "about.home" if recipe_format == "meta.yaml" else "about.homepage", project.homepage),
        ("licence", "about.license", project.license),
    )
    if missing := {name: key for name, key, found in entries if not found}:
        fix = f"In recipe/{recipe_format}, set {', '.join(missing.values())}."
        yield call.finding(rules.INCOMPLETE_METADATA, f"found no {', '.join(missing)}", fix=fix)


def _library_names(trace: CMakeTrace) -> set[str]:
    return {use.library.name if use.library else use.name.partition("::")[0] for use in trace.uses}


def _check_unmapped_libraries(trace: CMakeTrace) -> Iterator[Finding]:
    """Report each library once: `Foo::core` is not reported as well as `find_package(Foo)`."""
    seen = {use.name.lower() for use in trace.uses if use.library and use.call.name == "find_package"}
    seen.discard("cuda")  # each of the CUDA:: targets has a package of its own
    for use in trace.uses:
        family = use.name.partition("::")[0].lower()
        if use.library is None and family not in seen:
            seen.add(family)
            optional = "; the project can build without it" if use.is_optional else ""
            yield use.call.finding(
                rules.UNMAPPED_DEPENDENCY, f"no conda-forge package is known for {use.name}{optional}"
            )
