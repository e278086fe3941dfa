"""Check that every symbol and symbol version that a binary needs is defined, also at the lowest pins."""

import posixpath
from collections.abc import Iterable, Iterator

from forgeline.audit import libraries
from forgeline.audit.checks._messages import paths_of
from forgeline.audit.context import AuditContext
from forgeline.audit.load_report import LoadFailure, LoadReport
from forgeline.audit.providers import Provider
from forgeline.findings import Finding
from forgeline.rules.audit import PIN_TOO_LOW, SYMBOL_VERSION, UNCHECKED_LIBRARIES, UNDEFINED_SYMBOL
from forgeline.util.text import join_words


def symbol_version(context: AuditContext) -> Iterator[Finding]:
    loading = context.environment.loading
    for (library, is_fatal), failures in _by_library(loading.of_kind("version")).items():
        owner = loading.prefix.owner(library)
        yield SYMBOL_VERSION.finding(
            f"{library} of {_label(owner)} lacks {_names(failures)}\n{_needed_by(failures)}",
            fix=None
            if library in context.package.files
            else f"Require a newer {owner.about.name}, or build with {owner.about.version}.",
            severity="error" if is_fatal else "warning",
        )


def undefined_symbol(context: AuditContext) -> Iterator[Finding]:
    loading = context.environment.loading
    for (library, is_fatal), failures in _by_library(loading.of_kind("symbol")).items():
        headline, fix = f"no library that is loaded defines {_names(failures)}", None
        if library and ("@" in failures[0].name or failures[0].binary.linkage.is_pe):
            headline = (
                f"{library} of {_label(loading.prefix.owner(library))} does not define {_names(failures)}"
            )
        elif library:
            fix = f"Link {library}, of {loading.prefix.owner(library).about.name}, which has the definition."
        yield UNDEFINED_SYMBOL.finding(
            f"{headline}\n{_needed_by(failures)}{_linked_with(loading, failures) if not library else ''}",
            fix=fix,
            severity="error" if is_fatal else "warning",
        )


def pin_too_low(context: AuditContext) -> Iterator[Finding]:
    newest, lowest = context.environment.loading, context.environment.loading_at_lowest
    if lowest is None:
        return
    known = {(failure.binary.path, failure.name) for failure in newest.failures}
    versions = {provider.about.name: provider.about for provider in lowest.prefix.providers}
    groups: dict[Provider, list[LoadFailure]] = {}
    for failure in lowest.failures:
        is_new = (
            failure.binary.path in context.package.files and (failure.binary.path, failure.name) not in known
        )
        if is_new and (owner := newest.supplier(failure)) and owner.about.name in versions:
            groups.setdefault(owner, []).append(failure)
    for owner, failures in groups.items():
        name, works, low = owner.about.name, owner.about.version, versions[owner.about.name]
        if (low.version, low.build) != (works, owner.about.build):
            yield PIN_TOO_LOW.finding(
                f"the requirements admit {name} {low.version}, which lacks {_names(failures)}\n"
                + _needed_by(failures),
                fix=f"Raise the lower bound of {name} to the version it was built with; {works} works.",
            )


def unchecked_libraries(context: AuditContext) -> Iterator[Finding]:
    """Say what the other checks had to leave out."""
    package, environment = context.package, context.environment
    loading, lowest = environment.loading, environment.loading_at_lowest
    if not package.metadata.name or not libraries.loadable_binaries(package):
        return
    if why := context.dependencies.unread:
        lacking = (failure for failure in loading.of_kind("library") if not loading.elsewhere(failure))
        names = [posixpath.basename(failure.name) for failure in lacking]
        unchecked = join_words([*names, "symbols", "unused dependencies"], limit=20)
        yield UNCHECKED_LIBRARIES.finding(
            f"not checked: {unchecked}\nThe run dependencies were not read: {why}."
        )
        return
    lines = []
    if loading.unread:
        lines.append(f"the symbols of {join_words(sorted(loading.unread))}")
    if lowest and (unread := lowest.unread - loading.unread):
        lines.append(f"the symbols of the lowest admitted {join_words(sorted(unread))}")
    if lines:
        yield UNCHECKED_LIBRARIES.finding(
            f"not checked: {'; '.join(lines)}\nThese packages are not on this disk.",
            fix="Run `forgeline audit --deep`, with the network, to download them.",
        )
    if why := environment.lowest_unread:
        message = f"not checked: the lowest versions that the package admits\nThey were not read: {why}."
        yield UNCHECKED_LIBRARIES.finding(message, fix="")
    if loading.without_host:
        message = (
            f"not checked: the symbols that {paths_of(loading.without_host)} would take from a host program"
        )
        yield UNCHECKED_LIBRARIES.finding(f"{message}\nNothing in the environment defines them.", fix="")


def _by_library(failures: Iterable[LoadFailure]) -> dict[tuple[str, bool], list[LoadFailure]]:
    groups: dict[tuple[str, bool], list[LoadFailure]] = {}
    for failure in failures:
        groups.setdefault((failure.library, failure.is_fatal), []).append(failure)
    return groups


def _names(failures: Iterable[LoadFailure]) -> str:
    return join_words(failure.name for failure in failures)


def _needed_by(failures: list[LoadFailure]) -> str:
    binaries = [failure.binary for failure in failures]
    paths = {binary.path for binary in binaries}
    entries = [failure.entry for failure in failures if failure.entry.path not in paths]
    return f"Needed by {paths_of(binaries)}{f', and so by {paths_of(entries)}' if entries else ''}."


def _linked_with(loading: LoadReport, failures: list[LoadFailure]) -> str:
    """A symbol with no version does not say which library had it, so name all that are linked."""
    owners = {loading.prefix.owner(failure.binary.path) for failure in failures}
    linked = (loading.linked.get(name) for failure in failures for name in failure.binary.linkage.needed)
    names = [_label(owner) for owner in linked if owner and owner not in owners]
    return f" It is linked with {join_words(names, limit=5)}." if names else ""


def _label(provider: Provider) -> str:
    return f"{provider.about.name} {provider.about.version}"
