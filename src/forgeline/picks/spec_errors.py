"""The usual mistakes in the specs, and what to write instead."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from forgeline.errors import InputError
from forgeline.model.records import PACKAGE_SUFFIXES
from forgeline.picks.query import SolveQuery
from forgeline.util.text import did_you_mean, listing

_BARE_VERSION = re.compile(r"([<>=!~]*)\d[\d.]*\*?(?:,.*)?")


def check_specs(specs: Sequence[str]) -> None:
    """Refuse what the solver would take for the name of some package, or could not explain."""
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
    """The next step when no machine gets anything."""
    name = next((name for name in query.names if not query.builds(name)), None)
    if name is None:
        return "Loosen the specs, add the dependencies' channels with -c, or give a --machine that suits."
    if offered := query.solver.search([name], query.channels, query.platform):
        versions = listing(record.version for record in offered)
        return f"Loosen the spec: the channels have {name} {versions}, in builds such as {offered[0].build}."
    near = did_you_mean(name, query.solver.names(query.channels, query.platform), cutoff=0.75)
    return f"{near}Check the name, and give with -c a channel that has it for {query.platform}."


def _is_path(spec: str) -> bool:
    """A folder may well be named like its package, so a bare word is never one."""
    is_written_so = "/" in spec or spec in (".", "..") or spec.endswith(PACKAGE_SUFFIXES)
    return is_written_so and "::" not in spec and Path(spec).exists()
