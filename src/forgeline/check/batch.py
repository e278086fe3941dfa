"""Follow a batch script as far as `set`, `if` and blocks go, to find the commands that a variant reaches."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from forgeline.check.shell import UNKNOWN
from forgeline.util.truth import Truth, all_true, negate

_SET = re.compile(r'set\s+(?:"(\w+)=(.*)"|(\w+)=(.*))', re.IGNORECASE)
_IF = re.compile(
    r'if\s+(/i\s+)?(not\s+)?(?:("[^"]*"|[^\s=]+)\s*(==|\sequ\s|\sneq\s)\s*("[^"]*"|[^\s(]+)|\S+\s+\S+'
    r"(?:\s+\d+)?)\s*(.*)",
    re.IGNORECASE,
)
_ELSE = re.compile(r"\)\s*else\s*(.*)", re.IGNORECASE)
_VARIABLE = re.compile(r"([%!])(\w+)(?::~(\d+),(\d+)|(:[^%!]*))?\1")
_ONLY_TEXT = re.compile(r"(rem|echo|findstr|sed)\b|:", re.IGNORECASE)
_MAX_TEXT = 8191  # as in cmd


@dataclass
class BatchTrace:
    variables: dict[str, str]
    """As it leaves them, by upper-case name."""
    commands: list[str] = field(default_factory=list)
    """Expanded. Those under a test that cannot be followed are left out."""


def trace(script: str, environment: Mapping[str, str]) -> BatchTrace:
    found = BatchTrace({name.upper(): value for name, value in environment.items()})
    blocks: list[tuple[Truth, Truth]] = []  # whether its own test holds, and whether its `else` would run
    for written in re.sub(r"\^\r?\n", " ", script).splitlines():
        line = _expand(written.strip().removeprefix("@"), found.variables)
        own: Truth = True
        if line.startswith(")") and blocks:
            _, own = blocks.pop()
            line = following[1] if (following := _ELSE.match(line)) else ""
        otherwise: Truth = False
        while test := _IF.match(line):
            holds, line = _holds(test), test[6]
            own, otherwise = all_true([own, holds]), all_true([own, negate(holds)])
        if line.endswith("("):
            blocks.append((own if line == "(" else all_true([own, None]), otherwise))
            continue
        for outer, _ in blocks:
            own = all_true([own, outer])
        if (
            re.match(r"goto\b", line, re.IGNORECASE)
            and own is not False
            and "errorlevel" not in written.lower()
        ):
            return BatchTrace({}, found.commands)
        if (assignment := _SET.fullmatch(line)) and own is not False:
            name, value = assignment.group(1, 2) if assignment[1] else assignment.group(3, 4)
            found.variables[name.upper()] = value if own else UNKNOWN
        elif own and line and not _ONLY_TEXT.match(line):
            found.commands.append(line)
    return found


def _expand(line: str, variables: Mapping[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        text = UNKNOWN if match[5] else variables.get(match[2].upper(), UNKNOWN)
        return text[int(match[3]) :][: int(match[4])] if match[3] and UNKNOWN not in text else text

    return _VARIABLE.sub(value, line)[:_MAX_TEXT]


def _holds(test: re.Match[str]) -> Truth:
    ignores_case, is_negated, left, operator, right = test.group(1, 2, 3, 4, 5)
    if not operator or UNKNOWN in left + right:
        return None
    is_equal = left.lower() == right.lower() if ignores_case else left == right
    return bool(is_equal ^ bool(is_negated) ^ ("neq" in operator.lower()))
