"""Read packages that are to be published, and a channel's files without any cache."""

import asyncio
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rattler import Channel, RepoDataRecord
from rattler.package_streaming import download_to_path

from forgeline.conda import s3
from forgeline.conda._rattler.session import NETWORK_FIX, Session, describe_error, from_rattler
from forgeline.conda.progress import Transfer
from forgeline.errors import UnavailableError
from forgeline.model.records import PackageRecord
from forgeline.util import files


async def read_records(session: Session, paths: Sequence[Path]) -> list[PackageRecord | str]:
    async def read(path: Path) -> PackageRecord | str:
        try:
            record = from_rattler(await RepoDataRecord.from_package_archive(path), "")
        except Exception as error:  # rattler's errors have no common base
            return describe_error(error)
        return replace(record, url=path.as_uri())

    return await asyncio.gather(*map(read, paths))


async def read_afresh(session: Session, channel: str) -> None:
    address = session.public(session.address(channel))
    session.never_cache(address)
    session.gateway.clear_repodata_cache(Channel(address))


async def served_sha256(session: Session, channel: str, path: str) -> str | None:
    with tempfile.TemporaryDirectory(prefix="forgeline-") as folder:
        is_there = await fetch_file(session, channel, path, copy := Path(folder, "package"))
        return await asyncio.to_thread(files.sha256, copy) if is_there else None


async def fetch_file(session: Session, channel: str, path: str, destination: Path) -> bool:
    session.transfer = Transfer(Path(path).name)
    url = f"{session.public(session.address(channel))}/{path}"
    try:
        await download_to_path(session.client, url, destination)
    except Exception as error:  # rattler's errors have no common base
        if "(404 " in (cause := describe_error(error)):
            return False
        raise UnavailableError(f"cannot read {path}: {cause}", fix=NETWORK_FIX) from None
    return True


async def s3_endpoint(session: Session, address: str) -> s3.Endpoint | None:
    return session.endpoint_of(address)
