"""Where forgeline keeps what it can fetch or make again."""

import os
from pathlib import Path

import platformdirs


def cache_root() -> Path:
    return Path(os.environ.get("FORGELINE_CACHE") or platformdirs.user_cache_dir("forgeline")).absolute()


def cache_dir(*parts: str) -> Path:
    """A folder in the cache, made if need be."""
    path = cache_root().joinpath(*parts)
    path.mkdir(parents=True, exist_ok=True)
    return path
