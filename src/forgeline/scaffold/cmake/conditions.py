"""Evaluates `if()` conditions to True, False, or `None` where only running CMake could tell."""

import operator
import re
from collections.abc import Sequence
from pathlib import Path

from forgeline.scaffold.cmake.syntax import MAX_NESTING, Argument
from forgeline.scaffold.cmake.variables import UNKNOWN, VariableScope, is_known, value_of
from forgeline.util.truth import Truth, all_true, any_true, negate

_FALSE = re.compile(r"|0|OFF|NO|FALSE|N|IGNORE|(.*-)?NOTFOUND", re.IGNORECASE)
_TRUE = re.compile(r"ON|YES|TRUE|Y|0*[1-9]\d*", re.IGNORECASE)
_NUMBERS = re.compile(r"[\d.]+")
_COMPARISONS = {
    "EQUAL": operator.eq,
    "LESS": operator.lt,
    "GREATER": operator.gt,
    "LESS_EQUAL": operator.le,
    "GREATER_EQUAL": operator.ge,
}
_CONSTANTS = {True: Argument("1"), False: Argument("0"), None: Argument(UNKNOWN)}


def is_on(value: str) -> Truth:
    """Return whether `if(VARIABLE)` is true for a variable with this value."""
    return not _FALSE.fullmatch(value) if is_known(value) else None


def evaluate(arguments: Sequence[Argument], scope: VariableScope) -> Truth:
    """Evaluate a condition whose arguments have been expanded."""
    groups: list[list[Argument]] = [[]]
    for argument in arguments:
        if argument == Argument("(", "paren"):
            groups.append([])
        elif argument == Argument(")", "paren"):
            inner = groups.pop()
            groups[-1].append(_CONSTANTS[_evaluate_chain(inner, scope)])
        else:
            groups[-1].append(argument)
    return _evaluate_chain(groups[0], scope)


def _evaluate_chain(words: Sequence[Argument], scope: VariableScope) -> Truth:
    """Evaluate AND and OR from left to right: CMake gives them the same precedence."""
    terms: list[tuple[str, list[Argument]]] = [("AND", [])]
    for word in words:
        if word in (Argument("AND"), Argument("OR")):
            terms.append((word.text, []))
        else:
            terms[-1][1].append(word)
    truth: Truth = True
    for joiner, term in terms:
        both = (truth, _evaluate_term(term, scope))
        truth = all_true(both) if joiner == "AND" else any_true(both)
    return truth


def _evaluate_term(words: Sequence[Argument], scope: VariableScope) -> Truth:
    match words:
        case []:
            return False
        case [Argument("NOT", "plain"), *rest] if len(rest) < MAX_NESTING:
            return negate(_evaluate_term(rest, scope))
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
            return _compare(_operand(left, scope), "IN_LIST", value_of(right.text, scope) or "")
        case [left, relation, right]:
            return _compare(_operand(left, scope), relation.text, _operand(right, scope))
    return None


def _exists(path: str, scope: VariableScope) -> Truth:
    """Evaluate EXISTS. It is unknown outside the project, since the build machine may differ."""
    return Path(path).exists() if Path(path).is_relative_to(scope["CMAKE_SOURCE_DIR"] or "") else None


def _operand(word: Argument, scope: VariableScope) -> str:
    value = value_of(word.text, scope) if word.kind == "plain" else None
    return word.text if value is None else value


def _compare(left: str, relation: str, right: str) -> Truth:
    if not is_known(left + right):
        return None
    if relation == "STREQUAL":
        return left == right
    if relation == "IN_LIST":
        return left in right.split(";")
    if relation == "MATCHES" and re.fullmatch(r"[\w |^$]+", right):  # same meaning in Python's re
        return re.search(right, left) is not None
    order = _COMPARISONS.get(relation.removeprefix("VERSION_"))
    if order and _NUMBERS.fullmatch(left) and _NUMBERS.fullmatch(right):
        return bool(order(_parse_version(left), _parse_version(right)))
    return None


def _parse_version(version: str) -> list[int]:
    return [int(part[:18] or 0) for part in [*version.split("."), "", "", ""][:4]]
