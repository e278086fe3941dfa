"""Read `.conda` and `.tar.bz2` packages in one pass.

No member is ever written under its own name. A binary needs random access, so it passes through one nameless
temporary file; everything else is only hashed.
"""

import bz2
import hashlib
import posixpath
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO, cast

import zstandard

from forgeline.binary import text_files
from forgeline.binary.errors import MalformedError
from forgeline.binary.metadata import INFO_FILES, MAX_INFO_BYTES, read_metadata
from forgeline.binary.model import Binary, Package, PackageFile
from forgeline.binary.read_ahead import CHUNK_BYTES, ForwardStream, read_ahead
from forgeline.binary.reader import binaries_for, is_binary, is_script, open_input, read_binary, read_script
from forgeline.util.files import display_path

MAX_UNPACKED_BYTES = 32 * 2**30
MAX_MEMBERS = 500_000

_MAX_NAMES_BYTES = 256 * 2**20
_MAX_WINDOW_BYTES = 2**27  # what `zstd --ultra -22` uses, and the most that installers accept
_MAX_PADDING_CHUNKS = 64
_PARTS = ("info", "pkg")

# zipfile reports encrypted and exotic members as RuntimeError, and a bad offset as ValueError.
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zstandard.ZstdError, zlib.error),
    *(EOFError, OSError, RuntimeError, ValueError, OverflowError),
)


def read_archive(path: Path) -> Package:
    """Read a package file. A malformed one gives a `Package` with `damage`."""
    with open_input(path) as stream, tempfile.TemporaryFile() as spool:
        contents = _Contents(spool)
        try:
            for tar in _tars(stream, is_zip=path.name.endswith(".conda")):
                contents.add(tar)
            return contents.package(display_path(path))
        except MalformedError as error:
            return Package(path=display_path(path), damage=str(error))


def read_members(
    path: Path, parts: Sequence[str] = _PARTS
) -> Iterator[tuple[tarfile.TarInfo, Iterator[bytes]]]:
    """Each member with its contents in chunks. A `.tar.bz2` has no parts. Raises `MalformedError`."""
    with open_input(path) as stream:
        for tar in _tars(stream, is_zip=path.name.endswith(".conda"), parts=parts):
            yield from _members(tar)


@contextmanager
def _unpacking() -> Iterator[None]:
    """Report read errors as damage. Wrap only reads, so that a full disk is not taken for damage."""
    try:
        yield
    except _DAMAGE as error:
        raise MalformedError(f"the archive is cut short or damaged ({error})") from error


def _tars(stream: IO[bytes], *, is_zip: bool, parts: Sequence[str] = _PARTS) -> Iterator[IO[bytes]]:
    if not is_zip:
        yield cast(IO[bytes], bz2.BZ2File(stream))
        return
    with _unpacking(), zipfile.ZipFile(stream) as outer:
        for part in parts:
            found = [entry for entry in outer.infolist() if entry.filename.startswith(f"{part}-")]
            if len(found) != 1 or found[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise MalformedError(f"it does not hold exactly one {part}-*.tar.zst")
            decompressor = zstandard.ZstdDecompressor(max_window_size=_MAX_WINDOW_BYTES)
            with decompressor.stream_reader(
                outer.open(found[0]), read_size=CHUNK_BYTES, read_across_frames=True
            ) as tar:
                yield tar


class _SmallReads:
    """Limits each read, since tarfile reads a long name or extended header whole, whatever its size."""

    def __init__(self, stream: ForwardStream) -> None:
        self._stream = stream
        self.seek, self.tell = stream.seek, stream.tell

    def read(self, size: int) -> bytes:
        if not 0 <= size <= 2 * CHUNK_BYTES:
            raise MalformedError(f"a header in the archive claims to be {size:,} bytes long")
        return self._stream.read(size)


def _members(source: IO[bytes]) -> Iterator[tuple[tarfile.TarInfo, Iterator[bytes]]]:
    """Each member with its contents in chunks. The stream only ever moves forward."""
    with (
        _unpacking(),
        read_ahead(source) as stream,
        tarfile.TarFile(fileobj=cast(IO[bytes], _SmallReads(stream)), encoding="utf-8") as tar,
    ):
        while member := tar.next():
            yield member, _chunks(stream, member.size)
            tar.members.clear()  # type: ignore[attr-defined]  # it would keep every header
            tar.pax_headers = {}
        for _ in range(_MAX_PADDING_CHUNKS):  # checksums are tested at the end of the stream
            if not stream.read(CHUNK_BYTES):
                return
        raise MalformedError("the archive goes on after its last member")


def _chunks(stream: ForwardStream, size: int) -> Iterator[bytes]:
    """The first chunk is as long as it can be. The others are passed on as they come, uncopied."""
    read = stream.read
    while size > 0:
        with _unpacking():
            if not (chunk := read(min(size, CHUNK_BYTES))):
                raise EOFError("it ends in the middle of a file")
        size, read = size - len(chunk), stream.read1
        yield chunk


class _Contents:
    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._info: dict[str, bytes] = {}
        self._files: dict[str, PackageFile] = {}
        self._binaries: dict[str, Binary] = {}
        self._script_names: set[str] = set()
        self._members = self._bytes = self._names_bytes = 0

    def add(self, tar: IO[bytes]) -> None:
        for member, chunks in _members(tar):
            self._count(member)
            path = _safe_path(member.name)
            if member.isdir():
                continue
            if member.issparse() or not (member.isfile() or member.issym() or member.islnk()):
                raise MalformedError(f"{path} is neither a plain file nor a link")
            self._binaries.pop(path, None)
            if member.issym():
                self._files[path] = PackageFile(link=member.linkname)
            elif member.islnk():
                self._add_hard_link(path, _safe_path(member.linkname))
            elif path in INFO_FILES:
                if member.size > MAX_INFO_BYTES:
                    raise MalformedError(f"{path} is larger than the limit of {MAX_INFO_BYTES // 2**20} MiB")
                self._info[path] = b"".join(chunks)
            else:
                self._add_file(path, member.size, chunks)

    def package(self, path: str) -> Package:
        metadata = read_metadata(self._info)
        # Some packages do install into info/, such as GNU manuals. The rest of that folder is metadata.
        listed = metadata.listed or {}
        files = {name: f for name, f in self._files.items() if not name.startswith("info/") or name in listed}
        return Package(
            path=path,
            metadata=metadata,
            files=files,
            binaries=binaries_for(
                metadata.subdir, (self._binaries[n] for n in sorted(self._binaries) if n in files)
            ),
            script_names=frozenset(self._script_names),
        )

    def _count(self, member: tarfile.TarInfo) -> None:
        self._members += 1
        self._bytes += abs(member.size)
        self._keep(member.name, member.linkname)
        if self._members > MAX_MEMBERS:
            raise MalformedError(f"it has more members than the limit of {MAX_MEMBERS:,}")
        if self._bytes > MAX_UNPACKED_BYTES:
            raise MalformedError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES // 2**30} GiB")

    def _keep(self, *texts: str) -> None:
        """Count the text that stays in memory. A small archive can hold any amount of repetitive text."""
        self._names_bytes += sum(map(sys.getsizeof, texts))
        if self._names_bytes > _MAX_NAMES_BYTES:
            raise MalformedError(
                f"the names in it exceed the limit of {_MAX_NAMES_BYTES // 2**20} MiB in all"
            )

    def _add_hard_link(self, path: str, target: str) -> None:
        if target not in self._files and target not in self._info:
            raise MalformedError(f"{path} is a hard link to {target}, which is not in the archive")
        self._files[path] = self._files.get(target, PackageFile())
        if target in self._binaries:
            self._binaries[path] = replace(self._binaries[target], path=path)

    def _add_file(self, path: str, size: int, chunks: Iterator[bytes]) -> None:
        head = next(chunks, b"")
        digest = hashlib.sha256()
        binary = is_binary(path, head)
        if binary:
            self._spool.seek(0)
        elif is_script(path, head) and not path.startswith("info/"):
            names = read_script(head)
            self._keep(*names)
            self._script_names |= names
        for chunk in chain([head], chunks):
            digest.update(chunk)
            if binary:
                self._spool.write(chunk)
        if binary:
            self._spool.truncate()
            self._binaries[path] = read_binary(path, self._spool)
            symbols = self._binaries[path].linkage.symbols
            self._keep(repr(self._binaries[path]), symbols.defined, symbols.immediate, symbols.lazy)
        is_config = not binary and not path.startswith("info/") and text_files.may_hold_paths(path, head)
        paths = text_files.absolute_paths(path, head[: text_files.MAX_BYTES]) if is_config else ()
        self._keep(*paths)
        self._files[path] = PackageFile(size=size, sha256=digest.hexdigest(), absolute_paths=paths)


def _safe_path(name: str) -> str:
    path = posixpath.normpath(name)
    if posixpath.isabs(path) or path.split("/")[0] == "..":
        raise MalformedError(f"the member {name} would be unpacked outside the environment")
    return path
