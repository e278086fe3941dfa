"""A model of Windows' loader in an activated conda environment: the DLLs that it finds, and what they lack.

Each import names its DLL and is bound at load time, so any failure is certain once the DLL is.
tests/audit/test_wine_loader.py compares the model with Wine's loader.
"""

import posixpath
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache

from forgeline.audit import libraries
from forgeline.audit.load_report import LoadFailure, LoadReport
from forgeline.audit.providers import Provider
from forgeline.binary import Binary, Package
from forgeline.binary.linkage import ANY_PE, dll_name, name_key, split_names
from forgeline.platforms import WINDOWS_PATH

_ON_PATH = tuple(folder.lower() for folder in WINDOWS_PATH)
# Python does not search PATH for a module's DLLs. conda-forge's adds Library/bin to its own folder.
_FOR_MODULES = ("", "library/bin")
_MAX_FORWARDS = 32


def _folder(path: str) -> str:
    return posixpath.dirname(path).lower()


def is_on_path(path: str) -> bool:
    return _folder(path) in _ON_PATH


@dataclass(kw_only=True)
class _Process:
    entry: Binary
    folders: tuple[str, ...]
    loaded: dict[str, str] = field(default_factory=dict)
    """The path of each DLL by its name. A process never has two of one name."""
    assumed: set[str] = field(default_factory=set)
    """The paths that are outside `folders`, but that the entry's host is taken to have loaded."""
    waiting: deque[tuple[str, bool]] = field(default_factory=deque)
    """The files whose imports are still to be bound, and whether only a delay-load leads to them."""


class WindowsLoader:
    """Loads the binaries of one package, and fills in its report."""

    def __init__(self, package: Package, provider: Provider, report: LoadReport) -> None:
        self._package, self._provider, self._report, self._prefix = package, provider, report, report.prefix
        self._exports = cache(self._read_exports)
        self._forwarded_or_missing = cache(self._find_forwarded_or_missing)

    def failures(self) -> Iterator[LoadFailure]:
        own = [b for b in libraries.loadable_binaries(self._package) if self._is_own(b.path)]
        # A DLL that the package's own programs or modules load is judged there.
        for binary in sorted(own, key=lambda binary: not _is_entry_point(binary)):
            if _is_entry_point(binary) or binary.path not in self._report.loaded:
                yield from self.load(binary)

    def load(self, entry: Binary) -> Iterator[LoadFailure]:
        others = _FOR_MODULES if _is_module(entry) else _ON_PATH
        process = _Process(
            entry=entry, folders=(_folder(entry.path), *others), loaded={name_key(entry.name): entry.path}
        )
        process.waiting.append((entry.path, False))
        is_used = libraries.is_meant_to_run(self._package, entry)
        later: list[tuple[LoadFailure, str, str]] = []
        while process.waiting or later:
            if not process.waiting:  # so that a DLL that is needed both ways counts as needed at once
                yield from self._bind(process, *later.pop())
                continue
            path, is_delayed = process.waiting.popleft()
            self._report.loaded[path] = None
            if binary := self._prefix.binary(path):
                failure = LoadFailure(kind="library", name="", binary=binary, entry=entry, is_fatal=is_used)
                delayed = replace(failure, is_fatal=False, is_delayed=True)
                for dll, names in binary.linkage.imports.items():
                    yield from self._bind(process, delayed if is_delayed else failure, dll, names)
                if self._is_own(path):
                    later += ((delayed, *one) for one in binary.linkage.delayed_imports.items())

    def _bind(
        self, process: _Process, failure: LoadFailure, dll: str, names: str, forwards: int = 0
    ) -> Iterator[LoadFailure]:
        if libraries.is_system_library(dll):
            return
        path = self._find(process, dll, is_delayed=failure.is_delayed)
        if not path and dll.endswith(".exe"):
            self._report.without_host.append(failure.binary)
            return
        if not path or self._is_for_another_machine(path, process.entry):
            is_fatal = failure.is_fatal and process.entry.kind == "program"
            yield replace(failure, name=dll, library=path or "", is_fatal=is_fatal)
            return
        is_own, owner = self._is_own(failure.binary.path), self._prefix.owner(path)
        if is_own and not forwards:
            self._report.linked[dll] = owner
        if not (library := self._prefix.binary(path)):
            if is_own and owner.contents is None:
                self._report.unread.add(owner.about.name)
            return
        for name in self._forwarded_or_missing(path, names):
            if (target := library.linkage.forwarders.get(name)) and forwards < _MAX_FORWARDS:
                other, _, symbol = target.rpartition(".")
                yield from self._bind(process, failure, dll_name(other), symbol, forwards + 1)
            elif not library.linkage.has_unread_exports:
                is_fatal = failure.is_fatal and path not in process.assumed
                yield replace(failure, kind="symbol", name=name, library=path, is_fatal=is_fatal)

    def _find(self, process: _Process, dll: str, *, is_delayed: bool) -> str | None:
        if dll not in process.loaded:
            paths = self._prefix.paths_named(dll)
            found = next((p for folder in process.folders for p in paths if _folder(p) == folder), None)
            usable = self._report.paths_for(dll, process.entry.linkage.machine)
            if not found and (found := next((p for p in usable if self._host_has(process.entry, p)), None)):
                process.assumed.add(found)
            if not found:
                return None
            process.loaded[dll] = found
            if not self._is_for_another_machine(found, process.entry):
                process.waiting.append((found, is_delayed))
        return process.loaded[dll]

    def _is_for_another_machine(self, path: str, entry: Binary) -> bool:
        """The search stops at the first file of the name, even at one that cannot be loaded."""
        binary = self._prefix.binary(path)
        return binary is not None and binary.linkage.machine not in (ANY_PE, entry.linkage.machine)

    def _host_has(self, entry: Binary, path: str) -> bool:
        """Whether a DLL outside the searched folders is likely to be found all the same.

        A Python package adds its own folders, and a program has its private DLLs before it loads a plug-in.
        """
        if entry.kind == "program":
            return False
        if "site-packages" in libraries.folders_of(path):
            return True
        files = self._prefix.owner(path).files
        beside = (other for other in files if other.endswith(".exe") and _folder(other) == _folder(path))
        return not _is_module(entry) and (not self._is_own(path) or any(beside))

    def _is_own(self, path: str) -> bool:
        return self._prefix.owner(path) is self._provider

    def _find_forwarded_or_missing(self, path: str, names: str) -> list[str]:
        exports = self._exports(path)
        return [name for name in split_names(names) if name not in exports]

    def _read_exports(self, path: str) -> frozenset[str]:
        """Those that are not forwarded."""
        binary = self._prefix.binary(path)
        assert binary
        return frozenset(split_names(binary.linkage.symbols.defined)).difference(binary.linkage.forwarders)


def _is_module(binary: Binary) -> bool:
    return name_key(binary.name).endswith(".pyd")


def _is_entry_point(binary: Binary) -> bool:
    return binary.kind == "program" or _is_module(binary)
