"""Cache what was read from a binary or a package, by its SHA-256."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

from forgeline.binary.model import Binary, Package
from forgeline.util.cache import cache_root
from forgeline.util.files import atomic_path

_T = TypeVar("_T", Binary, Package)


def read_cached(sha256: str, kind: type[_T], read: Callable[[], _T]) -> _T:
    """Call `read`, unless its result for a file with this hash is cached."""
    path = cache_root() / "binaries" / _reader_version() / f"{sha256}.{kind.__name__.lower()}"
    with suppress(Exception):  # a damaged pickle can raise anything; it is then read again
        if isinstance(cached := pickle.loads(path.read_bytes()), kind):
            return cached
    result = read()
    # A cache that cannot be written only costs time.
    with suppress(OSError), atomic_path(path, durable=False) as partial:
        partial.write_bytes(pickle.dumps(result))
    return result


@cache
def _reader_version() -> str:
    """A digest of the readers' source, so that no entry outlives the code that made it."""
    package = Path(__file__).parents[1]
    sources = sorted([*package.glob("binary/*.py"), *package.glob("cuda/*.py")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
