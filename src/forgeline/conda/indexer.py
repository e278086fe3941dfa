"""Index a local channel. py-rattler reads each package; only changed ones are read again.

rattler's own `index_fs` goes by file name alone, and so keeps the old hash of a package that was replaced.
"""

import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from forgeline.conda.operations import Operations
from forgeline.conda.worker import Worker
from forgeline.model.records import PACKAGE_SUFFIXES
from forgeline.platforms import is_subdir
from forgeline.util import files
from forgeline.util.file_lock import file_lock

CACHE_FILE = ".forgeline-index-v1.json"
"""The cached index entry of each package, under a key that changes whenever its file does."""

_SECTIONS = {".conda": "packages.conda", ".tar.bz2": "packages"}
# Clients prefer these to repodata.json, so those that another indexer left would hide ours.
_OTHER_FORMS = (
    "repodata.json.zst",
    "repodata.json.bz2",
    "repodata_shards.msgpack.zst",
    "current_repodata.json",
)

_log = logging.getLogger(__name__)


def index(channel: Path) -> list[Path]:
    """Bring the index of every subdir up to date. Returns the files left out because they are unreadable."""
    (channel / "noarch").mkdir(parents=True, exist_ok=True)
    with file_lock(channel):
        keys = {path: _key(path) for path in packages_in(channel) if path.is_file()}
        entries = _entries(keys, _read_cache(channel / CACHE_FILE))
        for subdir in subdirs_of(channel):
            _write_repodata(subdir, {path.name: e for path, e in entries.items() if path.parent == subdir})
        _write_if_changed(channel / CACHE_FILE, {keys[path]: entry for path, entry in entries.items()})
    return [path for path in keys if path not in entries]


def _key(path: Path) -> str:
    status = path.stat()
    return f"{path.parent.name}/{path.name} {status.st_ino} {status.st_size} {status.st_mtime_ns}"


def _read_cache(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(path.read_bytes()))
    return {}


def _entries(keys: Mapping[Path, str], cached: Mapping[str, Any]) -> dict[Path, Any]:
    entries = {path: cached[key] for path, key in keys.items() if key in cached}
    if changed := [path for path in keys if path not in entries]:
        with Worker() as worker:
            answers = worker.call(Operations.index_entries, [path.absolute() for path in changed])
        for path, answer in zip(changed, answers, strict=True):
            if isinstance(answer, str):
                _log.warning("%s is left out of the index: %s", files.display_path(path), answer)
            else:
                entries[path] = answer
    return entries


def _write_repodata(subdir: Path, entries: Mapping[str, Any]) -> None:
    repodata: dict[str, object] = {"info": {"subdir": subdir.name}, "repodata_version": 1}
    for suffix, section in _SECTIONS.items():
        repodata[section] = {name: entry for name, entry in entries.items() if name.endswith(suffix)}
    _write_if_changed(subdir / "repodata.json", repodata)
    for name in _OTHER_FORMS:
        (subdir / name).unlink(missing_ok=True)


def _write_if_changed(path: Path, data: Mapping[str, object]) -> None:
    text = json.dumps(data, indent=1, sort_keys=True) + "\n"
    if not path.is_file() or path.read_bytes() != text.encode():
        files.write_text(path, text)


def packages_in(channel: Path) -> list[Path]:
    return [
        path
        for subdir in subdirs_of(channel)
        for path in sorted(subdir.glob("[!.]*"))
        if path.name.endswith(PACKAGE_SUFFIXES)
    ]


def subdirs_of(channel: Path) -> list[Path]:
    return sorted(path for path in channel.glob("*/") if is_subdir(path.name))
