"""Describe a project as `init` does, and look into the result."""

from forgeline.conda.solver import Solver
from forgeline.scaffold.build_systems import choose_build_system
from forgeline.scaffold.detect.project import detect_project
from forgeline.scaffold.options import InitOptions
from forgeline.scaffold.source_tree import SourceTree


def detect(root, *, configure=False, **options):
    given = {key: tuple(value) if isinstance(value, list) else value for key, value in options.items()}
    with Solver() as solver:
        system = choose_build_system(SourceTree.at(root), InitOptions(**given), solver)
        return detect_project(system, solver, configure=configure)


def _parts(found, when):
    return [part for part in found.project.parts if part.when == when]


def settings(found, when="always"):
    """Those with a fixed value."""
    items = (item for part in _parts(found, when) for item in part.definitions.items())
    return {name: value for name, value in items if isinstance(value, str)}


def libraries(found, when="always"):
    return {library.name for part in _parts(found, when) for library in part.libraries}


def lines(found, field, when="always"):
    return [line for part in _parts(found, when) for line in getattr(part, field)]


def findings(found, rule):
    return [finding for finding in found.findings if finding.rule == rule]


def reported(found):
    usual = ("not-configured", "guessed-metadata", "incomplete-metadata")
    return [(f.rule, f.line) for f in found.findings if not (f.rule in usual and f.severity == "note")]
