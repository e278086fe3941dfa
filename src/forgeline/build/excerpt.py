"""The few lines of a builder's log that say why it failed."""

import re
from collections.abc import Iterable

_LINES = 14

_DECORATION = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|^ (?:│ ?)+")
_MARGIN = re.compile(r"^Error: +(\u00d7 )?|^  │ ")
_PADDING = re.compile(r"(_placehold)+[_a-z]*")
# What compilers, linkers, CMake, shells and test runners say when they give up.
_CAUSE = re.compile(
    r"\berror( \w+)?:|CMake Error|undefined reference|cannot find -l|nvcc fatal|command not found"
    r"|No space left on device|^E {3}|^FAIL\b|^Traceback|Segmentation fault"
)
# The builder's own last words begin here.
_VERDICT = re.compile(r"^Error:|^\S+Z ERROR .*Script failed|^WARNING: *Tests failed for")
_SCRIPT_FAILED = re.compile(r"Script failed|CalledProcessError|returned non-zero exit status|TESTS FAILED")


def plain(line: str) -> str:
    """A line without colours, the builder's frame and the padding of its prefix."""
    return _PADDING.sub("", _DECORATION.sub("", line)).rstrip()


def excerpt(log: Iterable[str]) -> str:
    """A failed script's first error, or else its last lines. For other failures, the builder's own words."""
    lines = [line for line in log if re.search(r"\w", line) and not line.lstrip().startswith(("╭─", "╰──"))]
    verdicts = [number for number, line in enumerate(lines) if _VERDICT.match(line)]
    if verdicts and not any(map(_SCRIPT_FAILED.search, lines[verdicts[0] :])):
        return _shown([_MARGIN.sub("", line) for line in lines[verdicts[0] :]])
    script = lines[: verdicts[0]] if verdicts else lines
    first = next((number for number, line in enumerate(script) if _CAUSE.search(line)), None)
    return _shown(script[-_LINES:] if first is None else script[first:])


def _shown(lines: list[str]) -> str:
    return "\n".join(line if len(line) <= 240 else f"{line[:240]}..." for line in lines[:_LINES])
