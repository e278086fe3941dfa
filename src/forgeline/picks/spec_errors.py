"""Recognize common mistakes in the specs, and suggest what to write instead."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from forgeline.errors import InputError
from forgeline.model.records import PACKAGE_SUFFIXES
from forgeline.picks.query import SolveQuery
from forgeline.util.text import did_you_mean, join_words

_BARE_VERSION = re.compile(r"([<>=!~]*)\d[\d.]*\*?(?:,.*)?")


def validate_specs(specs: Sequence[str]) -> None:
    """Reject paths and bare versions, which the solver would take for package names."""
    if not specs:
        raise InputError("no package is named", fix="Give at least one match spec, such as mylib>=1.2.")
    for spec in specs:
        if _is_path(spec):
            fix = "Give the package's name, and with -c the channel that holds it: picks mylib -c ./output"
            raise InputError(f"{spec} is a path, not the name of a package", fix=fix)
    for before, spec in pairwise(specs):
        if version := _BARE_VERSION.fullmatch(spec):
            joined = f"{before}{'' if version[1] else '='}{spec}"
            raise InputError(f"{spec} is a version without a name", fix=f'Write it as one word: "{joined}"')


def what_to_try(query: SolveQuery) -> str:
    """Advice for when no machine gets anything."""
    name = next((name for name in query.names if not query.builds(name)), None)
    if name is None:
        return "Loosen the specs, add the dependencies' channels with -c, or give a --machine that suits."
    if offered := query.solver.search([name], query.channels, query.platform):
        versions = join_words(record.version for record in offered)
        return f"Loosen the spec: the channels have {name} {versions}, in builds such as {offered[0].build}."
    near = did_you_mean(name, query.solver.names(query.channels, query.platform), cutoff=0.75)
    return f"{near}Check the name, and give with -c a channel that has it for {query.platform}."


def _is_path(spec: str) -> bool:
    """A bare word is never taken for a path, since a folder is often named like its package."""
    is_written_so = "/" in spec or spec in (".", "..") or spec.endswith(PACKAGE_SUFFIXES)
    return is_written_so and "::" not in spec and Path(spec).exists()
