"""Read the binaries and links of a dependency, from wherever it is on this disk or by downloading it."""

import hashlib
import os
from functools import cached_property, partial
from pathlib import Path
from typing import Protocol

from forgeline.binary import Binary, Package, read_archive
from forgeline.binary.cache import read_cached
from forgeline.binary.reader import open_input, read_linkage
from forgeline.conda import downloads, package_cache
from forgeline.conda.worker import Worker
from forgeline.model.records import PackageRecord


class Contents(Protocol):
    """What a list of files does not say. Both methods take a path that is in that list."""

    def link_target(self, path: str) -> str: ...

    def binary(self, path: str) -> Binary | None: ...


class PackageContents:
    """The contents of a package that has been read whole."""

    def __init__(self, package: Package) -> None:
        self._package = package

    def link_target(self, path: str) -> str:
        return (path in self._package.files and self._package.files[path].link) or ""

    def binary(self, path: str) -> Binary | None:
        return self._binaries.get(path)

    @cached_property
    def _binaries(self) -> dict[str, Binary]:
        return {binary.path: binary for binary in self._package.binaries}


class UnpackedContents:
    """The contents of an entry in a package cache. Only the files that are asked for are read."""

    def __init__(self, folder: Path, sha256: str) -> None:
        """`sha256` is that of the package."""
        self._folder, self._sha256 = folder, sha256
        self._binaries: dict[str, Binary | None] = {}

    def link_target(self, path: str) -> str:
        return str(link.readlink()) if (link := self._folder / path).is_symlink() else ""

    def binary(self, path: str) -> Binary | None:
        if path not in self._binaries and (self._folder / path).is_file():
            key = hashlib.sha256(os.fsencode(f"{self._sha256}/{path}")).hexdigest()
            binary = read_cached(key, Binary, partial(self._read, path))
            self._binaries[path] = None if binary.damage else binary
        return self._binaries.get(path)

    def _read(self, path: str) -> Binary:
        with open_input(self._folder / path) as stream:
            return read_linkage(path, stream) or Binary(path=path, kind="object", damage="it is no binary")


def find_contents(record: PackageRecord, worker: Worker, *, download: bool) -> Contents | None:
    """None if the package is not on this disk and may not be downloaded, or if it is damaged."""
    if folder := package_cache.find_unpacked(record):
        return UnpackedContents(folder, record.sha256)
    if download or downloads.local_path(record) or downloads.download_path(record).is_file():
        package = read_published(record, worker)
        return None if package.damage else PackageContents(package)
    return None


def read_published(record: PackageRecord, worker: Worker) -> Package:
    """Read a package of a channel. It is downloaded, and parsed, only once."""

    def read() -> Package:
        return read_archive(downloads.download(record, worker=worker))

    return read_cached(record.sha256, Package, read) if record.sha256 else read()
