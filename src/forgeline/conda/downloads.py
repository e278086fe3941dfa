"""Fetch from packages without installing them: metadata by range request, or the whole file."""

import json
import logging
import shutil
from collections.abc import Iterable, Mapping
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from forgeline.conda.operations import Operations
from forgeline.conda.worker import Worker
from forgeline.errors import UnavailableError
from forgeline.model.records import PackageRecord
from forgeline.util import files
from forgeline.util.cache import cache_root
from forgeline.util.text import format_size, plural

_log = logging.getLogger(__name__)


class UnreadablePackagesError(UnavailableError):
    """Some packages cannot be read. A caller that can do without them goes on with `found`."""

    def __init__(self, unreadable: Mapping[PackageRecord, str], found: dict[PackageRecord, Any]) -> None:
        first, *others = unreadable.values()
        more = f" (and {plural(len(others), 'other package')})" if others else ""
        fix = (
            "Check the network and the channel, then try again. If the package is damaged, pin another build."
        )
        super().__init__(first + more, fix=fix)
        self.unreadable = unreadable
        """For each such package, a message that names it and the cause."""
        self.found = found
        """What `read_info_files` returns, for all the other packages."""


def read_info_files(
    records: Iterable[PackageRecord], name: str, *, offline: bool = False, worker: Worker | None = None
) -> dict[PackageRecord, Any]:
    """The parsed `info/NAME` of each package, such as run_exports.json; `{}` where it has no such file.

    Answers are cached by the package's SHA-256. Offline, packages that are neither cached nor local are left
    out. Pass a solver's `worker` to save starting another. Raises `UnreadablePackagesError`, after reading
    all the others, if some packages cannot be read.
    """
    wanted = list(dict.fromkeys(records))
    found = {record: data for record in wanted if (data := _read_cached(record, name)) is not None}
    if len(found) == len(wanted):
        return found
    with nullcontext(worker) if worker else Worker() as reader:
        online = not (offline or reader.condarc.offline)
        missing = [record for record in wanted if record not in found and (online or local_path(record))]
        answers = reader.call(Operations.read_member, missing, f"info/{name}") if missing else []
    unreadable = {}
    for record, answer in zip(missing, answers, strict=True):
        if isinstance(answer, str):
            unreadable[record] = answer
            continue
        try:
            found[record] = _store(record, name, json.loads(answer or b"{}"))
        except (ValueError, RecursionError) as error:
            unreadable[record] = f"info/{name} of {record.file_name} is not JSON: {error}"
    if unreadable:
        raise UnreadablePackagesError(unreadable, found)
    return found


def download(record: PackageRecord, *, worker: Worker | None = None) -> Path:
    """Download a package into the cache, unless it is local, and verify its SHA-256."""
    if path := local_path(record):
        return verify_hash(record, path)
    path = download_path(record)
    if path.is_file() and files.sha256(path) == record.sha256:
        return path
    with nullcontext(worker) if worker else Worker() as fetcher, files.atomic_path(path) as partial:
        if fetcher.condarc.offline:
            raise UnavailableError(f"{record.file_name} is not cached", fix="Run this once with the network.")
        if record.size > shutil.disk_usage(path.parent).free:
            fix = "Free some space, as with `forgeline clean`, or point FORGELINE_CACHE at a larger disk."
            raise UnavailableError(f"has no room for {record.file_name}", file=path.parent, fix=fix)
        _log.info("Downloading %s (%s)", record.file_name, format_size(record.size))
        fetcher.call(Operations.download, record, partial)
        verify_hash(record, partial)
    return path


def download_path(record: PackageRecord) -> Path:
    """Where `download` keeps a package."""
    return cache_root() / "downloads" / (record.sha256[:16] or "unhashed") / Path(record.file_name).name


def local_path(record: PackageRecord) -> Path | None:
    return files.path_of_url(record.url) if record.url.startswith("file:") else None


def verify_hash(record: PackageRecord, path: Path) -> Path:
    if record.sha256 and (actual := files.sha256(path)) != record.sha256:
        message = f"{record.file_name} has SHA-256 {actual}, but should have {record.sha256}"
        fix = "If the package was rebuilt, index its channel or update the lock. Otherwise it is damaged."
        raise UnavailableError(message, fix=fix)
    return path


def _cache_path(record: PackageRecord, name: str) -> Path:
    return cache_root() / "info" / f"{record.sha256}-{name}"


def _read_cached(record: PackageRecord, name: str) -> Any:
    with suppress(OSError, ValueError):  # a damaged entry is fetched again
        return json.loads(_cache_path(record, name).read_bytes())
    return None


def _store(record: PackageRecord, name: str, parsed: Any) -> Any:
    if record.sha256:
        files.write_text(_cache_path(record, name), json.dumps(parsed), durable=False)
    return parsed
