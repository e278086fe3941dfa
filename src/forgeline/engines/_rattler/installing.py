"""Linking packages into a prefix, from the package cache that rattler-build shares."""

import json
import os
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

import rattler
from rattler import exceptions

from forgeline import files
from forgeline.engines import network
from forgeline.engines._rattler.session import Session, cause, locate, to_rattler
from forgeline.engines.remote import local_path, verified
from forgeline.errors import UnavailableError
from forgeline.records import Record

_FIX = (
    "Check the network and the free disk space, then run the command again. A channel that is not at the "
    "usual address needs -c with its URL or folder, or an entry under custom_channels in .condarc."
)


async def install(
    session: Session,
    records: Sequence[Record],
    channels: Sequence[str],
    prefix: Path,
    damaged: Collection[str],
    link_scripts: bool = True,
) -> None:
    located = await locate(session, records, channels)
    for record in located:
        if path := local_path(record):
            verified(record, path)  # rattler checks the hashes of downloads only
    absent = [r for r in located if not _is_cached(r, by_hash=r.name in damaged)]
    if downloads := [record for record in absent if not local_path(record)]:
        if session.condarc.offline:
            message = f"the cache lacks {len(downloads)} of the packages, such as {downloads[0].file_name}"
            raise UnavailableError(message, fix="Run the command once with the network.")
        session.progress(
            f"Downloading {len(downloads)} packages ({sum(r.size for r in downloads) / 1e6:.0f} MB)"
        )
    try:
        await rattler.install(
            list(map(to_rattler, located)),
            prefix,
            cache_dir=network.package_cache(),
            execute_link_scripts=link_scripts,
            show_progress=False,
            client=session.client,
        )
    except (exceptions.InstallerError, exceptions.IoError, exceptions.TransactionError) as error:
        raise UnavailableError(f"cannot be installed: {cause(error)}", file=prefix, fix=_FIX) from None


def _is_cached(record: Record, *, by_hash: bool) -> bool:
    """Drops a cached package whose files are not as it lists them, which rattler would link unseen.

    Installed files are hard links into the cache, so damage to an environment is often damage here too.
    """
    if not (folder := network.package_cache() / str(record)).is_dir():
        return False
    with suppress(OSError, ValueError, KeyError):
        if _is_sound(folder, by_hash=by_hash):
            return True
    shutil.rmtree(folder, ignore_errors=True)
    return False


def _is_sound(folder: Path, *, by_hash: bool) -> bool:
    json.loads((folder / "info/index.json").read_bytes())
    if not (listing := folder / "info/paths.json").exists():
        return (folder / "info/files").exists()  # packages from before 2017
    for entry in json.loads(listing.read_bytes())["paths"]:
        if entry.get("path_type") == "directory":
            continue
        path = f"{folder}/{entry['_path']}"
        size = os.lstat(path).st_size
        if entry.get("path_type") == "softlink" or "sha256" not in entry:
            continue
        if size != entry.get("size_in_bytes", size) or (
            by_hash and files.sha256(Path(path)) != entry["sha256"]
        ):
            return False
    return True
