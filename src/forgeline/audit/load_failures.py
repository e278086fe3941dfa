"""Load every binary of some packages in their environment, and collect what fails.

A program is started, and a Python module is imported, so what fails there is certain. Any other library is
loaded on its own, although its real host may supply a run path or symbols.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from forgeline.audit import libraries
from forgeline.audit.loader import LinkMap, LoadedFile, Loader
from forgeline.audit.prefix import Prefix
from forgeline.audit.providers import Provider
from forgeline.audit.system_symbols import not_from_system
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
_BINARY_NAME = re.compile(r"(.*/)?s?bin/[^/]+|(.*/)?libexec/.+|.*\.so(\.[^/]*)?")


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
    """The path of the library that lacks the version or the versioned symbol, or that has an unlinked one."""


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
        paths = (
            path for path in self.prefix.paths_named(failure.name) if not libraries.is_for_link_time(path)
        )
        found = {path: self.prefix.binary(real) for path in paths if (real := self.prefix.resolve(path))}
        machines = ("", failure.binary.linkage.machine)
        return sorted(
            (path for path, b in found.items() if b is None or b.linkage.machine in machines), key=len
        )


def load_packages(packages: Sequence[tuple[Package, Provider]], prefix: Prefix) -> list[LoadReport]:
    """A report for each package. A failure in another of these packages' files is reported for that one."""
    environment = _Environment(Loader(prefix))
    reports = {provider: LoadReport(loader=environment.loader) for _, provider in packages}
    found = [
        (provider, failure)
        for package, provider in packages
        for failure in _PackageLoader(environment, package, provider, reports[provider]).failures()
    ]
    kept: dict[tuple[Provider, str, str, str], LoadFailure] = {}
    for provider, failure in sorted(found, key=lambda pair: not pair[1].is_fatal):
        owner = prefix.owner(failure.binary.path)
        kept.setdefault(
            (owner if owner in reports else provider, failure.binary.path, failure.kind, failure.name),
            failure,
        )
    for (provider, *_), failure in kept.items():
        reports[provider].failures.append(failure)
    return list(reports.values())


class _Environment:
    """What the packages of one environment share."""

    def __init__(self, loader: Loader) -> None:
        self.loader, self.prefix = loader, loader.prefix

    @cached_property
    def python(self) -> LinkMap | None:
        """The interpreter's process, if there is one and it can be read."""
        paths = filter(None, map(self.prefix.resolve, _PYTHON))
        return next((self.loader.load(path) for path in paths if self.prefix.binary(path)), None)

    def definitions(self, symbol: str) -> list[Binary]:
        """The programs and libraries anywhere in the environment that define a symbol."""
        name = symbol.partition("@")[0]
        return [
            binary
            for binary in self._exporters
            if name in binary.linkage.symbols.defined
            and not self.loader.not_defined_by([binary.path], frozenset([symbol]))
        ]

    @cached_property
    def unread(self) -> list[str]:
        return [provider.about.name for provider, _ in self._candidates if provider.contents is None]

    @cached_property
    def _candidates(self) -> list[tuple[Provider, str]]:
        paths = ((provider, path) for provider in self.prefix.providers for path in provider.files)
        return [
            (p, path)
            for p, path in paths
            if _BINARY_NAME.fullmatch(path) and not libraries.is_for_link_time(path)
        ]

    @cached_property
    def _exporters(self) -> list[Binary]:
        binaries = (self.prefix.binary(path) for p, path in self._candidates if p.files[path].link is None)
        return [binary for binary in binaries if binary and binary.linkage.symbols.defined]


class _PackageLoader:
    def __init__(
        self, environment: _Environment, package: Package, provider: Provider, report: LoadReport
    ) -> None:
        self._environment, self._loader, self._prefix = environment, environment.loader, environment.prefix
        self._package, self._provider, self._report = package, provider, report
        # Where two packages have the same path, only one of the files is there to be loaded.
        self._binaries = [
            b for b in libraries.loadable_binaries(package) if self._prefix.owner(b.path) is provider
        ]
        self._entry_points: list[LinkMap] = []

    def failures(self) -> Iterator[LoadFailure]:
        roles = [(binary, self._role(binary)) for binary in self._binaries]
        for binary, role in roles:
            if role in ("program", "module"):
                self._entry_points.append(
                    self._load_module(binary) if role == "module" else self._loader.load(binary.path)
                )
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

    def _load_module(self, binary: Binary) -> LinkMap:
        return self._loader.load(binary.path, self._environment.python or _UNREAD_PYTHON)

    def _load_library(self, binary: Binary) -> LinkMap:
        """Load it in the way that works best: by any of its names, alone or by a program that may host it."""
        hosts: list[LinkMap | None] = [None, *self._entry_points[:_MAX_HOSTS]]
        if libraries.folders_of(binary.path) & _MODULE_FOLDERS:
            hosts.insert(0, self._environment.python or _UNREAD_PYTHON)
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
            if not (binary := file.binary):
                continue
            failure = LoadFailure(kind="version", name="", binary=binary, entry=entry, is_fatal=is_used)
            versions = {version: library for library, version in self._loader.missing_versions(process, file)}
            yield from (
                replace(failure, name=version, library=library.path) for version, library in versions.items()
            )
            if is_entry_point or self._is_own(file):
                symbols = not_from_system(self._loader.undefined_symbols(process, file), process.system)
                if symbols and self._is_own(file):
                    self._note_unread(process, symbols)
                for symbol in sorted(s for s in symbols if s.partition("@")[2] not in versions):
                    yield from self._judge_symbol(
                        replace(failure, kind="symbol", name=symbol), role, process, is_complete
                    )

    def _judge_symbol(
        self, failure: LoadFailure, role: Role, process: LinkMap, is_complete: bool
    ) -> Iterator[LoadFailure]:
        """Yield the failure, unless a host or a library that was not read may have the symbol."""
        linkage, (name, _, version) = failure.binary.linkage, failure.name.partition("@")
        is_bound_at_once = role == "module" or failure.name in split_names(linkage.symbols.immediate)
        if version:  # it names the library that should have it
            needed = next((n for n, versions in linkage.symbol_versions.items() if version in versions), "")
            if (library := process.by_name.get(needed)) and library.binary:
                yield replace(failure, library=library.path, is_fatal=failure.is_fatal and is_bound_at_once)
        elif not is_complete or (
            _PYTHON_SYMBOL.match(name)
            and not (role == "module" and self._environment.python)
            and role != "program"
        ):
            return
        elif role == "program" and (is_bound_at_once or failure.binary is failure.entry):
            yield replace(failure, is_fatal=failure.is_fatal and is_bound_at_once)
        else:
            yield from self._look_for_host(failure, role)

    def _look_for_host(self, failure: LoadFailure, role: Role) -> Iterator[LoadFailure]:
        owners = {self._provider, self._prefix.owner(failure.binary.path)}
        definitions = self._environment.definitions(failure.name)
        if any(
            role == "plug-in" or b.kind == "program" or self._prefix.owner(b.path) in owners
            for b in definitions
        ):
            return
        if definitions:
            yield replace(failure, is_fatal=False, library=definitions[0].path)
        elif role == "plug-in" and not self._has_host(failure.binary):
            self._report.without_host.append(failure.binary)
        else:
            yield replace(
                failure, is_fatal=failure.is_fatal and role == "module" and not self._environment.unread
            )

    def _has_host(self, plug_in: Binary) -> bool:
        """Whether the package itself shows what loads the plug-in."""
        return bool(self._entry_points or libraries.folders_of(plug_in.path) & _MODULE_FOLDERS)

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
