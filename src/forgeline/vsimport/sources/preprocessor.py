"""Parse a source file's preprocessor directives, and work out whether a Linux compiler reaches each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from forgeline.util.truth import Truth, all_true, any_true, negate

_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)((?:\\\n|[^\n])*)", re.MULTILINE)
_NOT_ON_LINUX = re.compile(
    r"0|_*(WIN(32|64|NT|DOWS)|MSC_VER|MSC_FULL_VER|MSVC|CYGWIN|MINGW(32|64)?|BORLANDC|WATCOMC|APPLE|MSDOS|OS2)_*"
)
_ON_LINUX = re.compile(r"1|__(linux|unix|GNUC|ELF)(__)?")
_MARKS = {True: " 1 ", False: " 0 ", None: " ? "}


@dataclass(frozen=True, kw_only=True)
class Directive:
    name: str
    text: str
    line: int
    reached: Truth
    """None if it depends on macros whose values are unknown."""
    condition: str
    """The condition of the innermost enclosing #if, #ifdef or #elif. Empty in an #else or #ifndef."""


@dataclass
class _Branch:
    taken: Truth
    earlier: Truth
    """Whether an earlier branch of the same #if was taken."""
    condition: str


def strip_comments(text: str) -> str:
    return _COMMENT_OR_STRING.sub(
        lambda m: m.group() if m.group()[0] == '"' else "\n" * m.group().count("\n"), text
    )


def parse_directives(source: str) -> Iterator[Directive]:
    text = strip_comments(source)
    found = [
        (match[1], match[2].replace("\\\n", " ").strip(), match.start())
        for match in _DIRECTIVE.finditer(text)
    ]
    branches: list[_Branch] = []
    line, position = 1, 0
    for index, (name, rest, start) in enumerate(found):
        line, position = line + text.count("\n", position, start), start
        following = found[index + 1][:2] if index + 1 < len(found) else None
        if name == "ifndef" and following == ("define", rest):
            branches.append(_Branch(True, False, ""))  # an include guard
        elif name in ("if", "ifdef", "ifndef"):
            negated = name == "ifndef"
            branches.append(_Branch(_evaluate("!" * negated + rest), False, "" if negated else rest))
        elif name in ("elif", "else") and branches:
            earlier = any_true([branches[-1].earlier, branches[-1].taken])
            branches[-1] = _Branch(all_true([negate(earlier), _evaluate(rest or "1")]), earlier, rest)
        elif name == "endif":
            del branches[-1:]
        else:
            reached = all_true(branch.taken for branch in branches)
            condition = branches[-1].condition if branches else ""
            yield Directive(name=name, text=rest, line=line, reached=reached, condition=condition)


def _evaluate(condition: str) -> Truth:
    """Evaluate an #if condition for Linux. None means unknown."""
    text = re.sub(r"\bdefined\b", "", condition[:2000])
    while inner := re.search(r"\(([^()]*)\)", text):
        text = text[: inner.start()] + _MARKS[_evaluate_flat(inner[1])] + text[inner.end() :]
    return _evaluate_flat(text)


def _evaluate_flat(text: str) -> Truth:
    return any_true(all_true(map(_evaluate_atom, part.split("&&"))) for part in text.split("||"))


def _evaluate_atom(text: str) -> Truth:
    name = text.strip(" \t!")
    is_absent = _NOT_ON_LINUX.fullmatch(name.partition(">")[0].strip())
    truth = False if is_absent else True if _ON_LINUX.fullmatch(name) else None
    return negate(truth) if text.count("!") % 2 else truth
