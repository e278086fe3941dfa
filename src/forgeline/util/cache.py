"""The location of forgeline's cache."""

import os
from pathlib import Path

import platformdirs

_FOREIGN_CCACHE = "work/.foreign-ccache"


def cache_root() -> Path:
    return Path(os.environ.get("FORGELINE_CACHE") or platformdirs.user_cache_dir("forgeline")).absolute()


def cache_dir(*parts: str) -> Path:
    """A folder in the cache, created if needed."""
    path = cache_root().joinpath(*parts)
    path.mkdir(parents=True, exist_ok=True)
    if parts == ("work",) and (cache_root() / "ccache").exists() and not _has_had_builds():
        (cache_root() / _FOREIGN_CCACHE).touch()
    return path


def made_ccache_folder() -> bool:
    """A user's own ccache looks just like ours, as in ~/.cache. But it was there before our first build."""
    if not os.environ.get("FORGELINE_CACHE"):
        return True
    users = os.path.realpath(os.path.expanduser(os.environ.get("CCACHE_DIR") or "/"))  # noqa: PTH111
    is_users = users == os.path.realpath(cache_root() / "ccache") or (cache_root() / _FOREIGN_CCACHE).exists()
    return _has_had_builds() and not is_users


def _has_had_builds() -> bool:
    """The lock of a work folder is never removed."""
    return any(cache_root().glob(f"work/{'[0-9a-f]' * 16}*.lock"))
