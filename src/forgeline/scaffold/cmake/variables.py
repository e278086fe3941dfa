"""CMake's variables. A value that only a real configure would give stays in the text as `${NAME}`."""

import re
from collections import ChainMap
from collections.abc import Iterable

from forgeline.scaffold.cmake.syntax import Argument

Scope = ChainMap[str, str | None]
"""Innermost first, with the cache last. `None` hides a variable of an outer scope."""

UNKNOWN = "${?}"
SOME_FILES = f"{UNKNOWN}/*"
"""Not known either, but paths: so no keyword."""
MAX_VALUE_LENGTH = 100_000

_PIECE = re.compile(r"\\(?P<escaped>.)|(?P<open>\$(?:ENV|CACHE)?\{)|(?P<close>\})|[^\\$}]+|.", re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
# Set by CMake or by a find module, in ways that are not followed here.
_SET_ELSEWHERE = re.compile(
    r"(?!CMAKE_(MODULE_PATH|CUDA_ARCHITECTURES)$)(CMAKE_.*|.*_(FOUND|VERSION\w*|LIBRARY|LIBRARIES|LIBS|DIRS?))"
)


def is_known(text: str) -> bool:
    return "${" not in text


def value_of(name: str, scope: Scope) -> str | None:
    """A variable's value, which may not be known; `None` if it is not defined."""
    if name in scope:
        return scope[name]
    return f"${{{name}}}" if _SET_ELSEWHERE.fullmatch(name) or not is_known(name) else None


def expanded(arguments: Iterable[Argument], scope: Scope) -> list[Argument]:
    """The arguments as a command gets them: variables filled in, and unquoted lists split."""
    result: list[Argument] = []
    for argument in arguments:
        text = argument.text if argument.kind == "bracket" else _filled_in(argument.text, scope)
        if argument.kind == "plain":
            result += (Argument(item) for item in text.split(";") if item)
        else:
            result.append(Argument(text, argument.kind))
    return result


def _filled_in(text: str, scope: Scope) -> str:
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
