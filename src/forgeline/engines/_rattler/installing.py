"""Linking packages into a prefix, from the package cache that rattler-build shares."""

import json
import os
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

import rattler
from rattler import exceptions

from forgeline import files
from forgeline.engines import network
from forgeline.engines._rattler.session import Session, cause, locate, to_rattler
from forgeline.engines.remote import local_path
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
) -> None:
    cache = network.rattler_cache() / "pkgs"
    located = await locate(session, records, channels)
    absent = [r for r in located if not _keep_if_sound(cache / str(r), by_hash=r.name in damaged)]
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
            cache_dir=cache,
            reinstall_packages=set(damaged),
            execute_link_scripts=True,
            show_progress=False,
            client=session.client,
        )
    except (exceptions.InstallerError, exceptions.IoError, exceptions.TransactionError) as error:
        raise UnavailableError(f"cannot be installed: {cause(error)}", file=prefix, fix=_FIX) from None


def _keep_if_sound(folder: Path, *, by_hash: bool) -> bool:
    """Drop a cached package whose files are not as it lists them: rattler would link them unseen.

    Installed files are hard links into the cache, so damage to an environment is often damage here too.
    """
    if not folder.is_dir():
        return False
    try:
        if _is_sound(folder, by_hash=by_hash):
            return True
    except (OSError, ValueError, KeyError):
        pass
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
