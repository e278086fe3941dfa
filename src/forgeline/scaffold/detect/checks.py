"""Checks a project for problems that its generated feedstock cannot solve, and for likely mistakes."""

import re
from collections.abc import Iterator

from forgeline.cuda import find_toolkit
from forgeline.findings import Finding
from forgeline.rules import init as rules
from forgeline.rules.nvcc import UNKNOWN_TOOLKIT
from forgeline.scaffold.axes import Axes
from forgeline.scaffold.detect.configuration import Configuration
from forgeline.scaffold.detect.configurator import Configurator
from forgeline.scaffold.detect.switches import EXTRAS
from forgeline.scaffold.detect.usage import PROJECT_TESTS_FILE
from forgeline.scaffold.options import InitOptions
from forgeline.scaffold.project import CPU, DEFAULT_BLAS, FeedstockSpec
from forgeline.util.files import read_text_or_empty
from forgeline.util.text import did_you_mean


def check_dependencies(found: Configuration) -> Iterator[Finding]:
    """Report each unknown library once: `Foo::core` is not reported as well as `find_package(Foo)`."""
    seen = {use.name.lower() for use in found.uses if use.library and use.kind != "linked"}
    seen.discard("cuda")  # each of the CUDA:: targets has a package of its own
    for use in found.uses:
        if use.library is None and use.is_missing and use.family not in seen:
            seen.add(use.family)
            is_optional = use.kind == "optional"
            yield use.place.finding(
                rules.UNMAPPED_DEPENDENCY,
                f"no conda-forge package is known for {use.name}"
                + "; the project can build without it" * is_optional,
                severity="note" if is_optional and found.installed is not None else None,
            )


def check_definitions(configurator: Configurator, main: Configuration) -> Iterator[Finding]:
    """Report `-D` names that look like misspellings of the project's options."""
    texts = map(read_text_or_empty, {statement.place.file for statement in main.statements})
    words = {word for text in texts for word in re.findall(r"\w+", text)} | main.options.keys()
    for name in configurator.system.options.definitions:
        suggestion = did_you_mean(name.upper(), main.options, cutoff=0.8)
        if suggestion and name not in words and not name.startswith("CMAKE_"):
            fix = suggestion + rules.UNKNOWN_SETTING.fix
            yield rules.UNKNOWN_SETTING.finding(f"the project has no setting {name}", fix=fix)


def check_optional_features(
    configurator: Configurator, main: Configuration, project: FeedstockSpec
) -> Iterator[Finding]:
    """Report options that are off and would add known libraries."""
    taken = {name for part in project.parts for name in part.definitions}
    for name, value, before, after in configurator.toggles(main):
        present = _library_names(before) | ({"blas", "netlib", *DEFAULT_BLAS} if before.blas else set())
        added = _library_names(after) - present - {"gtest", "catch2"}
        if added and not (
            main.options.get(name, before.options[name]).is_on or name in taken or EXTRAS.search(name)
        ):
            yield rules.OPTIONAL_FEATURE.finding(
                f"{name} is off, which leaves out {', '.join(sorted(added))}",
                fix=f"To package it, run init with --update -D {name}={value}.",
            )


def check_project_tests(
    configurator: Configurator, main: Configuration, project: FeedstockSpec
) -> Iterator[Finding]:
    has_test_option = any(re.search("(?i)test(s|ing)?$", name) for name in main.options)
    if PROJECT_TESTS_FILE in project.recipe_files:
        return
    if configurator.system.options.project_tests:
        fix = "Add the commands that run them to the recipe's tests."
        yield rules.PROJECT_TESTS.finding("found no ctest or pytest suite", fix=fix, severity="warning")
    elif configurator.system.runs_project_tests and (main.tests or has_test_option):
        yield rules.PROJECT_TESTS.finding("the project has tests of its own, which the package does not run")


def check_axes(project: FeedstockSpec, options: InitOptions) -> Iterator[Finding]:
    if options.python and not Axes.of(project).python:
        yield rules.AXIS_NOT_FOUND.finding(
            "the project does not seem to use Python", fix="Leave --python out."
        )
    for version in project.cuda:
        if version != CPU and not find_toolkit(version).known:
            yield UNKNOWN_TOOLKIT.finding(
                f"CUDA {version} is not known, so its compiler and architectures are guesses"
            )


def _library_names(found: Configuration) -> set[str]:
    return {use.library.name for use in found.uses if use.library and (use.library.host or use.library.axis)}
