"""The files that a package's run dependencies provide."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from forgeline.audit.libraries import by_name, stem
from forgeline.audit.package_contents import Contents, PackageContents
from forgeline.binary import Metadata, Package, PackageFile
from forgeline.model.records import PackageRecord
from forgeline.model.specs import spec_name

_SHARED_LIBRARY = re.compile(r"lib/lib[^/]*\.so(\.[^/]*)?|Library/bin/[^/]*\.dll")
_Dependent = TypeVar("_Dependent", bound=Metadata | PackageRecord)


@dataclass(frozen=True, kw_only=True, eq=False)
class Provider:
    """A dependency, with its list of files."""

    about: Metadata | PackageRecord
    files: Mapping[str, PackageFile]
    needed: frozenset[str] = frozenset()
    """The libraries that its binaries need. Known only if it is audited too."""
    read: Callable[[], Contents | None]

    @classmethod
    def of(cls, package: Package) -> "Provider":
        files = package.files or {binary.path: PackageFile() for binary in package.binaries}  # a lone binary
        return cls(
            about=package.metadata,
            files=files,
            needed=package.needed,
            read=lambda: PackageContents(package),
        )

    @cached_property
    def contents(self) -> Contents | None:
        """Its binaries and links, read on first use. None if they are not available."""
        return self.read()

    @cached_property
    def paths(self) -> dict[str, list[str]]:
        """The paths of each file name."""
        return by_name(self.files)

    @cached_property
    def library_stems(self) -> set[str]:
        """`libz` for `lib/libz.so.1`."""
        return {stem(path) for path in self.files if _SHARED_LIBRARY.fullmatch(path)}

    @cached_property
    def has_programs(self) -> bool:
        return any(path.startswith("bin/") or path.endswith(".exe") for path in self.files)

    @cached_property
    def has_modules(self) -> bool:
        return any("site-packages/" in path for path in self.files)


@dataclass(frozen=True, kw_only=True)
class Dependencies:
    required: tuple[Provider, ...] = ()
    """The direct dependencies, then theirs, and so on."""
    optional: tuple[Provider, ...] = ()
    """Packages that it only constrains, or that happen to be installed beside it."""
    unread: str = ""
    """Why `required` is incomplete, if it is."""

    @property
    def all(self) -> tuple[Provider, ...]:
        return (*self.required, *self.optional)


def non_virtual_names(specs: Iterable[str]) -> list[str]:
    """The packages that specs name, without the virtual ones."""
    return [name for name in dict.fromkeys(map(spec_name, specs)) if not name.startswith("__")]


def dependency_levels(specs: Iterable[str], known: Mapping[str, _Dependent]) -> Iterator[list[_Dependent]]:
    """The direct dependencies, then theirs, and so on."""
    seen: set[str] = set()
    while level := [known[name] for name in non_virtual_names(specs) if name in known and name not in seen]:
        yield level
        seen.update(package.name for package in level)
        specs = [spec for package in level for spec in package.depends]
