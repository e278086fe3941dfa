"""Expands a shell word, as far as the values of its variables are known."""

import glob
import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

UNKNOWN = "\0"
"""A placeholder for text that is known only when the script runs. A space beside it may be absent too."""

ELEMENT = "\x1f"
"""In a variable's value, it surrounds each element of an array."""

_MAX_LENGTH = 10_000
_PIECE = re.compile(
    r"""\\(?P<escaped>.)|\$(?P<name>[A-Za-z_]\w*|[\d@*])|\$\{(?P<braced>(?:[^{}]|\{[^{}]*\})*)\}
    |(?P<command>\$\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|`[^`]*`|\$[#?!$({\[-])|(?P<plain>.)""",
    re.VERBOSE | re.DOTALL,
)
_PARAMETER = re.compile(r"([A-Za-z_]\w*|\d+|[@*])(?:\[([@*])\])?(:?[-+=?]|%%?|##?|//?|:)?(.*)", re.DOTALL)
_ANSI_C_STRING = re.compile(r"\$'(?:[^'\\]|\\.)*'?", re.DOTALL)
_BRACES = re.compile(r"\{[^{}]*(,|\.\.)[^{}]*\}")
_SPECIAL_PATTERN = re.compile(r"\[[:^]|[?*+@!]\(|\\")


class _Piece(NamedTuple):
    text: str
    is_quoted: bool
    is_value: bool = False
    """Whether it comes from a variable or a command, and so is split into fields unless it is quoted."""


def expand(word: str, variables: Mapping[str, str]) -> str:
    """Expand a word and remove its quotes. A variable that is not in `variables` becomes UNKNOWN."""
    result = _plain("".join(piece.text for piece in _pieces(word, variables)))
    return result if len(result) <= _MAX_LENGTH else UNKNOWN


def fields(word: str, variables: Mapping[str, str]) -> list[str]:
    """The arguments that a word becomes. One that holds UNKNOWN may stand for any number of them."""
    pieces = list(_pieces(word, variables))
    unquoted = "".join("_" if piece.is_quoted else piece.text for piece in pieces)
    written = "".join("_" if piece.is_quoted or piece.is_value else piece.text for piece in pieces)
    if re.search(r"[*?]|\[.*\]|^~", unquoted) or _BRACES.search(written):
        return [UNKNOWN]
    if "IFS" in variables and any(piece.is_value and not piece.is_quoted for piece in pieces):
        return [UNKNOWN]
    found: list[str | None] = [None]
    parts: Sequence[str | None]
    for text, is_quoted, is_value in pieces:
        if is_value and not is_quoted:
            parts = [part or None for part in re.split(r"[ \t\n]+", _plain(text))]
        else:
            parts = text.split(ELEMENT)
        first, *others = parts
        if first is not None:
            found[-1] = (found[-1] or "") + first
        found += others
    is_too_long = sum(len(piece.text) for piece in pieces) > _MAX_LENGTH
    return [UNKNOWN] if is_too_long else [field for field in found if field is not None]


def pattern(word: str, variables: Mapping[str, str]) -> str | None:
    """A word as a pattern for `fnmatch`, in which what was quoted is literal. None if that is not known."""
    pieces = list(_pieces(word, variables))
    if _SPECIAL_PATTERN.search("".join("_" if piece.is_quoted else piece.text for piece in pieces)):
        return None
    text = _plain("".join(glob.escape(piece.text) if piece.is_quoted else piece.text for piece in pieces))
    return None if UNKNOWN in text else text


def _plain(text: str) -> str:
    return text.replace(ELEMENT, " ")


def _pieces(word: str, variables: Mapping[str, str], *, is_quoted: bool = False) -> Iterator[_Piece]:
    is_in_operand, at = is_quoted, 0
    while piece := _PIECE.match(word, at):
        start, at = at, piece.end()
        if not is_quoted and (string := _ANSI_C_STRING.match(word, start)):
            at = string.end()
            yield _Piece(UNKNOWN, is_quoted=True)
        elif piece[0] == "'" and not is_quoted:
            literal = word[at:].partition("'")[0]
            at += len(literal) + 1
            yield _Piece(literal, is_quoted=True)
        elif piece[0] == '"':
            is_quoted = is_in_operand or not is_quoted
            if word[start - 1 : start] == '"':  # "" is an argument, and an empty "${array[@]}" is none
                yield _Piece("", is_quoted=True)
        elif parameter := piece["name"] or piece["braced"]:
            if (value := _expand_parameter(parameter, variables, is_quoted=is_quoted)) is not None:
                yield _Piece(value, is_quoted, is_value=True)
        elif piece["command"] or piece["braced"] == "":
            yield _Piece(UNKNOWN, is_quoted, is_value=True)
        elif escaped := piece["escaped"]:
            stays = is_quoted and escaped not in '$`"\\\n'
            yield from [_Piece(piece[0] if stays else escaped, is_quoted=True)] * (escaped != "\n")
        else:
            yield _Piece(piece["plain"], is_quoted)


def _expand_parameter(text: str, variables: Mapping[str, str], *, is_quoted: bool) -> str | None:
    """None for all the elements of an empty array."""
    if not (found := _PARAMETER.fullmatch(text)):
        return UNKNOWN
    name, index, operator, operand = found.groups()
    index = name if name in "@*" else index
    value = variables.get("@" if name == "*" else name, UNKNOWN)
    if value.endswith(ELEMENT):
        elements = value.split(ELEMENT)[1:-1]
        if operator or operand or (index == "*" and "IFS" in variables):
            return UNKNOWN
        if not index:
            return elements[0] if elements and UNKNOWN not in elements[0] else UNKNOWN
        return " ".join(elements) if index == "*" else ELEMENT.join(elements) if elements else None
    if not operator:
        return UNKNOWN if operand else value
    if operator[-1] in "-+=?":
        return _with_default(value, operator, operand, variables, is_quoted=is_quoted)
    return UNKNOWN if UNKNOWN in value else _edited(value, operator, operand, variables)


def _with_default(
    value: str, operator: str, word: str, variables: Mapping[str, str], *, is_quoted: bool
) -> str:
    if value and not value.strip(f" {UNKNOWN}") and UNKNOWN in value:
        return UNKNOWN
    is_set = bool(value) or operator[0] != ":"
    if is_set != (operator[-1] == "+"):
        return value if is_set else ""
    pieces = list(_pieces(word, variables, is_quoted=is_quoted))
    keeps_quotes = not is_quoted and any(
        piece.is_quoted and re.search(r"^$|[\s*?\[]", piece.text) for piece in pieces
    )
    return UNKNOWN if keeps_quotes else "".join(piece.text for piece in pieces)


def _edited(value: str, operator: str, operand: str, variables: Mapping[str, str]) -> str:
    if operator == ":":
        cut = re.fullmatch(r"([1-9]\d{0,3}|0?)(?::([1-9]\d{0,3}|0))?", expand(operand, variables))
        return value[int(cut[1] or 0) :][: int(cut[2] or len(value))] if cut else UNKNOWN
    if operator[0] in "%#":
        return (
            UNKNOWN
            if (glob_ := pattern(operand, variables)) is None
            else _remove_affix(value, operator, glob_)
        )
    written = re.fullmatch(r"((?:[^/\\]|\\.)+)(?:/(.*))?", operand, re.DOTALL)
    old, new = (expand(part, variables) for part in written.groups("")) if written else ("", "")
    if not old or UNKNOWN in old + new or re.search(r"[*?\[#%\\]", old) or re.search(r"[&\\]", new):
        return UNKNOWN
    return value.replace(old, new, 1 if operator == "/" else -1)


def _remove_affix(value: str, operator: str, glob_: str) -> str:
    splits = [(value[:at], value[at:]) for at in range(len(value) + 1)]
    if operator[0] == "%":
        splits = [(tail, head) for head, tail in reversed(splits)]
    kept = [rest for cut, rest in splits if fnmatchcase(cut, glob_)]
    return kept[0 if len(operator) == 1 else -1] if kept else value
