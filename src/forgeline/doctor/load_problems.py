"""Group an environment's load failures by their cause, and keep those that matter to its user."""

import posixpath
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from forgeline.audit import libraries
from forgeline.audit.load_report import LoadFailure
from forgeline.binary import Binary
from forgeline.cuda import is_toolkit_package, package_of_soname
from forgeline.doctor.environment import Environment, closure
from forgeline.doctor.system_libraries import is_on_this_system
from forgeline.findings import Severity, has_errors
from forgeline.picks.loading import findings_for

Kind = Literal["library", "unreachable", "borrowed", "version", "symbol"]


@dataclass(frozen=True, kw_only=True)
class LoadProblem:
    kind: Kind
    """An `unreachable` library is installed where the loader does not look. A `borrowed` one comes from the
    system, because its package is absent."""
    failures: dict[str, list[LoadFailure]]
    """By the package whose binaries fail."""
    suspects: tuple[str, ...]
    """The packages that should have supplied what is missing. They may not be installed."""
    severity: Severity

    @property
    def is_certain(self) -> bool:
        return self.severity == "error"

    @property
    def all_failures(self) -> list[LoadFailure]:
        return [failure for failures in self.failures.values() for failure in failures]


def load_problems(environment: Environment, wanted: Collection[str], *, is_local: bool) -> list[LoadProblem]:
    """`wanted` are the packages that the user is known to use."""
    groups: dict[tuple[Kind, tuple[str, ...], Severity], dict[str, list[LoadFailure]]] = {}
    for name in environment.records:
        causes: dict[tuple[Kind, tuple[str, ...], str], list[LoadFailure]] = {}
        for failure in _in_use(environment, name):
            suspects = _suspects(environment, name, failure)
            if kind := _kind(environment, name, failure, suspects, is_local=is_local):
                causes.setdefault((kind, suspects, failure.binary.path), []).append(failure)
        for (kind, suspects, _), failures in causes.items():
            severity = _severity(environment, name, kind, failures, suspects)
            if severity and (
                severity == "error" or name in wanted or _shows_a_change(environment, kind, suspects)
            ):
                groups.setdefault((kind, suspects, severity), {}).setdefault(name, []).extend(failures)
    return [
        LoadProblem(kind=kind, failures=failures, suspects=suspects, severity=severity)
        for (kind, suspects, severity), failures in groups.items()
        if severity == "error" or not suspects or (kind, suspects, "error") not in groups
    ]


def _severity(
    environment: Environment, name: str, kind: Kind, failures: list[LoadFailure], suspects: Collection[str]
) -> Severity | None:
    """That of `audit`, lowered for an optional part that is as its makers shipped it. None for no fault."""
    findings = [f for f in findings_for(environment.loaded[name], failures) if f.severity != "note"]
    if not findings:
        return None
    if not _shows_a_change(environment, kind, suspects) and _is_optional(environment, name, failures):
        if _is_module(failures[0].binary):
            return "warning"
        return None if kind == "symbol" else "note"  # its host has the symbols, as for MKL's MPI layers
    return "error" if has_errors(findings) and kind != "borrowed" else "warning"


def _in_use(environment: Environment, name: str) -> Iterator[LoadFailure]:
    """Left out are samples, and toolkit libraries that nothing loads."""
    context = environment.loaded[name]
    failures = context.environment.loading.failures
    used = {binary.path for binary in environment.packages[name].binaries}
    # The symbols that a binary lacks may be those of a library that was not found.
    incomplete = {failure.binary.path for failure in failures if failure.kind == "library"}
    for failure in failures:
        if failure.binary.path not in used or not libraries.is_meant_to_run(context.package, failure.binary):
            continue
        if failure.kind != "symbol" or failure.binary.path not in incomplete:
            yield failure


def _kind(
    environment: Environment, name: str, failure: LoadFailure, suspects: Collection[str], *, is_local: bool
) -> Kind | None:
    """None for a library that is meant to come from the system, and does."""
    if failure.kind != "library":
        return failure.kind
    if is_local and is_on_this_system(failure.name):
        return "borrowed" if any(other not in environment.records for other in suspects) else None
    return "unreachable" if environment.loaded[name].environment.loading.elsewhere(failure) else "library"


def _suspects(environment: Environment, name: str, failure: LoadFailure) -> tuple[str, ...]:
    loading = environment.loaded[name].environment.loading
    if failure.kind == "library":
        return _should_have(environment, name, failure.name)
    if failure.library:
        return (loading.prefix.owner(failure.library).about.name,)
    linked = (loading.linked.get(needed) for needed in failure.binary.linkage.needed)
    return tuple(dict.fromkeys(p.about.name for p in linked if p and p.about.name != name))


def _should_have(environment: Environment, name: str, library: str) -> tuple[str, ...]:
    """The package that lost a library or has another version of it, else the dependencies that are absent."""
    prefix = environment.loaded[name].environment.loading.prefix
    paths = prefix.paths_named(library)  # they may be links to a file that is lost
    names = {library, *(posixpath.basename(prefix.follow(path).path) for path in paths)}
    losers = [
        n for n, lost in environment.lost_files.items() if names.intersection(map(posixpath.basename, lost))
    ]
    if losers or any(map(prefix.resolve, paths)):
        return tuple(losers)
    required = environment.requirements(*closure([name], environment.records))
    if not paths and (owner := environment.library_owners.get(libraries.stem(library), "")) in required:
        return (owner,)
    # Where several are absent, their names usually tell which had it: hdf5 for libhdf5_hl.so.
    named = [n for n in required if n.removeprefix("lib") in library or n == package_of_soname(library)]
    absent = (
        [n for n in names if n not in environment.records]
        for names in (named, environment.requirements(name))
    )
    return tuple(next(filter(None, absent), ()))


def _shows_a_change(environment: Environment, kind: Kind, suspects: Collection[str]) -> bool:
    """Whether a dependency is absent, damaged or of another version than the binary was built with."""
    if kind in ("library", "borrowed"):
        return bool(suspects)
    return kind == "version" or not environment.lost_files.keys().isdisjoint(suspects)


def _is_optional(environment: Environment, name: str, failures: list[LoadFailure]) -> bool:
    """Whether the package is of use without this binary: a plug-in, or one of its modules or libraries."""
    context, binary = environment.loaded[name], failures[0].binary
    if is_toolkit_package(name) or any(posixpath.dirname(f.entry.path) == "bin" for f in failures):
        return False
    if _is_module(binary):
        alike = filter(_is_module, context.package.binaries)
    elif not _is_in_lib(binary):
        return True
    elif any(
        binary.path in c.environment.loading.loaded for c in environment.loaded.values() if c is not context
    ):
        return False
    else:
        alike = filter(_is_in_lib, libraries.loadable_binaries(context.package))
    failing = {failure.binary.path for failure in context.environment.loading.failures}
    return any(other.path not in failing for other in alike)


def _is_module(binary: Binary) -> bool:
    return "site-packages" in libraries.folders_of(binary.path)


def _is_in_lib(binary: Binary) -> bool:
    return posixpath.dirname(binary.path) == "lib"
