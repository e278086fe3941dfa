"""Install solved packages into a prefix, and detect a half-installed or damaged one.

A receipt in the prefix is emptied before anything changes and filled in last. It lists the size and time of
every installed file, which makes checking an environment a matter of milliseconds.
"""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from forgeline.conda import package_cache
from forgeline.conda.credentials import without_credentials
from forgeline.conda.downloads import local_path
from forgeline.conda.operations import Operations
from forgeline.conda.worker import Worker
from forgeline.errors import InputError
from forgeline.model.records import PackageRecord
from forgeline.util import files
from forgeline.util.cache import cache_root
from forgeline.util.file_lock import file_lock

_RECEIPT = "conda-meta/forgeline-receipt-v1"
_LOCK_FILE = "conda-meta/forgeline-turn"

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Overlay:
    """What another installer puts over the conda packages. If either changes, the prefix is made anew."""

    digest: str
    install: Callable[[], None]
    glob: str
    """Its files that are watched for damage."""


@dataclass(frozen=True, kw_only=True)
class _Receipt:
    contents: str
    """A digest of the packages."""
    prefix: str
    files: dict[str, dict[str, str]]
    """For each package, the `_state` of each of its files."""
    overlay: str = ""

    def damaged(self) -> list[str]:
        return [
            name
            for name, states in self.files.items()
            if any(_state(f"{self.prefix}/{path}") != state for path, state in states.items())
        ]


def install(
    records: Sequence[PackageRecord],
    prefix: Path,
    *,
    channels: Sequence[str] = (),
    offline: bool = False,
    label: str = "",
    worker: Worker | None = None,
    link_scripts: bool = True,
    overlay: Overlay | None = None,
) -> bool:
    """Make `prefix` contain exactly these packages. Returns whether anything changed.

    Nothing is solved, and each download is checked against its SHA-256. A lock's channels are found among
    `channels` (URLs or folders) and otherwise through .condarc. `label` names the prefix in the log.
    """
    prefix = prefix.resolve()
    if _is_current(_read_receipt(prefix), records, overlay):
        return False
    label = label or files.display_path(prefix)
    with _lock_prefix(prefix, label), nullcontext(worker) if worker else Worker(offline=offline) as installer:
        if _is_current(receipt := _read_receipt(prefix), records, overlay):
            return False
        damaged = receipt.damaged() if receipt else []
        _log.info("%s %s", "Repairing" if damaged else "Installing", label)
        for record in records:
            if record.name in damaged:
                package_cache.keep_if_intact(record, by_hash=True)
        with package_cache.lock():  # rattler would wait for it too, but silently
            files.write_text(prefix / _RECEIPT, "")
        if receipt is None or receipt.overlay:
            _clear(prefix)
        else:
            _remove(prefix, [path for name in damaged for path in receipt.files[name]])
        installer.call(Operations.install, list(records), list(channels), prefix, link_scripts=link_scripts)
        if overlay:
            overlay.install()
        watched = (
            map(str, (path.relative_to(prefix) for path in prefix.glob(overlay.glob))) if overlay else ()
        )
        receipt = _Receipt(
            contents=_digest(records),
            prefix=str(prefix),
            files=_installed_files(prefix) | {"": {path: _state(f"{prefix}/{path}") for path in watched}},
            overlay=overlay.digest if overlay else "",
        )
        files.write_text(
            prefix / _RECEIPT, json.dumps({key: value for key, value in vars(receipt).items() if value})
        )
    return True


def prefetch(records: Sequence[PackageRecord], *, worker: Worker | None = None) -> None:
    """Download and unpack packages into the package cache, where rattler-build finds them.

    Those that are there but damaged are fetched again.
    """
    remote = [record for record in records if record.file_name and not local_path(record)]
    absent = [record for record in remote if not package_cache.keep_if_intact(record)]
    if not absent:
        return
    # rattler fills its cache only on the way to a prefix, and cannot link noarch: python without Python.
    if any(record.noarch == "python" for record in absent):
        absent += [record for record in remote if record.name == "python" and record not in absent]
    prefix = cache_root() / "prefetch"
    with (
        _lock_prefix(prefix, "packages into the cache"),
        nullcontext(worker) if worker else Worker() as installer,
    ):
        _clear(prefix)
        installer.call(Operations.install, absent, [], prefix, link_scripts=False)
        _clear(prefix)


def _is_current(receipt: _Receipt | None, records: Sequence[PackageRecord], overlay: Overlay | None) -> bool:
    wanted = _digest(records), overlay.digest if overlay else ""
    return receipt is not None and (receipt.contents, receipt.overlay) == wanted and not receipt.damaged()


def _digest(records: Sequence[PackageRecord]) -> str:
    return hashlib.sha256(repr(sorted((str(r), r.sha256) for r in records)).encode()).hexdigest()


def _read_receipt(prefix: Path) -> _Receipt | None:
    """Also None for a prefix that was moved, since its old path is written into its files."""
    with suppress(OSError, ValueError, TypeError):
        receipt = _Receipt(**json.loads((prefix / _RECEIPT).read_bytes()))
        if receipt.prefix == str(prefix):
            return receipt
    return None


@contextmanager
def _lock_prefix(prefix: Path, label: str) -> Iterator[None]:
    """Lock the prefix against other processes. The lock file also marks it as ours to clear."""
    held = [path for path in (*prefix.glob("*"), *prefix.glob("conda-meta/*")) if path.name != "conda-meta"]
    if prefix.is_file() or (held and not any((prefix / mark).exists() for mark in (_LOCK_FILE, _RECEIPT))):
        message = "exists and is not an environment that forgeline made"
        raise InputError(message, file=files.display_path(prefix), fix="Name a new or empty folder.")
    (prefix / _LOCK_FILE).parent.mkdir(parents=True, exist_ok=True)
    with file_lock(prefix / _LOCK_FILE, waiting=f"Waiting for another process that is installing {label}"):
        yield


def _clear(prefix: Path) -> None:
    kept = {prefix / "conda-meta", prefix / _LOCK_FILE, prefix / _RECEIPT}
    _remove(prefix, {*prefix.iterdir(), *(prefix / "conda-meta").iterdir()} - kept)


def _remove(prefix: Path, paths: Iterable[Path | str]) -> None:
    for path in (prefix / path for path in paths):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _installed_files(prefix: Path) -> dict[str, dict[str, str]]:
    packages = {}
    for listing in (prefix / "conda-meta").glob("*.json"):
        package = _read_without_credentials(listing)
        placed = (
            entry["_path"] for entry in package["paths_data"]["paths"] if entry["path_type"] != "directory"
        )
        paths = [path for path in placed if not path.endswith(".pyc")]  # Python rewrites those
        paths.append(f"conda-meta/{listing.name}")
        packages[package["name"]] = {path: _state(f"{prefix}/{path}") for path in paths}
    return packages


def _read_without_credentials(listing: Path) -> Any:
    """rattler records a package's URL with its token, and `conda list` would show that."""
    package = json.loads(listing.read_bytes())
    if without_credentials(package["url"]) != package["url"]:
        package |= {key: without_credentials(package[key]) for key in ("url", "channel")}
        files.write_text(listing, json.dumps(package, indent=2))
    return package


def _state(path: str) -> str:
    """Times are in whole seconds, which survive an archive such as a CI cache."""
    try:
        status = os.lstat(path)
    except OSError:
        return "absent"
    return f"{status.st_mode:o} {status.st_size} {int(status.st_mtime)}"
