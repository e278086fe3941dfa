"""Three-valued logic, for conditions whose value only running a script would tell."""

from collections.abc import Iterable

Truth = bool | None
"""None is unknown."""


def negate(truth: Truth) -> Truth:
    return None if truth is None else not truth


def any_true(truths: Iterable[Truth]) -> Truth:
    given = set(truths)
    return True if True in given else None if None in given else False


def all_true(truths: Iterable[Truth]) -> Truth:
    return negate(any_true(map(negate, truths)))
