"""Describe binaries in messages."""

from collections.abc import Iterable

from forgeline.binary import Binary
from forgeline.util.text import join_words


def paths_of(binaries: Iterable[Binary]) -> str:
    return join_words(binary.path for binary in binaries)


def code_of(binary: Binary) -> str:
    """`lib/libk.so holds sm_70, sm_80 and no PTX`."""
    return f"{binary.path} holds {join_words([*binary.sass, *(binary.ptx or ['no PTX'])], limit=30)}"
