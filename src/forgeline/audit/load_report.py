"""What fails when a package's binaries are loaded."""

import posixpath
from dataclasses import dataclass, field
from typing import Literal

from forgeline.audit import libraries
from forgeline.audit.loader import Loader
from forgeline.audit.prefix import Prefix
from forgeline.audit.providers import Provider
from forgeline.binary import Binary
from forgeline.binary.linkage import ANY_PE, name_key


@dataclass(frozen=True, kw_only=True)
class LoadFailure:
    kind: Literal["library", "version", "symbol"]
    name: str
    """The library, symbol version or symbol that is missing."""
    binary: Binary
    """The file that needs it. It may belong to a dependency."""
    entry: Binary
    """The package's file whose loading led there."""
    is_fatal: bool
    """Whether `entry` certainly fails to load."""
    library: str = ""
    """The path of the library that lacks the version or the versioned symbol, or that has an unlinked one.

    For a DLL that is missing, it is a file of that name for another processor, which Windows finds first.
    """
    is_delayed: bool = False
    """Whether Windows looks for it only at the first call."""


@dataclass(kw_only=True)
class LoadReport:
    """How the binaries of one package load."""

    loader: Loader
    failures: list[LoadFailure] = field(default_factory=list)
    linked: dict[str, Provider] = field(default_factory=dict)
    """The owner of each library that the package's own binaries need and get."""
    loaded: dict[str, None] = field(default_factory=dict)
    """The paths of all the files that are loaded with them."""
    unread: set[str] = field(default_factory=set)
    """The packages that were not read, and that may define symbols that are needed."""
    without_host: list[Binary] = field(default_factory=list)
    """Plug-ins that take symbols from a program that is not in the environment."""

    @property
    def prefix(self) -> Prefix:
        return self.loader.prefix

    def of_kind(self, kind: str) -> list[LoadFailure]:
        return [failure for failure in self.failures if failure.kind == kind]

    def supplier(self, failure: LoadFailure) -> Provider | None:
        """The package that supplies, in this environment, what was missing in another."""
        linkage = failure.binary.linkage
        if failure.kind == "library":
            return self.linked.get(failure.name)
        if linkage.is_pe:
            return self.linked.get(name_key(posixpath.basename(failure.library)))
        if version := failure.name if failure.kind == "version" else failure.name.partition("@")[2]:
            return next(
                (self.linked.get(n) for n, names in linkage.symbol_versions.items() if version in names), None
            )
        paths = (
            path for path in self.loaded if not self.loader.not_defined_by([path], frozenset([failure.name]))
        )
        return next(map(self.prefix.owner, paths), None)

    def elsewhere(self, failure: LoadFailure) -> list[str]:
        """The paths of a library that was not found, in folders that the loader did not search."""
        return self.paths_for(failure.name, failure.binary.linkage.machine)

    def paths_for(self, name: str, machine: str) -> list[str]:
        """The files of this name that a binary for this machine could load, the shortest path first."""
        paths = (path for path in self.prefix.paths_named(name) if not libraries.is_for_link_time(path))
        found = {path: self.prefix.binary(real) for path in paths if (real := self.prefix.resolve(path))}
        machines = ("", ANY_PE, machine)
        return sorted(
            (path for path, b in found.items() if b is None or b.linkage.machine in machines), key=len
        )
