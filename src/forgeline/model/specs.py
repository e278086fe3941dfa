"""Match specs as data. `conda.match_specs` parses them with py-rattler."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from forgeline.cuda import Version

MAJORS = range(100)
"""The major versions that `MatchSpec.majors` can hold."""


@dataclass(frozen=True, kw_only=True)
class MatchSpec:
    name: str
    version: str = "*"
    """In py-rattler's spelling: `1.2.*`, `==1.2` or `>=1.2,<2`."""
    build: str = "*"
    lower_bound: Version | None = None
    """The major and minor number of the lowest version that it admits, if it has a lower bound."""
    majors: frozenset[int] = frozenset(MAJORS)
    """The major versions of which it admits any version."""
    is_plain: bool = True
    """Whether it has nothing but a name, a version and a build: no channel, build number or condition."""


class HasRequirements(Protocol):
    @property
    def depends(self) -> Sequence[str]: ...

    @property
    def constrains(self) -> Sequence[str]: ...


def spec_name(spec: str) -> str:
    """The package name at the start of a spec. It also works on an invalid spec, to report where that is."""
    without_channel = spec.partition("[")[0].rpartition("::")[2].strip()
    return re.split(r"[\s=<>!~\[(]", without_channel, maxsplit=1)[0].lower()


def specs_on(package: HasRequirements, names: Collection[str]) -> list[str]:
    """The package's dependencies and constraints on any of these names."""
    return [spec for spec in (*package.depends, *package.constrains) if spec_name(spec) in names]


def specs_named(specs: Iterable[str], pattern: str) -> list[str]:
    """The specs whose name matches a regular expression."""
    return [spec for spec in specs if re.fullmatch(pattern, spec_name(spec))]
