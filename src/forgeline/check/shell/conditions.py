"""bash's tests, with a third answer: None where it cannot be known."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from forgeline.check.shell.expansion import UNKNOWN, expand

Truth = bool | None

_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "-eq": operator.eq, "-ne": operator.ne, "-lt": operator.lt,
    "-le": operator.le, "-gt": operator.gt, "-ge": operator.ge,
}  # fmt: skip
_ARITHMETIC = {"==": "-eq", "!=": "-ne", "<": "-lt", "<=": "-le", ">": "-gt", ">=": "-ge"}


def negated(truth: Truth) -> Truth:
    return None if truth is None else not truth


def either(truths: Iterable[Truth]) -> Truth:
    given = set(truths)
    return True if True in given else None if None in given else False


def both(truths: Iterable[Truth]) -> Truth:
    return negated(either(map(negated, truths)))


def matches(text: str, pattern: str, variables: Mapping[str, str]) -> Truth:
    """As in `case` and `[[ == ]]`: a pattern that is quoted as a whole is plain text."""
    expanded = expand(pattern, variables)
    if UNKNOWN in text + expanded:
        return None
    return text == expanded if re.fullmatch(r"\"[^\"]*\"|'[^']*'", pattern) else fnmatchcase(text, expanded)


def status(words: Sequence[str], variables: Mapping[str, str]) -> Truth:
    """Whether a command succeeds."""
    match words:
        case ["[[", *test, "]]"] | ["[", *test, "]"] | ["test", *test]:
            return _test(test, variables)
        case [word] if found := re.fullmatch(r"\(\(\s*([^\s<>=!]+)\s*([<>=!]=|[<>])\s*(\d+)\s*\)\)", word):
            left = f"${found[1]}" if found[1].isidentifier() else found[1]
            return _compare(expand(left, variables), _ARITHMETIC[found[2]], found[3], variables)
        case [word]:
            return {"true": True, "false": False}.get(expand(word, variables))
    return None


def _test(words: Sequence[str], variables: Mapping[str, str]) -> Truth:
    for joiners, join in ((("||", "-o"), either), (("&&", "-a"), both)):
        if len(operands := _split(words, joiners)) > 1:
            return join(_test(operand, variables) for operand in operands)
    match words:
        case ["!", *rest]:
            return negated(_test(rest, variables))
        case ["(", *inner, ")"]:
            return _test(inner, variables)
        case ["-n", word] | [word]:
            text = expand(word, variables)
            return None if set(text) == {UNKNOWN} else bool(text)
        case ["-z", word]:
            return negated(_test([word], variables))
        case [left, "=~", *pattern]:
            return _searches(expand(left, variables), "".join(pattern))
        case [left, comparison, right]:
            return _compare(expand(left, variables), comparison, right, variables)
    return None


def _split(words: Sequence[str], joiners: Sequence[str]) -> list[list[str]]:
    operands: list[list[str]] = [[]]
    depth = 0
    for word in words:
        depth += (word == "(") - (word == ")")
        if word in joiners and not depth:
            operands.append([])
        else:
            operands[-1].append(word)
    return operands


def _compare(left: str, comparison: str, word: str, variables: Mapping[str, str]) -> Truth:
    if comparison in ("=", "==", "!="):
        equal = matches(left, word, variables)
        return negated(equal) if comparison == "!=" else equal
    right = expand(word, variables)
    if comparison in ("<", ">") and UNKNOWN not in left + right:
        return _ORDERS[_ARITHMETIC[comparison]](left, right)
    if comparison in _ORDERS and all(re.fullmatch(r"[0-9]{1,18}", side) for side in (left, right)):
        return _ORDERS[comparison](int(left), int(right))
    return None


def _searches(text: str, pattern: str) -> Truth:
    if UNKNOWN in text or re.search(r"\$[\w{(]|\[\[", pattern):
        return None
    try:
        return bool(re.search(re.sub(r"(['\"])(.*?)\1", lambda quoted: re.escape(quoted[2]), pattern), text))
    except re.error:
        return None
