"""Read what is already unpacked: installed environments, the package cache and single binaries."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from forgeline.binary import text_files
from forgeline.binary.cache import read_cached
from forgeline.binary.errors import MalformedError
from forgeline.binary.metadata import (
    INFO_FILES,
    MAX_INFO_BYTES,
    RECIPES,
    parse_json,
    read_metadata,
    read_record,
)
from forgeline.binary.model import Binary, Metadata, Package, PackageFile
from forgeline.binary.reader import (
    HEAD_BYTES,
    binaries_for,
    is_binary,
    is_script,
    open_input,
    read_binary,
    read_script,
)
from forgeline.errors import InputError
from forgeline.util.files import display_path
from forgeline.util.parallel import map_in_processes

# Most files of an environment are of these kinds.
_NEVER_READ = (".pyc", ".pyi", ".h", ".hpp", ".cuh", ".html", ".png", ".svg", ".mo")
_PLAIN_FILE = PackageFile()


def read_environment(prefix: Path) -> list[Package]:
    """Each conda package that is installed in a prefix. Its path is that of its record in `conda-meta/`."""
    return map_in_processes(partial(_read_installed, prefix), sorted(prefix.glob("conda-meta/*.json")))


def _read_installed(prefix: Path, record: Path) -> Package:
    try:
        fields = parse_json(_small_file(record), record.name)
        metadata = read_record(fields, str(prefix.resolve()), _cached_recipe(fields))
        return replace(_read_files(prefix, metadata, record), installed=True)
    except MalformedError as error:
        return Package(path=display_path(record), installed=True, damage=str(error))


def _cached_recipe(record: Mapping[str, object]) -> bytes:
    """Only the package cache, if it is still there, has the recipe that says what may be missing."""
    if isinstance(folder := record.get("extracted_package_dir"), str):
        for name in RECIPES:
            with suppress(MalformedError, InputError, OSError, ValueError):
                return _small_file(Path(folder, name))
    return b""


def read_unpacked(folder: Path) -> Package:
    """Read an unpacked package, as in a package cache."""
    try:
        info = {name: _small_file(folder / name) for name in INFO_FILES if (folder / name).is_file()}
        metadata = read_metadata(info)
        return _read_files(folder, metadata, folder)
    except MalformedError as error:
        return Package(path=display_path(folder), damage=str(error))


def read_single(path: Path) -> Package:
    """Read one binary that is in no package."""
    with open_input(path) as stream:
        if is_binary(path.name, stream.read(HEAD_BYTES)):
            return Package(path=display_path(path), binaries=(read_binary(path.name, stream),))
    fix = "Give a .conda or .tar.bz2 package, a channel, an environment, or a library or program."
    raise InputError("is neither a conda package nor a binary", fix=fix, file=display_path(path))


def _small_file(path: Path) -> bytes:
    if not path.is_file() or path.stat().st_size > MAX_INFO_BYTES:
        raise MalformedError(f"{path.name} is not a file of at most {MAX_INFO_BYTES // 2**20} MiB")
    with open_input(path) as stream:
        return stream.read()


def _read_files(root: Path, metadata: Metadata, origin: Path) -> Package:
    files: dict[str, PackageFile] = {}
    binaries: list[Binary] = []
    script_names: set[str] = set()
    for name, entry in _existing(root, metadata.listed or ()):
        files[name] = PackageFile(link=str(Path(entry).readlink())) if entry.is_symlink() else _PLAIN_FILE
        if name.endswith(_NEVER_READ) or not entry.is_file(follow_symlinks=False):
            continue
        with open_input(Path(entry)) as stream:
            head = stream.read(HEAD_BYTES)
            if is_binary(name, head):
                stream.seek(0)
                sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
                binary = read_cached(sha256, Binary, partial(read_binary, name, stream))
                binaries.append(replace(binary, path=name))
                files[name] = PackageFile(sha256=sha256)
                continue
            is_code, may_hold_paths = is_script(name, head), text_files.may_hold_paths(name, head)
            text = head + stream.read(text_files.MAX_BYTES - HEAD_BYTES) if is_code or may_hold_paths else b""
        if is_code:
            script_names |= read_script(text)
        if may_hold_paths:
            files[name] = PackageFile(absolute_paths=text_files.absolute_paths(name, text))
    return Package(
        path=display_path(origin),
        metadata=metadata,
        files=files,
        binaries=binaries_for(metadata.subdir, binaries),
        script_names=frozenset(script_names),
    )


def _existing(root: Path, names: Iterable[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Listing each folder once is faster than asking for each file."""
    listings: dict[str, dict[str, os.DirEntry[str]]] = {}
    for name in sorted(names):
        folder, _, file = name.rpartition("/")
        if name.startswith("/") or ".." in name.split("/"):
            raise MalformedError(f"it lists {name}, which is outside the environment")
        if folder not in listings:
            listings[folder] = {}
            with suppress(OSError, ValueError), os.scandir(f"{root}/{folder}") as entries:
                listings[folder] = {entry.name: entry for entry in entries}
        if entry := listings[folder].get(file):
            yield name, entry
