"""Evaluate MSBuild conditions. A condition is parsed in full, then expanded only as far as needed."""

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

from forgeline.vsimport.msbuild.escaping import unescape
from forgeline.vsimport.msbuild.expressions import MAX_NESTING, closing_parenthesis

_TRUTH = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}
_TRUTH |= {f"!{word}": not truth for word, truth in _TRUTH.items()}
_ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
_PLAIN_TOKEN = re.compile(r"[=!<>]=|[!<>(),]|[\w.+-]+")
_SYMBOLS = {"==", "!=", "!", "(", ")", ",", "and", "or", *_ORDERINGS}
_FUNCTIONS = ("exists", "hastrailingslash")


@dataclass(frozen=True)
class _Operation:
    operator: str
    operands: "tuple[_Node, ...]"


_Node: TypeAlias = _Operation | str


def evaluate_condition(
    condition: str, *, expand: Callable[[str], str], exists: Callable[[str], bool]
) -> bool:
    """Whether a condition is true. Raises ValueError where MSBuild would stop."""

    def text(node: _Node) -> str:
        return unescape(expand(node)) if isinstance(node, str) else str(truth(node))

    def truth(node: _Node) -> bool:
        match node:
            case _Operation("and", operands):
                return all(map(truth, operands))
            case _Operation("or", operands):
                return any(map(truth, operands))
            case _Operation("!", (operand,)):
                return not truth(operand)
            case _Operation("exists", (operand,)):
                return exists(text(operand))
            case _Operation("hastrailingslash", (operand,)):
                return text(operand).endswith(("\\", "/"))
            case _Operation(comparison, (left, right)):
                return _compare(comparison, text(left), text(right))
        if (word := text(node)).lower() not in _TRUTH:
            raise ValueError(f"{node} is '{word}' where the condition needs true or false")
        return _TRUTH[word.lower()]

    return not condition.strip() or truth(_parse(condition))


def _compare(comparison: str, left: str, right: str) -> bool:
    if comparison in _ORDERINGS:
        numbers, versions = (_number(left), _number(right)), (_version(left), _version(right))
        for pair in (numbers, versions):
            if None not in pair:
                return _ORDERINGS[comparison](*pair)
        raise ValueError(f"'{left}' {comparison} '{right}' needs numbers or versions on both sides")
    return (_coerce(left) == _coerce(right)) == (comparison == "==")


def _coerce(text: str) -> tuple[float | None, bool | str | None]:
    number = _number(text)
    return (number, None) if number is not None else (None, _TRUTH.get(text.lower(), text.lower()))


def _number(text: str) -> float | None:
    if re.fullmatch(r"0[xX][0-9a-fA-F]{1,8}", text):
        return int(text, 16)
    return float(text) if re.fullmatch(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)", text) else None


def _version(text: str) -> tuple[int, ...] | None:
    return tuple(map(int, text.split("."))) if re.fullmatch(r"\d{1,9}(\.\d{1,9}){0,3}", text) else None


@lru_cache(maxsize=1024)
def _parse(condition: str) -> _Node:
    try:
        parser = _Parser(list(_tokenize(condition)))
        node = parser.disjunction(0)
        parser.expect("")
    except ValueError as error:
        raise ValueError(f'the condition "{condition[:200]}" cannot be read: {error}') from error
    return node


def _tokenize(condition: str) -> Iterator[str]:
    position = 0
    while position < len(condition):
        if condition[position].isspace():
            position += 1
            continue
        if condition[position] == "'":
            end = _end_of_string(condition, position + 1)
        elif condition.startswith(("$(", "%(", "@("), position):
            end = _end_of_reference(condition, position)
        elif plain := _PLAIN_TOKEN.match(condition, position):
            end = plain.end()
        else:
            raise ValueError(f"{condition[position]} at position {position + 1} is unexpected")
        yield condition[position:end]
        position = end


def _end_of_string(condition: str, position: int) -> int:
    while position < len(condition):
        if condition[position] == "'":
            return position + 1
        is_reference = condition.startswith(("$(", "@("), position)
        position = _end_of_reference(condition, position) if is_reference else position + 1
    raise ValueError("a quote is not closed")


def _end_of_reference(condition: str, position: int) -> int:
    end = closing_parenthesis(condition, position + 1)
    if end is None:
        raise ValueError(f"the parenthesis at position {position + 2} is not closed")
    return end + 1


class _Parser:
    """Recursive descent: Or binds loosest, then And, then comparisons, then `!`."""

    def __init__(self, tokens: list[str]) -> None:
        self._tokens = ["", *reversed(tokens)]

    def disjunction(self, depth: int) -> _Node:
        return self._chain("or", lambda: self._chain("and", lambda: self._comparison(depth)))

    def expect(self, token: str) -> None:
        if not self._accept(token):
            raise ValueError(f"{self._tokens[-1] or 'the end'} was found where {token or 'the end'} belongs")

    def _accept(self, *tokens: str) -> list[str]:
        return [self._tokens.pop().lower()] if self._tokens[-1].lower() in tokens else []

    def _chain(self, word: str, operand: Callable[[], _Node]) -> _Node:
        operands = [operand()]
        while self._accept(word):
            operands.append(operand())
        return _Operation(word, tuple(operands)) if len(operands) > 1 else operands[0]

    def _comparison(self, depth: int) -> _Node:
        left = self._factor(depth)
        comparison = self._accept("==", "!=", *_ORDERINGS)
        return _Operation(comparison[0], (left, self._factor(depth))) if comparison else left

    def _factor(self, depth: int) -> _Node:
        if depth > MAX_NESTING:
            raise ValueError(f"it is nested more than {MAX_NESTING} deep")
        if self._accept("!"):
            return _Operation("!", (self._factor(depth + 1),))
        if self._accept("("):
            inner = self.disjunction(depth + 1)
            self.expect(")")
            return inner
        token = self._tokens[-1]
        if not token or token.lower() in _SYMBOLS:
            raise ValueError(f"{token or 'the end'} was found where a value belongs")
        self._tokens.pop()
        if token.lower() in _FUNCTIONS and self._accept("("):
            argument = self._factor(depth + 1)
            self.expect(")")
            return _Operation(token.lower(), (argument,))
        return token[1:-1] if token.startswith("'") else token
