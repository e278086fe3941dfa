"""Evaluates bash tests to True, False, or None where only running the script could tell."""

import operator
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from forgeline.check.shell.expansion import UNKNOWN, expand, fields, pattern
from forgeline.util.truth import Truth, all_true, any_true, negate

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "-eq": operator.eq, "-ne": operator.ne, "-lt": operator.lt,
    "-le": operator.le, "-gt": operator.gt, "-ge": operator.ge,
}  # fmt: skip
_ARITHMETIC = {"==": "-eq", "!=": "-ne", "<": "-lt", "<=": "-le", ">": "-gt", ">=": "-ge"}


def matches(text: str, word: str, variables: Mapping[str, str]) -> Truth:
    """Match a glob as `case` and `[[ == ]]` do."""
    if (glob := pattern(word, variables)) == "*":
        return True
    return None if glob is None or UNKNOWN in text else fnmatchcase(text, glob)


def command_succeeds(words: Sequence[str], variables: Mapping[str, str]) -> Truth:
    """Return whether a command exits with status 0."""
    match words:
        case ["[[", *test, "]]"]:
            return _evaluate_test(test, variables)
        case ["[", *test, "]"] | ["test", *test]:
            return _evaluate_arguments(test, variables)
        case [word] if found := re.fullmatch(r"\(\(\s*([^\s<>=!]+)\s*([<>=!]=|[<>])\s*(\d+)\s*\)\)", word):
            left = f"${found[1]}" if found[1].isidentifier() else found[1]
            return _compare(expand(left, variables), _ARITHMETIC[found[2]], found[3], variables)
        case [word]:
            return {"true": True, ":": True, "false": False}.get(expand(word, variables))
    return None


def _evaluate_arguments(words: Sequence[str], variables: Mapping[str, str]) -> Truth:
    """`[` is a command like any other: it sees its arguments after they were split, and knows no patterns."""
    arguments = []
    for word in words:
        found = [word] if word in ("!", "!=") else fields(word, variables)
        if len(found) != 1 or word in ("<", ">") or (UNKNOWN in found[0] and not word.startswith('"')):
            return None
        is_operator = word == found[0] and re.fullmatch(r"-\w+|!|[!=]?=", word)
        if not is_operator and re.fullmatch(r"-\w+|[!()]|[!=]?=", found[0]):
            return None
        arguments.append(word if is_operator else shlex.quote(found[0]) if found[0] else "''")
    return _evaluate_test(arguments, {})


def _evaluate_test(words: Sequence[str], variables: Mapping[str, str]) -> Truth:
    for joiners, join in ((("||", "-o"), any_true), (("&&", "-a"), all_true)):
        if len(operands := _split_operands(words, joiners)) > 1:
            return join(_evaluate_test(operand, variables) for operand in operands)
    match words:
        case ["!", *rest]:
            return negate(_evaluate_test(rest, variables))
        case ["(", *inner, ")"]:
            return _evaluate_test(inner, variables)
        case ["-n", word] | [word]:
            text = expand(word, variables)
            return None if UNKNOWN in text and not text.strip(f" {UNKNOWN}") else bool(text)
        case ["-z", word]:
            return negate(_evaluate_test([word], variables))
        case [left, "=~", *regex]:
            return _matches_regex(expand(left, variables), "".join(regex))
        case [left, comparison, right]:
            return _compare(expand(left, variables), comparison, right, variables)
    return None


def _split_operands(words: Sequence[str], joiners: Sequence[str]) -> list[list[str]]:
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
        return negate(equal) if comparison == "!=" else equal
    right = expand(word, variables)
    if comparison in ("<", ">") and UNKNOWN not in left + right:
        return _COMPARISONS[_ARITHMETIC[comparison]](left, right)
    if comparison in _COMPARISONS and all(
        re.fullmatch(r"0|[1-9][0-9]{0,17}", side) for side in (left, right)
    ):
        return _COMPARISONS[comparison](int(left), int(right))
    return None


def _matches_regex(text: str, regex: str) -> Truth:
    if UNKNOWN in text or re.search(r"\$[\w{(]|\[\[|\\\w|\(\?", regex):
        return None
    try:
        return bool(re.search(re.sub(r"(['\"])(.*?)\1", lambda quoted: re.escape(quoted[2]), regex), text))
    except re.error:
        return None
