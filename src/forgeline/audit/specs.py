"""The little that the audit must know of match specs: a lower bound, and which majors are admitted."""

import re
from collections.abc import Collection

from forgeline.binary import Metadata
from forgeline.cuda import Version
from forgeline.engines.solver import spec_name
from forgeline.records import Record

_BOUND = re.compile(r"(>=|<=|==|!=|~=|[<>=])?(\d{1,4})(?:\.(\d{1,4}))?((?:\.\d+)*)", re.ASCII)


def specs_on(about: Metadata | Record, names: Collection[str]) -> list[str]:
    """Its dependencies and constraints on any of these packages."""
    return [spec for spec in (*about.depends, *about.constrains) if spec_name(spec) in names]


def floor_of(about: Metadata | Record, *names: str) -> Version | None:
    """The lowest version that all its specs on these packages admit, if they set a bound."""
    return max(filter(None, map(_floor, specs_on(about, names))), default=None)


def admits_major(spec: str, major: int) -> bool:
    return any(all(_admits(bound, major) for bound in bounds) for bounds in _alternatives(spec))


def build_of(spec: str) -> str:
    """`*mkl` for `libblas * *mkl`."""
    return "".join(_words(spec)[1:2])


def _words(spec: str) -> list[str]:
    after_name = spec.rpartition("::")[2].strip()[len(spec_name(spec)) :]
    return re.sub(r"(?<=[<>=,|])\s+|\s+(?=[,|])", "", after_name).split()


def _alternatives(spec: str) -> list[list[re.Match[str]]]:
    alternatives = "".join(_words(spec)[:1]).split("|")
    return [list(filter(None, map(_BOUND.match, alternative.split(",")))) for alternative in alternatives]


def _floor(spec: str) -> Version | None:
    floors = [
        max((_version(bound) for bound in bounds if bound[1] not in ("<", "<=", "!=")), default=None)
        for bounds in _alternatives(spec)
    ]
    return min(filter(None, floors)) if all(floors) else None


def _version(bound: re.Match[str]) -> Version:
    return Version(int(bound[2]), int(bound[3] or 0))


def _admits(bound: re.Match[str], major: int) -> bool:
    version = _version(bound)
    match bound[1]:
        case ">" | ">=":
            return major >= version.major
        case "<" if not version.minor and not bound[4].strip(".0"):
            return major < version.major
        case "<" | "<=":
            return major <= version.major
        case "!=":
            return True
    return major == version.major
