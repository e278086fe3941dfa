"""A model of glibc's dynamic loader: which files it loads for a binary, and which symbols it cannot bind.

tests/audit/test_real_loader.py compares it with ld.so.
"""

import posixpath
import re
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, field

from forgeline.audit.libraries import is_system_library
from forgeline.audit.prefix import Prefix
from forgeline.binary import Binary
from forgeline.binary.linkage import Linkage, split_names

_ORIGIN = re.compile(r"\$(?:ORIGIN\b|\{ORIGIN\})")
_MAX_SYMBOLS_KEPT = 400_000  # about 70 MB; a large environment has millions


@dataclass(frozen=True, kw_only=True, eq=False)
class LoadedFile:
    path: str
    """With symbolic links resolved."""
    binary: Binary | None
    """None if its package was not read."""
    search_path: tuple[str, ...]
    """The folders that are searched for its libraries."""
    inherited_path: tuple[str, ...]
    """The folders that its libraries inherit: its DT_RPATH, then those of the files that loaded it."""
    origin: str

    @property
    def linkage(self) -> Linkage:
        return self.binary.linkage if self.binary else Linkage()


@dataclass(kw_only=True)
class LinkMap:
    """The files in a process."""

    program: LoadedFile | None = None
    files: dict[str, LoadedFile] = field(default_factory=dict)
    """By path, in the order of loading."""
    by_name: dict[str, LoadedFile] = field(default_factory=dict)
    """By soname, and by each name that a file was asked for under."""
    added: list[LoadedFile] = field(default_factory=list)
    """The binary and its libraries, without those that its host had loaded before."""
    not_found: list[tuple[LoadedFile, str]] = field(default_factory=list)
    """Each file with a library that it needs and that was not found."""
    system: set[str] = field(default_factory=set)
    """The libraries that come from the machine."""


def folder_of(entry: str, origin: str, placeholder: str | None) -> str | None:
    """A run path entry or a needed path, from the environment's root. None if it does not depend on that."""
    if found := _ORIGIN.match(entry):
        return f"{origin or '.'}{entry[found.end() :]}"
    if placeholder and f"{entry}/".startswith(f"{placeholder}/"):
        return f".{entry.removeprefix(placeholder)}"
    return None


def _exported(binary: Binary | None, *, with_versions: bool) -> list[str]:
    """The definitions for references with a version, or for those without, which bind to the default."""
    defined = binary.linkage.symbols.defined if binary else ""
    return split_names(defined.replace("@@", "@" if with_versions else "\0@"))


class Loader:
    def __init__(self, prefix: Prefix) -> None:
        self.prefix = prefix
        self._tables: OrderedDict[tuple[str, bool], frozenset[str]] = OrderedDict()
        self._symbols_kept = 0
        self._unbound: dict[tuple[str, ...], frozenset[str]] = {}

    def load(self, path: str, host: LinkMap | None = None) -> LinkMap:
        """Start a program or, with a `host`, have that program `dlopen` a library."""
        host = host or LinkMap()
        process = LinkMap(files=dict(host.files), by_name=dict(host.by_name), system=set(host.system))
        first = self._add(process, path, host.program)
        process.program = host.program or first
        for file in process.added:  # breadth first: the list grows meanwhile
            for name in file.linkage.needed:
                if name in process.by_name:
                    continue
                if is_system_library(posixpath.basename(name)):
                    process.system.add(posixpath.basename(name))
                elif found := self._search(file, name):
                    process.by_name[name] = self._add(process, found, file)
                else:
                    process.not_found.append((file, name))
        return process

    def missing_versions(self, process: LinkMap, file: LoadedFile) -> Iterator[tuple[LoadedFile, str]]:
        """Each library with a version that the file needs and it lacks. One with no versions is accepted."""
        for name, versions in file.linkage.symbol_versions.items():
            if (library := process.by_name.get(name)) and (defined := library.linkage.defined_versions):
                yield from ((library, version) for version in versions if version not in defined)

    def undefined_symbols(self, process: LinkMap, file: LoadedFile) -> frozenset[str]:
        """The file's symbols that nothing in the process defines, apart from those with glibc's versions."""
        # A file's own libraries nearly always have all that it needs.
        own = tuple(process.by_name[name].path for name in file.linkage.needed if name in process.by_name)
        if (key := (file.path, *own)) not in self._unbound:
            linkage = file.linkage
            system = {
                v
                for name, versions in linkage.symbol_versions.items()
                if is_system_library(name)
                for v in versions
            }
            wanted = (
                symbol for symbol in linkage.symbols.undefined if symbol.partition("@")[2] not in system
            )
            self._unbound[key] = self.not_defined_by(own, frozenset(wanted))
        return self.not_defined_by((path for path in process.files if path not in key), self._unbound[key])

    def not_defined_by(self, paths: Iterable[str], symbols: frozenset[str]) -> frozenset[str]:
        versioned = frozenset(symbol for symbol in symbols if "@" in symbol)
        plain = symbols - versioned
        for path in paths:
            if not plain and not versioned:
                break
            if plain:
                plain -= self._exports(path, with_versions=False)
            if versioned:  # a definition with no version satisfies any reference
                exports = self._exports(path, with_versions=True)
                versioned = frozenset(s for s in versioned - exports if s.partition("@")[0] not in exports)
        return plain | versioned

    def defined_among(self, path: str, names: Set[str]) -> set[str]:
        """Those of the names, which have no version, that a file defines."""
        return {*filter(names.__contains__, _exported(self.prefix.binary(path), with_versions=False))}

    def _exports(self, path: str, *, with_versions: bool) -> frozenset[str]:
        if (key := (path, with_versions)) in self._tables:
            self._tables.move_to_end(key)
        else:
            self._tables[key] = frozenset(_exported(self.prefix.binary(path), with_versions=with_versions))
            self._symbols_kept += len(self._tables[key])
            while self._symbols_kept > _MAX_SYMBOLS_KEPT and len(self._tables) > 1:
                self._symbols_kept -= len(self._tables.popitem(last=False)[1])
        return self._tables[key]

    def _search(self, file: LoadedFile, name: str) -> str | None:
        if "/" in name:
            path = folder_of(name, file.origin, self.prefix.placeholder(file.path))
            candidates = [path] if path else []
        else:
            candidates = [f"{folder}/{name}" for folder in file.search_path]
        for candidate in candidates:
            if real := self.prefix.resolve(candidate):
                binary = self.prefix.binary(real)
                if binary is None or binary.linkage.machine in ("", file.linkage.machine):
                    return candidate
        return None

    def _add(self, process: LinkMap, opened_as: str, loader: LoadedFile | None) -> LoadedFile:
        path = self.prefix.resolve(opened_as) or opened_as
        if path in process.files:
            return process.files[path]
        binary = self.prefix.binary(path)
        linkage = binary.linkage if binary else Linkage()
        # A library's $ORIGIN is the folder that it was found in, even if that holds only a link to it.
        origin = self.prefix.follow(
            posixpath.dirname(path if binary and binary.kind == "program" else opened_as)
        ).path
        folders = (folder_of(entry, origin, self.prefix.placeholder(path)) for entry in linkage.run_path)
        own, inherited = tuple(filter(None, folders)), loader.inherited_path if loader else ()
        passed_on = inherited if linkage.is_runpath else tuple(dict.fromkeys((*own, *inherited)))
        file = LoadedFile(
            path=path,
            binary=binary,
            origin=origin,
            search_path=own if linkage.is_runpath else passed_on,
            inherited_path=passed_on,
        )
        process.files[path] = file
        process.added.append(file)
        if linkage.soname:
            process.by_name.setdefault(linkage.soname, file)
        return file
