"""Tell what forgeline made in its cache from what a user keeps in the same folders.

Entries are known by their names and shapes, since release 1 and the tools that fill some parts mark nothing.
"""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from forgeline.util.cache import cache_root, made_ccache_folder

_SHA256 = "[0-9a-f]{64}"
_STEM = "[^/]+-[^/-]+-[^/-]+"
_PACKAGE = rf"{_STEM}\.(conda|tar\.bz2)"
_PARTIAL = re.compile(r"\.([^/]+)\.[0-9a-f]{8}\.partial$")


def _has_lock(folder: Path) -> bool:
    return Path(f"{folder}.lock").is_file()


def _is_unpacked_package(folder: Path) -> bool:
    return (folder / "info/index.json").is_file() or _has_lock(folder)


def _is_our_prefix(folder: Path) -> bool:
    return any(folder.glob("conda-meta/forgeline-*"))


@dataclass(frozen=True, kw_only=True)
class _Layout:
    """Patterns for paths from the part's folder."""

    files: str = ""
    parents: str = ""
    """The folders that hold entries."""
    folders: str = ""
    """The folders that are one entry, with all that is in them, if `is_ours` holds."""
    is_ours: Callable[[Path], bool] = lambda _: True


_LAYOUTS = {
    "work": _Layout(
        files=r"[0-9a-f]{16,64}\.lock|\.foreign-ccache", folders="[0-9a-f]{16,64}", is_ours=_has_lock
    ),
    "logs": _Layout(files=r"test-.+\.(conda|tar\.bz2)\.log"),
    "ccache": _Layout(
        parents="[0-9a-f](/[0-9a-f]){,3}|tmp|lock",
        files=r"([0-9a-f]/)+([0-9a-v]{28,40}(\w{1,3}|_\w+|\.tmp\.[\w.]+)?|stats(\.lock)?|CACHEDIR\.TAG)"
        r"|tmp/(inode-cache-[\w.]+|cpp_stdout\.[\w.]+|\.cleaned)|lock/(subdir_\w+|auto_cleanup)[\w.]*",
    ),
    "downloads": _Layout(parents="[0-9a-f]{16}|unhashed", files=f"[^/]+/{_PACKAGE}"),
    "sources": _Layout(folders="(rattler|conda)-build-[0-9a-f]{16}"),
    "binaries": _Layout(parents="[0-9a-f]{12}", files=rf"[^/]+/{_SHA256}\.(binary|package)"),
    "info": _Layout(files=rf"{_SHA256}-\w+\.json"),
    "renders": _Layout(files=rf"{_SHA256}\.json"),
    "solves": _Layout(files=rf"{_SHA256}\.json"),
    "rattler": _Layout(
        parents=r"pkgs|repodata(/shards-v\d+)?",
        files=rf"pkgs/(\.cache|{_STEM})\.lock|repodata/shards-v\d+/{_SHA256}\.msgpack"
        r"|repodata/([0-9a-f]{8}\.(json|info\.json|lock|shards-cache-v\d+)|\.tmp\w{6})",
        folders=f"pkgs/{_STEM}",
        is_ours=_is_unpacked_package,
    ),
    "conda-packages": _Layout(
        parents="cache",
        files=rf"urls(\.txt)?|{_PACKAGE}(\.partial)?|cache/([0-9a-f]{{8}}\.[\w.]+|repodata_shards\.db[\w-]*)",
        folders=_STEM,
        is_ours=_is_unpacked_package,
    ),
    "uv": _Layout(folders="cache", is_ours=lambda folder: (folder / "CACHEDIR.TAG").is_file()),
    "tools": _Layout(folders="([a-z-]+|qemu-aarch64)-[0-9a-f]{8}", is_ours=_is_our_prefix),
}


@dataclass(frozen=True)
class Entries:
    own: list[Path] = field(default_factory=list)
    foreign: list[Path] = field(default_factory=list)
    parents: list[Path] = field(default_factory=list)
    """The folders that hold entries, each before the one that it is in."""


def entries_of(part: str) -> Entries:
    """forgeline makes no link at these levels, so a link is foreign and is not followed."""
    top = cache_root() / part
    if top.is_symlink() or (part == "ccache" and not made_ccache_folder()):
        return Entries(foreign=[top])
    entries = Entries()
    _classify(top, "", _LAYOUTS[part], entries)
    return entries


def _classify(folder: Path, prefix: str, layout: _Layout, entries: Entries) -> None:
    with suppress(FileNotFoundError, PermissionError), os.scandir(folder) as listing:
        for entry in sorted(listing, key=lambda entry: entry.name):
            name, path = prefix + entry.name, Path(entry.path)
            if not entry.is_dir(follow_symlinks=False):
                is_named = re.fullmatch(layout.files, _PARTIAL.sub(r"\1", name))
                is_own = entry.is_file(follow_symlinks=False) and bool(is_named)
            elif re.fullmatch(layout.parents, name):
                _classify(path, f"{name}/", layout, entries)
                continue
            else:
                is_own = bool(re.fullmatch(layout.folders, name)) and layout.is_ours(path)
            (entries.own if is_own else entries.foreign).append(path)
    entries.parents.append(folder)
