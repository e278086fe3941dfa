"""An exclusive `flock`, the kind of lock that rattler uses. It is released when its process exits."""

import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_log = logging.getLogger(__name__)
_held_by_us: set[Path] = set()


@contextmanager
def file_lock(path: Path, *, waiting: str = "", wait: bool = True) -> Iterator[None]:
    """Lock a folder, or a file that is created if needed. `waiting` is logged if it is locked.

    Without `wait`, a path that is held raises `BlockingIOError`.
    """
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT, 0o666)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if not wait:
                raise
            if waiting and path not in _held_by_us:
                _log.info("%s", waiting)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        _held_by_us.add(path)
        try:
            yield
        finally:
            _held_by_us.discard(path)
    finally:
        os.close(descriptor)
