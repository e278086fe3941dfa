"""Read a file of packages' `info/` folders, downloading as little as the server allows."""

import asyncio
import os
import tempfile
import zipfile
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from conda_package_streaming.package_streaming import stream_conda_info
from rattler.package_streaming import PackageArchive, download_bytes, download_to_path

from forgeline.conda._rattler.archives import retry
from forgeline.conda._rattler.session import Session
from forgeline.conda.downloads import local_path, verify_hash
from forgeline.conda.progress import Transfer
from forgeline.errors import UnavailableError
from forgeline.model.records import PackageRecord
from forgeline.util.text import join_words

_MAX_CONCURRENT = 16
_TAIL_BYTES = 2**17


async def read_member(
    session: Session, records: Sequence[PackageRecord], member: str
) -> list[bytes | str | None]:
    """For each package the member's bytes, None where it has no such member, or why it cannot be read."""
    session.transfer = Transfer(f"the metadata of {join_words(record.name for record in records)}")
    slots = asyncio.Semaphore(_MAX_CONCURRENT)

    async def attempt(record: PackageRecord) -> bytes | str | None:
        async with slots:
            try:
                return await retry(record, lambda: _read(session, record, member))
            except UnavailableError as error:
                return error.message

    return await asyncio.gather(*map(attempt, records))


async def _read(session: Session, record: PackageRecord, member: str) -> bytes | None:
    """Try the cheapest way first, and the whole file last. rattler's errors have no common base."""
    if path := local_path(record):
        return await asyncio.to_thread(_read_file, path, member)
    try:
        return await (await PackageArchive.from_url(session.client, record.url)).read_file(member)
    except Exception as error:
        is_refused_zip = "zip" in str(error).replace(record.url, "")
    with tempfile.TemporaryDirectory(prefix="forgeline-") as folder:
        path = Path(folder, Path(record.file_name).name)
        if is_refused_zip:  # rattler also refuses valid archives whose zip64 fields repeat the sizes
            with suppress(Exception):
                await _fetch_info_section(session, record, path)
                return await asyncio.to_thread(_read_file, path, member)
        await download_to_path(session.client, record.url, path)
        return await asyncio.to_thread(lambda: _read_file(verify_hash(record, path), member))


async def _fetch_info_section(session: Session, record: PackageRecord, path: Path) -> None:
    """Write a sparse copy of a .conda file, with only its directory and its `info` member filled in."""

    async def fetch(start: int, end: int) -> None:
        client = session.client_with({"Range": f"bytes={start}-{end - 1}"})
        data = await download_bytes(client, record.url)
        os.pwrite(copy.fileno(), data, 0 if len(data) == record.size else start)  # a server may send it all

    with path.open("wb") as copy:
        await fetch(tail := max(0, record.size - _TAIL_BYTES), record.size)
        with zipfile.ZipFile(path) as archive:
            offsets = {entry.filename: entry.header_offset for entry in archive.infolist()}
        start = next(offset for name, offset in offsets.items() if name.startswith("info-"))
        if start < tail:
            await fetch(start, min(offset for offset in (*offsets.values(), tail) if offset > start))


def _read_file(path: Path, member: str) -> bytes | None:
    with path.open("rb") as stream, closing(stream_conda_info(path.name, stream)) as entries:
        for archive, entry in entries:
            if entry.name.removeprefix("./") == member and entry.isfile():
                return bytes(archive.extractfile(entry).read())
    return None
