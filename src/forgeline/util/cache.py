"""The location of forgeline's cache."""

import os
from pathlib import Path

import platformdirs


def cache_root() -> Path:
    return Path(os.environ.get("FORGELINE_CACHE") or platformdirs.user_cache_dir("forgeline")).absolute()


def cache_dir(*parts: str) -> Path:
    """A folder in the cache, created if needed."""
    path = cache_root().joinpath(*parts)
    path.mkdir(parents=True, exist_ok=True)
    return path
