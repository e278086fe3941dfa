"""The variables at one point of a script, and how those of two paths through it are joined."""

import re
from collections.abc import Iterable, Mapping
from itertools import takewhile

from forgeline.check.shell.expansion import ELEMENT, UNKNOWN

Variables = dict[str, str]


def array(elements: Iterable[str]) -> str:
    return "".join(ELEMENT + element for element in elements) + ELEMENT


def elements_of(value: str) -> list[str]:
    return value.split(ELEMENT)[1:-1] if value.endswith(ELEMENT) else [value]


def joined(one: Mapping[str, str], other: Mapping[str, str]) -> Variables:
    """What is true after either path."""
    return {name: _either(one.get(name, UNKNOWN), other.get(name, UNKNOWN)) for name in {*one, *other}}


def _either(one: str, other: str) -> str:
    """Scripts mostly append to lists, so the items with which both begin are kept."""
    if one == other:
        return one
    if one.endswith(ELEMENT) or other.endswith(ELEMENT):
        shared = _shared_start(elements_of(one), elements_of(other))
        known = [count for count, element in enumerate(shared, 1) if element != UNKNOWN]
        return array([*shared[: max(known, default=0)], UNKNOWN])
    start = "".join(_shared_start(one, other))
    for end in range(len(start), 0, -1):
        if start[end - 1] not in f" ;,{UNKNOWN}" and all(
            re.match(r"[ ;,]|$", text[end:]) for text in (one, other)
        ):
            return f"{start[:end]} {UNKNOWN}"
    return UNKNOWN


def _shared_start(one: Iterable[str], other: Iterable[str]) -> list[str]:
    return [a for a, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))]
