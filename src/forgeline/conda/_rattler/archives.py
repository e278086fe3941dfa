"""Index and download package archives."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from rattler import RepoDataRecord
from rattler.package_streaming import download_to_path

from forgeline.conda._rattler.session import NETWORK_FIX, Session, describe_error
from forgeline.conda.downloads import local_path
from forgeline.conda.progress import Transfer
from forgeline.errors import UnavailableError
from forgeline.model.records import PackageRecord

_T = TypeVar("_T")

_PAUSES = (0.2, 1.0)


async def index_entries(session: Session, paths: Sequence[Path]) -> list[dict[str, Any] | str]:
    """For each package its entry in repodata.json, or why it cannot be read."""

    async def entry(path: Path) -> dict[str, Any] | str:
        try:
            record = await RepoDataRecord.from_package_archive(path)
        except Exception as error:  # rattler's errors have no common base
            return describe_error(error)
        fields = json.loads(record.to_json()) | {"md5": await asyncio.to_thread(_md5, path)}
        return {key: value for key, value in fields.items() if key not in ("fn", "url", "channel")}

    return await asyncio.gather(*map(entry, paths))


async def download(session: Session, record: PackageRecord, destination: Path) -> None:
    session.transfer = Transfer(record.file_name, record.size)
    await retry(record, lambda: download_to_path(session.client, record.url, destination))


def _md5(path: Path) -> str:
    """rattler leaves the MD5 out, and conda-lock requires it."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


async def retry(record: PackageRecord, action: Callable[[], Awaitable[_T]]) -> _T:
    """rattler's client retries a refused request, but not one that breaks off midway."""
    pauses = [] if local_path(record) else list(_PAUSES)
    while True:
        try:
            return await action()
        except Exception as error:  # rattler's errors have no common base
            if not pauses:
                message = f"cannot read {record.file_name}: {describe_error(error)}"
                raise UnavailableError(message, fix=NETWORK_FIX) from None
        await asyncio.sleep(pauses.pop(0))
