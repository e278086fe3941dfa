"""The conditions of `if()`, in three values: `None` where only a real configure could tell."""

import operator
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from forgeline.scaffold.cmake.syntax import MAX_NESTING, Argument
from forgeline.scaffold.cmake.variables import UNKNOWN, Scope, is_known, value_of

Truth = bool | None

_FALSE = re.compile(r"|0|OFF|NO|FALSE|N|IGNORE|(.*-)?NOTFOUND", re.IGNORECASE)
_TRUE = re.compile(r"ON|YES|TRUE|Y|0*[1-9]\d*", re.IGNORECASE)
_NUMBERS = re.compile(r"[\d.]+")
_ORDERS = {
    "EQUAL": operator.eq,
    "LESS": operator.lt,
    "GREATER": operator.gt,
    "LESS_EQUAL": operator.le,
    "GREATER_EQUAL": operator.ge,
}
_CONSTANTS = {True: Argument("1"), False: Argument("0"), None: Argument(UNKNOWN)}


def is_on(value: str) -> Truth:
    """Whether `if(VARIABLE)` holds for a variable of this value."""
    return not _FALSE.fullmatch(value) if is_known(value) else None


def evaluate(arguments: Sequence[Argument], scope: Scope) -> Truth:
    """The truth of a condition whose arguments have been expanded."""
    groups: list[list[Argument]] = [[]]
    for argument in arguments:
        if argument == Argument("(", "paren"):
            groups.append([])
        elif argument == Argument(")", "paren"):
            inner = groups.pop()
            groups[-1].append(_CONSTANTS[_chain(inner, scope)])
        else:
            groups[-1].append(argument)
    return _chain(groups[0], scope)


def every(truths: Iterable[Truth]) -> Truth:
    found = set(truths)
    if False in found:
        return False
    return None if None in found else True


def _some(truths: Iterable[Truth]) -> Truth:
    return negated(every(map(negated, truths)))


def negated(truth: Truth) -> Truth:
    return None if truth is None else not truth


def _chain(words: Sequence[Argument], scope: Scope) -> Truth:
    """CMake gives AND and OR one precedence, from left to right."""
    terms: list[tuple[str, list[Argument]]] = [("AND", [])]
    for word in words:
        if word in (Argument("AND"), Argument("OR")):
            terms.append((word.text, []))
        else:
            terms[-1][1].append(word)
    truth: Truth = True
    for joint, term in terms:
        both = (truth, _term(term, scope))
        truth = every(both) if joint == "AND" else _some(both)
    return truth


def _term(words: Sequence[Argument], scope: Scope) -> Truth:
    match words:
        case []:
            return False
        case [Argument("NOT", "plain"), *rest] if len(rest) < MAX_NESTING:
            return negated(_term(rest, scope))
        case [word] if word.kind == "plain" and not _TRUE.fullmatch(word.text):
            return is_on(value_of(word.text, scope) or "")
        case [word]:
            return bool(_TRUE.fullmatch(word.text)) if is_known(word.text) else None
        case [Argument("DEFINED"), name] if "{" not in name.text:
            value = value_of(name.text, scope)
            return None if value == f"${{{name.text}}}" else value is not None
        case [Argument("EXISTS"), path] if is_known(path.text):
            return _exists(path.text, scope)
        case [left, Argument("IN_LIST"), right]:
            return _compared(_operand(left, scope), "IN_LIST", value_of(right.text, scope) or "")
        case [left, relation, right]:
            return _compared(_operand(left, scope), relation.text, _operand(right, scope))
    return None


def _exists(path: str, scope: Scope) -> Truth:
    """Outside the project, the build machine may differ from this one."""
    return Path(path).exists() if Path(path).is_relative_to(scope["CMAKE_SOURCE_DIR"] or "") else None


def _operand(word: Argument, scope: Scope) -> str:
    value = value_of(word.text, scope) if word.kind == "plain" else None
    return word.text if value is None else value


def _compared(left: str, relation: str, right: str) -> Truth:
    if not is_known(left + right):
        return None
    if relation == "STREQUAL":
        return left == right
    if relation == "IN_LIST":
        return left in right.split(";")
    if relation == "MATCHES" and re.fullmatch(r"[\w |^$]+", right):  # simple ones, which Python reads alike
        return re.search(right, left) is not None
    order = _ORDERS.get(relation.removeprefix("VERSION_"))
    if order and _NUMBERS.fullmatch(left) and _NUMBERS.fullmatch(right):
        return bool(order(_numbers(left), _numbers(right)))
    return None


def _numbers(version: str) -> list[int]:
    return [int(part[:18] or 0) for part in [*version.split("."), "", "", ""][:4]]
