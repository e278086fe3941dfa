"""Builds a `FeedstockSpec` from a project: which builds it has, and what each needs and installs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from forgeline.conda.solver import Solver
from forgeline.errors import UnavailableError
from forgeline.findings import Finding, merge_findings
from forgeline.platforms import DEFAULT_PLATFORM
from forgeline.rules.init import NOT_CONFIGURED
from forgeline.scaffold.axes import python_axis
from forgeline.scaffold.detect import checks, compile_flags, usage
from forgeline.scaffold.detect.build_system import BuildSystem
from forgeline.scaffold.detect.configuration import Configuration
from forgeline.scaffold.detect.configurator import Configurator
from forgeline.scaffold.detect.matrix import NotConfiguredError, find_matrix
from forgeline.scaffold.detect.metadata import describe
from forgeline.scaffold.detect.parts import recipe_parts
from forgeline.scaffold.detect.solving import drop_unsolvable
from forgeline.scaffold.detect.workspace import Workspace, open_workspace
from forgeline.scaffold.project import CPU, DEFAULT_BLAS, DEFAULT_MPI, FeedstockSpec, Language
from forgeline.scaffold.templating import render_template

_UNCHECKED = "Its files were only read: dependencies may be missing, and what it installs is unknown."


@dataclass(frozen=True, kw_only=True)
class DetectedProject:
    project: FeedstockSpec
    build_system: str
    can_configure: bool
    is_configured: bool
    findings: tuple[Finding, ...]


def detect_project(system: BuildSystem, solver: Solver, *, configure: bool = True) -> DetectedProject:
    """Configure the project in a sandbox. If that is not wanted or fails, read its build files."""
    reasons: list[Finding] = []
    if configure and system.can_configure:
        try:
            with open_workspace(system.tree, solver, system.options.recipe_format) as workspace:
                return _detect(system, workspace)
        except NotConfiguredError as error:
            attempt = error.attempt
            message = f"the project does not configure. {_UNCHECKED}\n{attempt.error}"
            fix = "Fix that, or pass the setting that it asks for with -D. Then run init with --update."
            reasons = [attempt.place.finding(NOT_CONFIGURED, message, fix=fix, severity="warning")]
            reasons += (finding for finding in attempt.findings if finding.severity == "warning")
        except UnavailableError as error:
            fix = error.fix.replace("build without --isolate", "pass --no-configure")
            reasons = [NOT_CONFIGURED.finding(f"{error.message}. {_UNCHECKED}", fix=fix)]
    elif system.can_configure:
        reasons = [NOT_CONFIGURED.finding(f"the project was not configured. {_UNCHECKED}")]
    detected = _detect(system, None)
    return replace(detected, findings=merge_findings([*reasons, *detected.findings]))


def _detect(system: BuildSystem, workspace: Workspace | None) -> DetectedProject:
    options = system.options
    pythons = python_axis(options.python or system.default_pythons)
    configurator = Configurator(system, workspace, pythons)
    matrix = find_matrix(configurator)
    builds = list(matrix.devices.values())
    everything = [*builds, *matrix.blas.values(), *matrix.mpi.values()]
    main, toolkits = builds[-1], [value for value in matrix.devices if value != CPU]

    project, findings = describe(system.tree, main, options)
    tests, test_files = ((), {}) if main.python else usage.consumer_test(everything, project.name, workspace)
    project = replace(
        project,
        sources=tuple(dict.fromkeys([*project.sources, *(s for found in everything for s in found.sources)])),
        languages=_languages(everything),
        cuda=tuple(matrix.devices) if toolkits else (),
        architectures=compile_flags.choose_architectures(
            main, toolkits, given=options.architectures, default=system.default_architectures(main)
        ),
        blas=tuple(matrix.blas) or DEFAULT_BLAS,
        mpi=tuple(matrix.mpi) or DEFAULT_MPI,
        python=pythons,
        platforms=tuple(dict.fromkeys([DEFAULT_PLATFORM, *options.platforms])),
        parts=tuple(recipe_parts(system, matrix)),
        script=system.script(main),
        recipe_files={name: text for found in everything for name, text in found.recipe_files.items()}
        | test_files,
        run_export="" if main.python else usage.run_export(main, project.version),
        tests=tests,
    )
    if any(compile_flags.LOAD_WRAPPERS in part.setup for part in project.parts):
        wrappers = {compile_flags.WRAPPERS_FILE: render_template(compile_flags.WRAPPERS_FILE, {})}
        project = replace(project, recipe_files={**project.recipe_files, **wrappers})
    if workspace:
        project, dropped = drop_unsolvable(project, workspace)
        findings += dropped
    project = system.finish(project, builds)
    for found in everything:
        findings += [*found.findings, *checks.check_dependencies(found), *compile_flags.check_flags(found)]
    findings += [
        *matrix.findings,
        *system.check(main),
        *checks.check_definitions(configurator, main),
        *checks.check_optional_features(configurator, main, project),
        *checks.check_project_tests(configurator, main, project),
        *checks.check_axes(project, options),
    ]
    return DetectedProject(
        project=project,
        build_system=system.name,
        can_configure=system.can_configure,
        is_configured=bool(workspace),
        findings=merge_findings(findings),
    )


def _languages(builds: Sequence[Configuration]) -> tuple[Language, ...]:
    enabled = {language for found in builds for language in found.languages}
    # Always include C: several of CMake's find modules need it.
    cxx: tuple[Language, ...] = ("cxx",) if enabled & {"cxx", "cuda"} or builds[-1].variant.has_cuda else ()
    fortran: tuple[Language, ...] = ("fortran",) if "fortran" in enabled else ()
    return ("c", *cxx, *fortran)
