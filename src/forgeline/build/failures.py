"""Explain a failed build or test: the relevant lines of its log, and what to do."""

import re
from collections.abc import Iterable
from itertools import takewhile

_LINES = 14

_DECORATION = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|^ (?:│ ?)+")
_MARGIN = re.compile(r"^Error: +(\u00d7 )?|^  │ ")
_PADDING = re.compile(r"(_placehold)+[_a-z]*")
# What compilers, linkers, CMake, shells and test runners say when they give up.
_ROOT_CAUSE = re.compile(
    r"\berror( \w+)?:|undefined reference|cannot find -l|(nvcc|ptxas|nvlink) (fatal|error)|ERROR: "
    r"|: (command )?not found$|sh: .*: (No such file or directory|Permission denied)$|No rule to make target"
    r"|error while loading shared|No space left on device|Segmentation fault|Illegal instruction|^\s*Killed$"
    r"|^\s*[\w.]+Error: "
)
_CAUSE = re.compile(rf"{_ROOT_CAUSE.pattern}|CMake Error|^E {{3}}|^FAIL\b|^Traceback")
# These tools pass on the failure of another, whose own words may be far before or after theirs.
_RELAYS_AN_ERROR = re.compile(
    r"CMake Error|error: (subprocess-exited|metadata-generation|command '|ld returned)|ERROR: Failed building"
)
# The builder's own error message begins here.
_BUILDER_ERROR = re.compile(r"^Error:|^\S+Z ERROR .*Script failed|^WARNING: *Tests failed for")
# What conda-build says between a failed test and its error message.
_CONDA_BUILD_TRAILER = "Leaving build/test directories:"
_SCRIPT_BEGINS = re.compile(r"Testing commands:|export SRC_DIR=")
_OUTAGE = re.compile(
    r"HTTP status server error|error sending request|HTTP (000|5\d\d)|\b5\d\d Server Error"
    r"|Request failed after \d+ retries|Could not resolve host|No space left on device"
    r"|\berrno: 28\b"  # all that conda says of a disk that fills during a download
)
_NEXT_JOB = re.compile(r"\s*\[\d+/\d+\] ")  # Ninja prints each job's output in one piece
_SOURCE_FAILED = re.compile(r"Could not download|Failed to download from URL")
_SCRIPT_FAILED = re.compile(r"Script failed|CalledProcessError|returned non-zero exit status|TESTS FAILED")


def clean_line(line: str) -> str:
    """Remove colours, the builder's frame and the padding of its prefix from a line."""
    return _PADDING.sub("", _DECORATION.sub("", line)).rstrip()


def log_excerpt(log: Iterable[str]) -> str:
    """A failed script's first error, or else its last lines. For other failures, the builder's error."""
    script, error = _split(log)
    if error:
        return _truncate(error)
    return script_excerpt(script)


def script_excerpt(lines: Iterable[str]) -> str:
    """The first error in a script's output, with its cause if that is elsewhere; or else the last lines."""
    script = [line for line in lines if line.strip()]
    first = next((number for number, line in enumerate(script) if _CAUSE.search(line)), None)
    if first is None:
        return _truncate(_own_output(script)[-_LINES:] or ["The script failed and printed nothing."])
    if script[first].startswith("Traceback"):  # its cause is its last line, the first that is not indented
        last = next((n for n in range(first + 1, len(script)) if not script[n].startswith(" ")), first)
        return _truncate(script[max(first, last + 1 - _LINES) :])
    if _RELAYS_AN_ERROR.search(script[first]):
        near = (*range(first, len(script)), *range(first - 1, max(first - _LINES, 0) - 1, -1))
        causes = [n for n in near if _ROOT_CAUSE.search(script[n]) and not _RELAYS_AN_ERROR.search(script[n])]
        before = [n for n in causes if n < first]
        if before:
            first = before[0]
        elif causes and causes[0] >= first + _LINES:
            return _truncate([*script[first : first + 3], "...", *script[causes[0] :]])
    end = next((n for n in range(first + 1, len(script)) if _NEXT_JOB.match(script[n])), None)
    return _truncate(script[first:end])


def is_outage(log: Iterable[str]) -> bool:
    """Whether the builder failed because of the network or the disk, so the recipe may be fine."""
    before, error = _split(log)
    if error and _SOURCE_FAILED.search(error[0]):  # conda-build gives the cause first
        error += before[-_LINES:]
    return bool(_OUTAGE.search(" ".join(error)))


def _split(log: Iterable[str]) -> tuple[list[str], list[str]]:
    """Split a log into script output and the builder's error, which is empty if a script failed."""
    lines = [line for line in log if re.search(r"\w", line) and not line.lstrip().startswith(("╭─", "╰──"))]
    end = next((number for number, line in enumerate(lines) if _BUILDER_ERROR.match(line)), len(lines))
    if any(map(_SCRIPT_FAILED.search, lines[end:])):
        return list(takewhile(lambda line: line != _CONDA_BUILD_TRAILER, lines[:end])), []
    return lines[:end], [_MARGIN.sub("", line) for line in lines[end:]]


def _own_output(script: list[str]) -> list[str]:
    starts = [number + 1 for number, line in enumerate(script) if _SCRIPT_BEGINS.match(line)]
    return script[max(starts, default=0) :]


def _truncate(lines: list[str]) -> str:
    return "\n".join(line if len(line) <= 240 else f"{line[:240]}..." for line in lines[:_LINES])


OUTAGE_ADVICE = "Check the network and the disk"
_ADVICE = {
    _SOURCE_FAILED.pattern: "Check the source's address and the network, or give a copy with --source",
    r"ModuleNotFoundError": (
        "Add the module's package to the recipe's `host` requirements, or to `run` if a test failed"
    ),
    r"Could NOT find|Could not find a package config|fatal error: \S+: No such file|cannot find -l": (
        "Add the package that provides it to the recipe's `host` requirements"
    ),
    r'(?ms)The CUDA compiler\n.*?^ *"/(usr|opt)/': (
        "It took this machine's own nvcc. Turn CUDA off for this variant, or add the compiler to the recipe"
    ),
    r"No CMAKE_\w+_COMPILER could be found|Failed to find nvcc|CMAKE_\w+_COMPILER not set": (
        "Add that language's compiler to the recipe's `build` requirements, or turn it off for this variant"
    ),
    r"cicc: (command )?not found": (
        "Use $BUILD_PREFIX/bin/nvcc, not the one in targets/. For FindCUDA, set CUDA_NVCC_EXECUTABLE"
    ),
    r": (command )?not found|unable to find a build program": (
        "Add the package that provides the program to the requirements of the build, or of the test"
    ),
    r"Unsupported gpu architecture": (
        "Choose among the architectures that `forgeline nvcc --cuda X.Y` lists"
    ),
    r"No license files were copied|License file given .* does not exist": (
        "Make the recipe's `about: license_file` name a file of the source or the recipe's folder"
    ),
    r"[Oo]verlinking": "Add the package that holds that library to the recipe's `host` requirements",
    r"(?i)(checksum|sha256) (validation failed|mismatch)": (
        "If the source is the one that you meant, put its checksum into the recipe"
    ),
    r"Killed signal terminated program": "It ran out of memory: set CPU_COUNT lower",
    r"The script stopped at: test -[defhLrsx] ": (
        "Have the build install that file, or correct its name in the recipe"
    ),
}


def advice_for(excerpt: str, default: str = "Correct the error above") -> str:
    """Advice for a common failure, as a sentence without its full stop."""
    return next((text for sign, text in _ADVICE.items() if re.search(sign, excerpt)), default)
