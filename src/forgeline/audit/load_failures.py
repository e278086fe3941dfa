"""Load every binary of some packages in their environment, and collect what fails.

A program is started, and a Python module is imported, so what fails there is certain. Any other library is
loaded on its own, although its real host may supply a run path or symbols.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Literal

from forgeline.audit import libraries
from forgeline.audit.host_symbols import UnboundSymbols, judge_unbound
from forgeline.audit.load_report import LoadFailure, LoadReport
from forgeline.audit.loader import LinkMap, LoadedFile, Loader
from forgeline.audit.prefix import Prefix
from forgeline.audit.providers import Provider
from forgeline.audit.system_symbols import not_from_system
from forgeline.audit.windows_loader import WindowsLoader
from forgeline.binary import Binary, Package
from forgeline.binary.linkage import split_names

Role = Literal["program", "module", "library", "plug-in"]

_PYTHON = ("bin/python", "bin/python3")
_PYTHON_SYMBOL = re.compile(r"_*Py")
# conda's Python has lib/ in its DT_RPATH. That much is known even where Python itself was not read.
_PYTHON_FILE = LoadedFile(path="", binary=None, origin="bin", search_path=("lib",), inherited_path=("lib",))
_UNREAD_PYTHON = LinkMap(program=_PYTHON_FILE)
_MAX_HOSTS = 20
_MODULE_FOLDERS = frozenset({"site-packages", "lib-dynload"})


def load_packages(packages: Sequence[tuple[Package, Provider]], prefix: Prefix) -> list[LoadReport]:
    """A report for each package. A failure in another of these packages' files is reported for that one."""
    loader = Loader(prefix)
    python = cache(partial(_start_python, loader))
    reports = {provider: LoadReport(loader=loader) for _, provider in packages}
    found: list[tuple[Provider, LoadFailure]] = []
    unbound: list[UnboundSymbols] = []
    for package, provider in packages:
        if package.is_for_windows:
            found += ((provider, f) for f in WindowsLoader(package, provider, reports[provider]).failures())
            continue
        package_loader = _PackageLoader(package, provider, reports[provider], python)
        found += ((provider, failure) for failure in package_loader.failures())
        unbound += package_loader.unbound
    for one, failures in judge_unbound(unbound, loader):
        if failures is None:
            reports[one.provider].without_host.append(one.failure.binary)
        found += ((one.provider, failure) for failure in failures or ())
    kept: dict[tuple[Provider, str, str, str], LoadFailure] = {}
    for provider, failure in sorted(found, key=lambda pair: (not pair[1].is_fatal, pair[1].is_delayed)):
        owner = prefix.owner(failure.binary.path)
        key = owner if owner in reports else provider, failure.binary.path, failure.kind, failure.name
        kept.setdefault(key, failure)
    for (provider, *_), failure in kept.items():
        reports[provider].failures.append(failure)
    return list(reports.values())


def _start_python(loader: Loader) -> LinkMap:
    paths = filter(None, map(loader.prefix.resolve, _PYTHON))
    return next((loader.load(path) for path in paths if loader.prefix.binary(path)), _UNREAD_PYTHON)


class _PackageLoader:
    """Loads the binaries of one package."""

    def __init__(
        self, package: Package, provider: Provider, report: LoadReport, python: Callable[[], LinkMap]
    ) -> None:
        self._loader, self._prefix, self._python = report.loader, report.prefix, python
        self._package, self._provider, self._report = package, provider, report
        # Where two packages have the same path, only one of the files is there to be loaded.
        self._binaries = [
            b for b in libraries.loadable_binaries(package) if self._prefix.owner(b.path) is provider
        ]
        self._entry_points: list[LinkMap] = []
        self.unbound: list[UnboundSymbols] = []
        """Filled by `failures`, with the symbols that are a failure only if no host supplies them."""

    def failures(self) -> Iterator[LoadFailure]:
        roles = [(binary, self._role(binary)) for binary in self._binaries]
        for binary, role in roles:
            if role in ("program", "module"):
                host = self._python() if role == "module" else None
                self._entry_points.append(self._loader.load(binary.path, host))
        entry_points = iter(self._entry_points)
        # A library that the package's own programs or modules load is judged there.
        in_use = {file.path for process in self._entry_points for file in process.added}
        for binary, role in roles:
            if role in ("program", "module"):
                yield from self._examine(binary, role, next(entry_points))
            elif binary.path not in in_use:
                yield from self._examine(binary, role, self._load_library(binary))

    def _role(self, binary: Binary) -> Role:
        if binary.kind == "program":
            return "program"
        module = binary.name.partition(".")[0]
        if (
            libraries.folders_of(binary.path) & _MODULE_FOLDERS
            and f"PyInit_{module}" in binary.linkage.symbols.defined
        ):
            return "module"
        is_in_lib = any(posixpath.dirname(path) == "lib" for path in self._aliases[binary.path])
        return "library" if is_in_lib and binary.linkage.soname.startswith("lib") else "plug-in"

    @cached_property
    def _aliases(self) -> dict[str, list[str]]:
        """The paths under which each file can be opened."""
        aliases = defaultdict(list, {binary.path: [binary.path] for binary in self._binaries})
        for path, file in self._package.files.items():
            if file.link and (real := self._prefix.resolve(path)):
                aliases[real].append(path)
        return aliases

    def _load_library(self, binary: Binary) -> LinkMap:
        """Load it in the way that works best: by any of its names, alone or by a program that may host it."""
        hosts: list[LinkMap | None] = [None, *self._entry_points[:_MAX_HOSTS]]
        if libraries.folders_of(binary.path) & _MODULE_FOLDERS:
            hosts.insert(0, self._python())
        attempts = []
        for process in (
            self._loader.load(path, host) for host in hosts for path in self._aliases[binary.path]
        ):
            if not process.not_found:
                return process
            attempts.append(process)
        return min(attempts, key=lambda process: len(process.not_found))

    def _examine(self, entry: Binary, role: Role, process: LinkMap) -> Iterator[LoadFailure]:
        is_entry_point = role in ("program", "module")
        is_used = libraries.is_meant_to_run(self._package, entry)
        self._note_owners(process)
        for file, name in process.not_found:
            if file.binary and (is_entry_point or self._is_own(file)):
                yield LoadFailure(
                    kind="library",
                    name=name,
                    binary=file.binary,
                    entry=entry,
                    is_fatal=is_used and role == "program",
                )
        is_complete = not process.not_found and all(file.binary for file in process.files.values())
        for file in process.added:
            if not file.binary:
                continue
            failure = LoadFailure(kind="symbol", name="", binary=file.binary, entry=entry, is_fatal=is_used)
            versions = {version: library for library, version in self._loader.missing_versions(process, file)}
            for version, library in versions.items():
                yield replace(failure, kind="version", name=version, library=library.path)
            if not (is_entry_point or self._is_own(file)):
                continue
            if symbols := not_from_system(self._loader.undefined_symbols(process, file), process.system):
                if self._is_own(file):
                    self._note_unread(process, symbols)
                if is_complete:  # otherwise a library that was not found, or not read, may have them
                    versioned = [s for s in symbols if "@" in s and s.partition("@")[2] not in versions]
                    yield from _versioned_failures(failure, versioned, role, process)
                    plain = frozenset(s for s in symbols if "@" not in s)
                    yield from self._unversioned_failures(failure, plain, role, process)

    def _unversioned_failures(
        self, failure: LoadFailure, symbols: frozenset[str], role: Role, process: LinkMap
    ) -> Iterator[LoadFailure]:
        if role == "program":
            at_once = _bound_at_once(failure.binary, symbols, role)
            failing = symbols if failure.binary is failure.entry else at_once
            for symbol in sorted(failing):
                yield replace(failure, name=symbol, is_fatal=failure.is_fatal and symbol in at_once)
            symbols -= failing
        elif role != "module" or process.program is _PYTHON_FILE:
            symbols = frozenset(symbol for symbol in symbols if not _PYTHON_SYMBOL.match(symbol))
        if symbols:
            self.unbound.append(
                UnboundSymbols(
                    provider=self._provider,
                    failure=replace(failure, is_fatal=failure.is_fatal and role == "module"),
                    symbols=symbols,
                    is_plug_in=role == "plug-in",
                    has_known_host=role != "plug-in" or self._has_host(failure.binary),
                )
            )

    def _has_host(self, plug_in: Binary) -> bool:
        """Whether the package itself shows what loads the plug-in."""
        return bool(libraries.folders_of(plug_in.path) & _MODULE_FOLDERS) or self._has_program_that_opens

    @cached_property
    def _has_program_that_opens(self) -> bool:
        programs = (binary for binary in self._binaries if binary.kind == "program")
        return any(s.partition("@")[0] == "dlopen" for b in programs for s in b.linkage.symbols.undefined)

    def _is_own(self, file: LoadedFile) -> bool:
        return self._prefix.owner(file.path) is self._provider

    def _note_unread(self, process: LinkMap, symbols: frozenset[str]) -> None:
        paths = [other.path for other in process.files.values() if not other.binary]
        if process.program is _PYTHON_FILE and any(map(_PYTHON_SYMBOL.match, symbols)):
            paths += filter(None, map(self._prefix.resolve, _PYTHON))
        owners = map(self._prefix.owner, paths)
        self._report.unread.update(owner.about.name for owner in owners if owner.contents is None)

    def _note_owners(self, process: LinkMap) -> None:
        for file in process.added:
            self._report.loaded[file.path] = None
            for name in file.linkage.needed if self._is_own(file) else ():
                if name in process.by_name:
                    self._report.linked[name] = self._prefix.owner(process.by_name[name].path)


def _versioned_failures(
    failure: LoadFailure, symbols: Collection[str], role: Role, process: LinkMap
) -> Iterator[LoadFailure]:
    """A symbol's version names the library that should have it, unless several share it, as Qt's do."""
    at_once = _bound_at_once(failure.binary, symbols, role)
    needed = failure.binary.linkage.symbol_versions
    for symbol in sorted(symbols):
        names = [name for name, versions in needed.items() if symbol.partition("@")[2] in versions]
        if found := [process.by_name[name].path for name in names if name in process.by_name]:
            library = found[0] if len(found) == 1 else ""
            yield replace(
                failure, name=symbol, library=library, is_fatal=failure.is_fatal and symbol in at_once
            )


def _bound_at_once(binary: Binary, symbols: Collection[str], role: Role) -> frozenset[str]:
    """The symbols that are looked up before any code runs. Python imports with RTLD_NOW."""
    if role == "module" or not symbols:
        return frozenset(symbols)
    return frozenset(symbols).intersection(split_names(binary.linkage.symbols.immediate))
