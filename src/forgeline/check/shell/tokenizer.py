"""Splits a bash script into words and operators. Words keep their quotes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_BLANK = re.compile(r"(?:[ \t]|\\\n)+|#.*")
_OPERATOR = re.compile(r";;&?|;&|&&|\|\||\|&?|\((?!\()|[;)\n]|&(?!>)")
_HERE_DOCUMENT = re.compile(r"<<-?[ \t]*\\?(['\"]?)([\w-]+)\1")
_OPENER = re.compile(r"\$?\(|\$\{|[\"'`]")
_CLOSERS = {"$(": ")", "(": ")", "${": "}", '"': '"', "'": "'", "`": "`"}
_ARRAY = re.compile(r"[A-Za-z_]\w*\+?=\(")


class Token(NamedTuple):
    text: str
    line: int
    is_operator: bool = False


def tokenize(script: str) -> Iterator[Token]:
    """The tokens, without comments and here-documents. In `[[ ]]` and arrays, all are words."""
    at, line, closer, here_end = 0, 1, "", ""
    while at < len(script):
        if found := _BLANK.match(script, at):
            end = found.end()
        elif found := _HERE_DOCUMENT.match(script, at):
            end, here_end = found.end(), found[2]
        elif found := _OPERATOR.match(script, at):
            end = found.end()
            if found[0] == "\n" and here_end:
                last = re.compile(rf"^\s*{here_end}$", re.MULTILINE).search(script, end)
                end, here_end = last.end() if last else len(script), ""
            if not closer or found[0] != "\n":
                yield Token(found[0], line, is_operator=not closer)
        else:
            found = _ARRAY.match(script, at)
            end = found.end() if found else _word_end(script, at)
            yield Token(script[at:end], line)
            closer = ")" if found else "]]" if script[at:end] == "[[" else closer
        if script[at:end] == closer:
            closer = ""
        at, line = end, line + script.count("\n", at, end)


def _word_end(script: str, start: int) -> int:
    at, open_ = start, list[str]()
    while at < len(script):
        character, inside = script[at], open_[-1] if open_ else ""
        opener = _OPENER.match(script, at) if inside != "'" else None
        if character == "\\" and inside != "'":
            at += 2
        elif character == inside:
            at += 1
            open_.pop()
        elif opener and _opens(opener[0], inside, script[start:at]):
            at = opener.end()
            open_.append(_CLOSERS[opener[0]])
        elif not inside and at > start and character in " \t\n;&|()" and script[at - 1 : at + 1] != ">&":
            break
        else:
            at += 1
    return min(at, len(script))


def _opens(opener: str, inside: str, before: str) -> bool:
    if opener == "(":
        return inside == ")" or (not inside and before[-1:] in ("", "<", ">"))
    return not (opener == "'" and inside == '"')
