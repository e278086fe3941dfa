"""Expands the variables in a shell word, as far as their values are known."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

UNKNOWN = "\0"
"""A placeholder for text that is known only when the script runs."""

_MAX_LENGTH = 10_000
_PIECE = re.compile(
    r"""\\(?P<escaped>.)|\$(?P<name>[A-Za-z_]\w*)|\$\{(?P<braced>(?:[^{}]|\{[^{}]*\})*)\}
    |(?P<command>\$\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|`[^`]*`|\$[\d@*#?({])|(?P<plain>.)""",
    re.VERBOSE | re.DOTALL,
)
_PARAMETER = re.compile(r"([A-Za-z_]\w*)(?:\[[@*]\])?(:?[-+=?]|%%?|##?|//?|:)?(.*)", re.DOTALL)


def expand(word: str, variables: Mapping[str, str]) -> str:
    """Expand a word and remove its quotes. A variable that is not in `variables` becomes UNKNOWN."""
    result, quote, at = "", "", 0
    while piece := _PIECE.match(word, at):
        at = piece.end()
        if piece[0] == "'" and not quote:
            literal = word[at:].partition("'")[0]
            result, at = result + literal, at + len(literal) + 1
        elif piece[0] == '"':
            quote = "" if quote else '"'
        elif parameter := piece["name"] or piece["braced"]:
            result += _expand_parameter(parameter, variables)
        else:
            result += UNKNOWN if piece["command"] else piece["plain"] or (piece["escaped"] or "").strip("\n")
    return result if len(result) <= _MAX_LENGTH else UNKNOWN


def _expand_parameter(text: str, variables: Mapping[str, str]) -> str:
    if not (found := _PARAMETER.fullmatch(text)):
        return UNKNOWN
    value, operator, operand = variables.get(found[1], UNKNOWN), found[2], expand(found[3], variables)
    if not operator:
        return UNKNOWN if operand else value
    if value == UNKNOWN or (UNKNOWN in value + operand and operator[-1] not in "-+=?"):
        return UNKNOWN
    match operator:
        case ":-" | ":=":
            return value or operand
        case ":+" | "+":
            return operand if value or operator == "+" else ""
        case "%" | "%%" | "#" | "##":
            return _remove_affix(value, operator, operand)
        case "/" | "//":
            old, _, new = operand.partition("/")
            is_literal = old and not re.search(r"[*?\[#%]", old)
            return value.replace(old, new, 1 if operator == "/" else -1) if is_literal else UNKNOWN
        case ":":
            cut = re.fullmatch(r"(\d{0,4})(?::(\d{1,4}))?", operand)
            return value[int(cut[1] or 0) :][: int(cut[2] or len(value))] if cut else UNKNOWN
    return value


def _remove_affix(value: str, operator: str, pattern: str) -> str:
    splits = [(value[:at], value[at:]) for at in range(len(value) + 1)]
    if operator[0] == "%":
        splits = [(tail, head) for head, tail in reversed(splits)]
    kept = [rest for cut, rest in splits if fnmatchcase(cut, pattern)]
    return kept[0 if len(operator) == 1 else -1] if kept else value
