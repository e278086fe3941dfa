"""Expands CMake variables. A value that only running CMake would give stays in the text as `${NAME}`."""

import re
from collections import ChainMap
from collections.abc import Iterable

from forgeline.scaffold.cmake.syntax import Argument

VariableScope = ChainMap[str, str | None]
"""Innermost first, with the cache last. `None` hides a variable of an outer scope."""

UNKNOWN = "${?}"
MAX_VALUE_LENGTH = 100_000

_PIECE = re.compile(r"\\(?P<escaped>.)|(?P<open>\$(?:ENV|CACHE)?\{)|(?P<close>\})|[^\\$}]+|.", re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
# Set by CMake or by a find module, in ways that the interpreter does not model.
_SET_ELSEWHERE = re.compile(
    r"(?!CMAKE_(MODULE_PATH|CUDA_ARCHITECTURES)$)(CMAKE_.*|.*_(FOUND|VERSION\w*|LIBRARY|LIBRARIES|LIBS|DIRS?))"
)


def is_known(text: str) -> bool:
    return "${" not in text


def value_of(name: str, scope: VariableScope) -> str | None:
    """Return a variable's value, which may be unknown; `None` if it is not defined."""
    if name in scope:
        return scope[name]
    return f"${{{name}}}" if _SET_ELSEWHERE.fullmatch(name) or not is_known(name) else None


def expand_arguments(arguments: Iterable[Argument], scope: VariableScope) -> list[Argument]:
    """Substitute variables and split unquoted lists, as CMake does before it runs a command."""
    result: list[Argument] = []
    for argument in arguments:
        text = argument.text if argument.kind == "bracket" else _substitute(argument.text, scope)
        if argument.kind == "plain":
            result += (Argument(item) for item in text.split(";") if item)
        else:
            result.append(Argument(text, argument.kind))
    return result


def _substitute(text: str, scope: VariableScope) -> str:
    pending = [""]  # the text so far, then each reference that is still open
    for piece in _PIECE.finditer(text):
        if piece["open"]:
            pending.append(piece["open"])
        elif piece["close"] and len(pending) > 1:
            opening, _, name = pending.pop().partition("{")
            pending[-1] += UNKNOWN if opening == "$ENV" else value_of(name, scope) or ""
        else:
            escaped = piece["escaped"]
            pending[-1] += piece.group() if escaped is None else _ESCAPES.get(escaped, escaped)
        if len(pending[-1]) > MAX_VALUE_LENGTH:
            return UNKNOWN
    return "".join(pending)
