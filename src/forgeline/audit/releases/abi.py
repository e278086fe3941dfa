"""Check that packages built against the release before still load with the new one."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from forgeline.audit import libraries
from forgeline.audit.releases.pairs import Upgrade
from forgeline.binary import Binary, Package
from forgeline.binary.headers import declared_functions
from forgeline.binary.linkage import split_names
from forgeline.findings import Finding, Severity
from forgeline.model.specs import spec_name
from forgeline.rules.audit import LOOSE_RUN_EXPORT
from forgeline.util.text import join_words, plural

_LIBRARY_FOLDER = re.compile(r"(targets/[^/]+/)?lib(64)?")
_MADE_BY_THE_LINKER = frozenset({"_init", "_fini", "_edata", "_end", "__bss_start"})
# Dependencies that never take a project's library over.
_RUNTIMES = re.compile(r"__.*|libgcc.*|libstdcxx.*|libgfortran.*|libgomp|_openmp_mutex|cuda-.*|python(_abi)?")


def loose_run_export(upgrade: Upgrade) -> Iterator[Finding]:
    for old, new in upgrade.pairs:
        if not (specs := upgrade.exports.get(old.path)):
            continue
        providers = _with_dependencies(new, upgrade.siblings)
        unread = _unread_additions(old, providers)
        context = f"{old.label} exported {join_words(map(repr, specs))}, which admits it."
        if unread:
            context += f" Its new dependencies were not read: {join_words(unread)}."
        for library in _public_libraries(old):
            message, is_certain = _break_in(library, old, providers)
            if message:
                severity: Severity = "error" if is_certain and not unread else "warning"
                yield LOOSE_RUN_EXPORT.finding(
                    f"{new.label} {message}\n{context}", file=new.path, severity=severity
                )


def _break_in(library: Binary, old: Package, providers: Sequence[Package]) -> tuple[str, bool]:
    """What its users would miss, if anything, and whether it is certainly part of the interface."""
    soname = library.linkage.soname or library.name
    if not any(soname in libraries.by_name(package.files) for package in providers):
        sonames = (b.linkage.soname for package in providers for b in _public_libraries(package))
        successors = [name for name in sonames if libraries.stem(name) == libraries.stem(soname)]
        if successors:
            return f"changes the soname {soname} to {successors[0]}", True
        return f"no longer has {soname}", _can_be_linked(library, old)
    loaded = list(_loaded_with(soname, providers))
    if not loaded or not (gone := _missing_symbols(library, loaded)):
        return "", False
    declared = declared_functions(Path(old.path))
    public = [symbol for symbol in gone if symbol.partition("@")[0] in declared]
    return f"drops {plural(len(gone), 'symbol')} from {soname}: {join_words([*public, *gone])}", bool(public)


def _public_libraries(package: Package) -> list[Binary]:
    """Plugins and Python extensions are in other folders, and nothing links against them."""
    return [
        binary
        for binary in libraries.loadable_binaries(package)
        if binary.kind == "library" and _LIBRARY_FOLDER.fullmatch(posixpath.dirname(binary.path))
    ]


def _can_be_linked(library: Binary, package: Package) -> bool:
    """Whether it is the package's only library, or `-lNAME` finds it. Any other may be internal."""
    has_plain_name = f"{libraries.stem(library.name)}.so" in libraries.by_name(package.files)
    return has_plain_name or len(_public_libraries(package)) == 1


def _loaded_with(soname: str, providers: Sequence[Package]) -> Iterator[Binary]:
    """The library and those that it needs, in which the loader also looks for its symbols."""
    by_name = {}
    for package in reversed(providers):
        binaries = {binary.path: binary for binary in package.binaries if not binary.damage}
        for path in package.files:
            if binary := binaries.get(libraries.resolve_links(path, package.files)):
                by_name[posixpath.basename(path)] = binary
    pending = [soname]
    while pending:
        if binary := by_name.pop(pending.pop(), None):
            pending += binary.linkage.needed
            yield binary


def _missing_symbols(library: Binary, successors: Iterable[Binary]) -> list[str]:
    """A user of `f@@V1` asks for that version, which may have become an old one. A user of `f` takes any."""
    offered = set()
    for binary in successors:
        for symbol in split_names(binary.linkage.symbols.defined):
            offered.add(symbol.replace("@@", "@"))
            offered.add(symbol.partition("@@")[0])
    symbols = library.linkage.symbols
    promised = {*split_names(symbols.defined)} - {*split_names(symbols.weak)} - _MADE_BY_THE_LINKER
    versions = library.linkage.defined_versions  # each is also a symbol
    names = (symbol.replace("@@", "@") for symbol in promised if symbol.partition("@")[0] not in versions)
    return sorted(name for name in names if name not in offered)


def _with_dependencies(package: Package, siblings: Sequence[Package]) -> list[Package]:
    found = [package]
    for one in found:
        names = set(map(spec_name, one.metadata.depends)) - {other.metadata.name for other in found}
        found += [sibling for sibling in siblings if sibling.metadata.name in names]
    return found


def _unread_additions(old: Package, providers: Sequence[Package]) -> list[str]:
    """The new dependencies from other channels, if the library itself may have moved to one of them."""
    if _public_libraries(providers[0]):
        return []
    known = {*map(spec_name, old.metadata.depends), *(package.metadata.name for package in providers)}
    names = (spec_name(spec) for package in providers for spec in package.metadata.depends)
    return sorted({name for name in names if name not in known and not _RUNTIMES.fullmatch(name)})
