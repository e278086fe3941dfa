"""Lists in sentences."""

from collections.abc import Iterable

from forgeline.binary import Binary


def listing(items: Iterable[object], limit: int = 3) -> str:
    """`a`, `a and b`, or `a, b, c and 4 more`."""
    words = list(dict.fromkeys(map(str, items)))
    if len(words) > limit + 1:
        words[limit:] = [f"{len(words) - limit} more"]
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def paths_of(binaries: Iterable[Binary]) -> str:
    return listing(binary.path for binary in binaries)


def code_of(binary: Binary) -> str:
    """`lib/libk.so holds sm_70, sm_80 and no PTX`."""
    return f"{binary.path} holds {listing([*binary.sass, *(binary.ptx or ['no PTX'])], limit=30)}"
