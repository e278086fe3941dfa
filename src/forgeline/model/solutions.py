"""A request to the solver, and its possible answers."""

from dataclasses import dataclass

from forgeline.model.records import PackageRecord
from forgeline.platforms import DEFAULT_PLATFORM

DEFAULT_CHANNELS = ("conda-forge",)


@dataclass(frozen=True, kw_only=True)
class SolveRequest:
    specs: tuple[str, ...]
    constraints: tuple[str, ...] = ()
    channels: tuple[str, ...] = DEFAULT_CHANNELS
    """Names, URLs or folders, in order of strict priority."""
    platform: str = DEFAULT_PLATFORM
    virtual_packages: tuple[str, ...] = ()
    """Each as NAME[=VERSION[=BUILD]]. None is assumed; see `platforms.virtual_packages`."""
    unbuilt: tuple[PackageRecord, ...] = ()
    """Packages to treat as built. They form a channel of their own, with the highest priority."""
    lowest: bool = False
    """Whether to pick the lowest versions that `specs` admit. Their dependencies still get the highest."""
    preferred: tuple[PackageRecord, ...] = ()
    """Packages to keep wherever the specs allow it, such as those of an earlier lock."""


@dataclass(frozen=True, kw_only=True)
class Solution:
    records: tuple[PackageRecord, ...]
    """Sorted by name. An unbuilt package comes back as it was given."""

    def get(self, name: str) -> PackageRecord | None:
        return next((record for record in self.records if record.name == name), None)


@dataclass(frozen=True, kw_only=True)
class Unsolvable:
    explanation: str
    """The solver's message, often a long tree; or why a spec is invalid."""


@dataclass(frozen=True, kw_only=True)
class MissingChannel(Unsolvable):
    """One of the request's channels does not exist."""


@dataclass(frozen=True, kw_only=True)
class UnreadablePackage(Unsolvable):
    """The request has a solution, but the run_exports of one of its packages cannot be read."""

    name: str
