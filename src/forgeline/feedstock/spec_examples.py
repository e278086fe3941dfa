"""Find a version and build that satisfy match specs, without asking a channel."""

import re
from collections.abc import Sequence

from forgeline.conda.match_specs import parse_spec
from forgeline.conda.solver import Solver
from forgeline.model.records import PackageRecord


def example_of(specs: Sequence[str], solver: Solver) -> PackageRecord | None:
    """An imaginary package that satisfies all these specs on one name, or None if they exclude each other.

    Ranges that overlap do so at a version that one of them names, just above it, or below them all.
    """
    parsed = [parse_spec(spec) for spec in specs]
    named = [version for spec in parsed for version in re.findall(r"\d+(?:\.\d+)*[a-z]*\d*", spec.version)]
    versions = [*named, *(f"{version}.0.0.0.1" for version in named), "1", "0"]
    builds = [build for spec in parsed for build in re.findall(r"[\w.+]+", spec.build)]
    candidates = [
        PackageRecord(name=parsed[0].name, version=version, build=build)
        for version in versions
        for build in (*builds, "_".join(builds) or "0")
    ]
    matching = solver.matches((spec, record) for record in candidates for spec in specs)
    fitting = (r for i, r in enumerate(candidates) if all(matching[i * len(specs) : (i + 1) * len(specs)]))
    return next(fitting, None)
