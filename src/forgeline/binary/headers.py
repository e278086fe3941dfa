"""Find the C functions that a package's headers name."""

import re
from functools import lru_cache
from pathlib import Path

from conda_package_streaming.package_streaming import stream_conda_component

from forgeline.util.files import MAX_TEXT_BYTES

_COMMENT = re.compile(rb"/\*.*?(?:\*/|\Z)|//[^\n]*", re.DOTALL)
_BEFORE_PARENTHESIS = re.compile(rb"\b([A-Za-z_]\w*+)\s*+\(")


@lru_cache(maxsize=1)
def declared_functions(archive: Path) -> frozenset[str]:
    """The names that a parenthesis follows, outside comments, in the files below include/.

    The archive must be known to be sound. For anything but an archive there are none.
    """
    names: set[bytes] = set()
    for tar, entry in stream_conda_component(archive, component="pkg") if archive.is_file() else ():
        if entry.isfile() and "include" in entry.name.split("/") and entry.size <= MAX_TEXT_BYTES:
            names.update(_BEFORE_PARENTHESIS.findall(_COMMENT.sub(b" ", tar.extractfile(entry).read())))
    return frozenset(name.decode() for name in names)
