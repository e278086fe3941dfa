"""What the owner of a CMake project should know about the feedstock that was written for it."""

import re
from collections.abc import Iterable, Iterator

from forgeline.cuda import find_toolkit
from forgeline.findings import Finding
from forgeline.rules import init as rules
from forgeline.rules.nvcc import UNKNOWN_TOOLKIT
from forgeline.scaffold.blas import PARTICULAR, blas_names
from forgeline.scaffold.cmake.calls import Call
from forgeline.scaffold.cmake.survey import Survey
from forgeline.scaffold.configurations import Configuration, Prober
from forgeline.scaffold.feedstock import RecipeFormat
from forgeline.scaffold.project import CPU, Project
from forgeline.util.files import read_text
from forgeline.util.text import did_you_mean


def on_build(survey: Survey) -> Iterator[Finding]:
    yield from _unmapped(survey)
    for call in survey.named("fetchcontent_declare", "externalproject_add", "cpmaddpackage"):
        name = call.after("NAME") or call.arguments[0]
        yield call.finding(rules.DOWNLOADS_DURING_BUILD, f"{name} is downloaded during the build")


def on_definitions(names: Iterable[str], survey: Survey) -> Iterator[Finding]:
    words = {
        word for file in {call.file for call in survey.calls} for word in re.findall(r"\w+", read_text(file))
    }
    for name in names:
        question = did_you_mean(name.upper(), survey.options, cutoff=0.8)
        if question and name not in words and name not in survey.options and not name.startswith("CMAKE_"):
            fix = question + rules.UNKNOWN_SETTING.fix
            yield rules.UNKNOWN_SETTING.finding(f"the project has no setting {name}", fix=fix)


def on_options(prober: Prober, base: Configuration) -> Iterator[Finding]:
    present = _names(base.survey) | ({"blas", *PARTICULAR} if blas_names(base.survey) else set())
    for name, flipped in prober.flips(base):
        more = _names(flipped.survey) - present
        if more and not base.survey.options[name]:
            yield rules.OPTIONAL_FEATURE.finding(
                f"{name} is off, which leaves out {', '.join(sorted(more))}",
                fix=f"To package it, run init with -D {name}=ON.",
            )


def on_project(project: Project, survey: Survey, recipe_format: RecipeFormat) -> Iterator[Finding]:
    call = survey.named("project")[0]
    if not survey.named("install"):
        yield call.finding(
            rules.NO_INSTALL_RULES, "the project installs nothing, so its package would be empty"
        )
    yield from _missing_metadata(project, call, recipe_format)
    if project.cuda and not survey.uses_cuda:
        yield rules.AXIS_NOT_FOUND.finding("the project does not seem to use CUDA")
    for version in project.cuda:
        if version != CPU and not find_toolkit(version).known:
            yield UNKNOWN_TOOLKIT.finding(
                f"CUDA {version} is not known, so its compiler and architectures are guesses"
            )


def _missing_metadata(project: Project, call: Call, recipe_format: RecipeFormat) -> Iterator[Finding]:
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


def _names(survey: Survey) -> set[str]:
    return {use.library.name if use.library else use.name.partition("::")[0] for use in survey.uses}


def _unmapped(survey: Survey) -> Iterator[Finding]:
    """Each library once: `Foo::core` is not reported beside `find_package(Foo)`."""
    seen = {use.name.lower() for use in survey.uses if use.library and use.call.name == "find_package"}
    seen.discard("cuda")  # each of the CUDA:: targets has a package of its own
    for use in survey.uses:
        family = use.name.partition("::")[0].lower()
        if use.library is None and family not in seen:
            seen.add(family)
            optional = "; the project can go without it" if use.is_optional else ""
            yield use.call.finding(
                rules.UNMAPPED_DEPENDENCY, f"no conda-forge package is known for {use.name}{optional}"
            )
