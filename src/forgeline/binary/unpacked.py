"""Read what is already unpacked: installed environments, the package cache and single binaries."""

import hashlib
import stat
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from forgeline.binary import text_files
from forgeline.binary.cache import read_cached
from forgeline.binary.errors import MalformedError
from forgeline.binary.metadata import INFO_FILES, MAX_INFO_BYTES, parse_json, read_metadata, read_record
from forgeline.binary.model import Binary, Metadata, Package, PackageFile
from forgeline.binary.reader import HEAD_BYTES, is_binary, is_script, open_input, read_binary, read_script
from forgeline.errors import InputError
from forgeline.util.files import display_path


def read_environment(prefix: Path) -> Iterator[Package]:
    """Each conda package that is installed in a prefix. Its path is that of its record in `conda-meta/`."""
    for record in sorted(prefix.glob("conda-meta/*.json")):
        try:
            metadata = read_record(parse_json(_small_file(record), record.name), str(prefix.resolve()))
            yield replace(_read_files(prefix, metadata, record), installed=True)
        except MalformedError as error:
            yield Package(path=display_path(record), installed=True, damage=str(error))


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
    fix = "Give a .conda or .tar.bz2 package, a channel, an environment, or a Linux library or program."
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
    for name, mode in _existing(root, metadata.listed or ()):
        path = root / name
        files[name] = PackageFile(link=str(path.readlink()) if stat.S_ISLNK(mode) else None)
        if not stat.S_ISREG(mode):
            continue
        with open_input(path) as stream:
            head = stream.read(HEAD_BYTES)
            if is_binary(name, head):
                stream.seek(0)
                sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
                binaries.append(
                    replace(read_cached(sha256, Binary, partial(read_binary, name, stream)), path=name)
                )
                files[name] = PackageFile(sha256=sha256)
                continue
            if is_script(name, head):
                script_names |= read_script(stream)
            if text_files.may_hold_paths(name, head):
                stream.seek(0)
                files[name] = PackageFile(
                    absolute_paths=text_files.absolute_paths(name, stream.read(text_files.MAX_BYTES))
                )
    return Package(
        path=display_path(origin),
        metadata=metadata,
        files=files,
        binaries=tuple(binaries),
        script_names=frozenset(script_names),
    )


def _existing(root: Path, names: Iterable[str]) -> Iterator[tuple[str, int]]:
    for name in sorted(names):
        if name.startswith("/") or ".." in name.split("/"):
            raise MalformedError(f"it lists {name}, which is outside the environment")
        try:
            yield name, (root / name).lstat().st_mode
        except (OSError, ValueError):
            continue
