"""Binaries in sentences."""

from collections.abc import Iterable

from forgeline.binary import Binary
from forgeline.util.text import listing


def paths_of(binaries: Iterable[Binary]) -> str:
    return listing(binary.path for binary in binaries)


def code_of(binary: Binary) -> str:
    """`lib/libk.so holds sm_70, sm_80 and no PTX`."""
    return f"{binary.path} holds {listing([*binary.sass, *(binary.ptx or ['no PTX'])], limit=30)}"
