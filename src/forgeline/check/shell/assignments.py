"""Applies what a simple command does to variables. What is not modelled makes them unknown."""

import re
from collections.abc import Sequence

from forgeline.check.shell.expansion import ELEMENT, UNKNOWN, expand, fields
from forgeline.check.shell.variables import Variables, array, elements_of

DECLARATIONS = ("export", "declare", "typeset", "local", "readonly")
NAME = re.compile(r"[A-Za-z_]\w*")

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\[.*?\])?(\+?)=(.*)", re.DOTALL)
_SET_THEIR_ARGUMENTS = ("read", "readarray", "mapfile", "getopts", "let", "unset", "wait")
_SET_WHILE_EXPANDING = re.compile(r"\$\{([A-Za-z_]\w*):?=|\(\((.*(?:(?<![=!<>])=(?!=)|\+\+|--).*)\)\)")


def leading_assignments(texts: Sequence[str]) -> int:
    """The number of words that come before the command's name."""
    at = 0
    while at < len(texts) and _ASSIGNMENT.fullmatch(texts[at]):
        at = _end_of(texts, at)
    return min(at, len(texts))


def declared_names(texts: Sequence[str]) -> list[str]:
    """The variables that assignments, or the arguments of a declaration, name."""
    names, at = [], 0
    while at < len(texts):
        if found := NAME.match(texts[at].lstrip("\"'")):
            names.append(found[0])
        at = _end_of(texts, at)
    return names


def assign(texts: Sequence[str], variables: Variables, *, is_declaration: bool) -> list[str]:
    """Returns the names that were set. A declaration expands all its words before it sets any."""
    before, names, at = dict(variables) if is_declaration else variables, [], 0
    while at < len(texts):
        start, at = at, _end_of(texts, at)
        if not (found := _ASSIGNMENT.fullmatch(texts[start])):
            if "=" in texts[start]:  # quoted as a whole
                variables.update(dict.fromkeys(declared_names([texts[start]]), UNKNOWN))
            continue
        name, index, plus, word = found.groups()
        old = variables.get(name, UNKNOWN)
        if word == "(":
            items = [field for text in texts[start + 1 : at - 1] for field in fields(text, before)]
            variables[name] = array([*(elements_of(old) if plus else ()), *items])
        elif index or old.endswith(ELEMENT):
            variables[name] = array([UNKNOWN])
        else:
            variables[name] = (old if plus else "") + expand(word, before)
        names.append(name)
    return names


def forget_set_by_command(command: Sequence[str], variables: Variables) -> None:
    """For `read`, `printf -v` and their like."""
    names = []
    if command[0] in _SET_THEIR_ARGUMENTS:
        names = NAME.findall(" ".join(text for text in command[1:] if "$" not in text))
    elif list(command[:2]) == ["printf", "-v"]:
        names = NAME.findall(" ".join(command[2:3]))
    variables.update((name, UNKNOWN) for name in names if name in variables)


def forget_set_by_expansion(texts: Sequence[str], variables: Variables) -> None:
    """For `${name:=default}` and `$((i++))`."""
    for defaulted, arithmetic in _SET_WHILE_EXPANDING.findall(" ".join(texts)):
        is_empty = not variables.get(defaulted, "").strip(f" {UNKNOWN}")
        names = [*[defaulted] * is_empty, *NAME.findall(arithmetic)]
        variables.update((name, UNKNOWN) for name in names if name in variables)


def _end_of(texts: Sequence[str], start: int) -> int:
    """An array's elements are words of their own."""
    if not texts[start].endswith("=("):
        return start + 1
    return next((at + 1 for at in range(start, len(texts)) if texts[at] == ")"), len(texts) + 1)
