"""The cache of unpacked packages that our installer and rattler-build share. Neither verifies it.

Installed files are hard links into this cache, so damage to an environment is often damage here too.
"""

import json
import os
import shutil
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs

from forgeline.conda.condarc_files import conda_root
from forgeline.model.records import PackageRecord
from forgeline.util import files
from forgeline.util.cache import cache_root
from forgeline.util.file_lock import file_lock


def rattler_cache() -> Path:
    """rattler's cache of packages and repodata. Without FORGELINE_CACHE, pixi shares it."""
    if os.environ.get("FORGELINE_CACHE"):
        return cache_root() / "rattler"
    default = platformdirs.user_cache_path("rattler") / "cache"
    return Path(os.environ.get("RATTLER_CACHE_DIR") or default).absolute()


def folder() -> Path:
    return rattler_cache() / "pkgs"


def link_into(other: Path) -> None:
    """Link every cached package into another, short-lived cache."""
    for hash_file in folder().glob("*.lock"):
        entry = hash_file.with_suffix("")
        if entry.is_dir():
            with suppress(OSError), (other / hash_file.name).open("xb") as copy:
                copy.write(hash_file.read_bytes())  # rattler checks this hash before it uses the entry
                copy.flush()
                (other / entry.name).symlink_to(entry)


def lock() -> AbstractContextManager[None]:
    """Take rattler's lock on the whole cache, as it does for each installation."""
    folder().mkdir(parents=True, exist_ok=True)
    return file_lock(
        folder() / ".cache.lock", waiting="Waiting for another process that is using the package cache"
    )


def keep_if_intact(record: PackageRecord, *, by_hash: bool = False) -> bool:
    """Whether the package is cached with the files that it lists. A damaged entry is deleted."""
    entry = folder() / str(record)
    if not entry.is_dir() or _is_intact(entry, by_hash):
        return entry.is_dir()
    with lock():  # rattler may be unpacking this very package
        if not _is_intact(entry, by_hash):
            shutil.rmtree(entry, ignore_errors=True)
    return entry.is_dir()


def _is_intact(entry: Path, by_hash: bool) -> bool:
    try:
        json.loads((entry / "info/index.json").read_bytes())
        if not (listing := entry / "info/paths.json").exists():
            return (entry / "info/files").exists()  # packages from before 2017
        return all(_is_as_listed(entry, file, by_hash) for file in json.loads(listing.read_bytes())["paths"])
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _is_as_listed(entry: Path, file: dict[str, object], by_hash: bool) -> bool:
    if file.get("path_type") == "directory":
        return True
    path = f"{entry}/{file['_path']}"
    size = os.lstat(path).st_size
    if file.get("path_type") == "softlink" or "sha256" not in file:
        return True
    return size == file.get("size_in_bytes", size) and (
        not by_hash or files.sha256(Path(path)) == file["sha256"]
    )


def find_unpacked(record: PackageRecord) -> Path | None:
    """The folder of this exact package in our cache, or in that of conda-build, conda or mamba."""
    entry = folder() / str(record)
    with suppress(OSError):  # rattler's lock file ends in the package's hash
        if record.sha256 and Path(f"{entry}.lock").read_bytes().hex().endswith(record.sha256):
            return entry if _is_intact(entry, by_hash=False) else None
    # micromamba 2.9 keeps a folder for each channel, named after its address.
    address = urlsplit(record.url)
    by_channel = Path(address.scheme, address.hostname or "", address.path.lstrip("/")).parent
    for entry in (cache / part / str(record) for cache in _other_caches() for part in ("", by_channel)):
        with suppress(OSError, ValueError, KeyError, TypeError):
            if json.loads((entry / "info/repodata_record.json").read_bytes())["sha256"] == record.sha256:
                return entry if _is_intact(entry, by_hash=False) else None
    return None


def _other_caches() -> list[Path]:
    home, variable = Path.home(), os.environ.get
    roots = [
        variable("MAMBA_ROOT_PREFIX"),
        conda_root(),
        home / ".conda",
        home / ".local/share/mamba",
        home / "micromamba",
    ]
    named = [Path(name) for name in variable("CONDA_PKGS_DIRS", "").split(",") if name]
    return [cache_root() / "conda-packages", *named, *(Path(root, "pkgs") for root in roots if root)]
