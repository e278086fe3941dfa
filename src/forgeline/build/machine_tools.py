"""Report the machine's own build tools: those that a build used, and those that an isolated one missed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from forgeline.build.isolation import sets_path
from forgeline.builders.build_tools import requirement_for
from forgeline.builders.runner import tool_log
from forgeline.feedstock import Variant
from forgeline.findings import Finding
from forgeline.rules.build import MACHINE_TOOL_USED
from forgeline.util.text import join_words

# How shells, env, make, bwrap and Python say that a program is missing.
_NOT_FOUND = re.compile(
    r"([\w.+-]+)['\u2019]?: (?:command not found|not found|bad interpreter|No such file or directory)"
    r"|No such file or directory: '(?:\S*/)?([\w.+-]+)'"
)
_LOOKED_FOR = {
    r"No CMAKE_C_COMPILER|CMAKE_C_COMPILER(:| not set)|no acceptable C compiler|Unknown compiler.*'cc'": "cc",
    r"No CMAKE_CXX_COMPILER|CMAKE_CXX_COMPILER(:| not set)|Unknown compiler.*'c\+\+'": "c++",
    r"No CMAKE_Fortran_COMPILER|CMAKE_Fortran_COMPILER(:| not set)": "gfortran",
    r"No CMAKE_CUDA_COMPILER|CMAKE_CUDA_COMPILER(:| not set)|Failed to find nvcc": "nvcc",
    r'build program corresponding to "Unix\s+Makefiles"': "make",
    r'build program corresponding to "Ninja|Could not detect Ninja': "ninja",
    r"Could NOT find PkgConfig": "pkg-config",
    r"Could NOT find Python\w* \(missing:[^)]*(EXECUTABLE|Interpreter)": "python",
    r"Could NOT find Perl\b": "perl",
    r"Could NOT find BISON": "bison",
    r"Could NOT find FLEX": "flex",
}
_NO_NETWORK = re.compile(
    r"Network is unreachable|[Cc]ould(n't| not) resolve|name resolution|Name or service not known"
    r"|Connection refused"
)


def findings(log: Path, variant: Variant, privileged: Sequence[str]) -> Iterator[Finding]:
    """One warning for each requirement that is lacking, and a note if the scripts were not watched."""
    if privileged:
        yield _unwatched(f"it runs {join_words(privileged)}, which does not work while it is watched")
    if sets_path(variant):
        yield _unwatched("the recipe sets PATH under `env`")
    used: dict[str, set[str]] = {}
    for kind, *details in tool_log.read(log):
        if kind == tool_log.TOOL:
            used.setdefault(_as_written(details[0], variant), set()).add(details[1])
        elif kind == tool_log.UNWATCHED:
            yield _unwatched(details[0])
    for requirement, programs in used.items():
        yield MACHINE_TOOL_USED.finding(
            f"the build used this machine's own {join_words(sorted(programs))}, as it lacks {requirement}",
            fix=f"Add {requirement} to the recipe's `build` requirements.",
        )


def _unwatched(reason: str) -> Finding:
    return MACHINE_TOOL_USED.finding(
        f"whether the build used this machine's own tools was not checked: {reason}",
        fix="Build with --isolate to rule them out.",
        severity="note",
    )


def privileged_programs(log: Path) -> list[str]:
    """Programs such as sudo, which do not work while they are watched."""
    return [details[0] for kind, *details in tool_log.read(log) if kind == tool_log.PRIVILEGED]


def isolation_advice(excerpt: str, variant: Variant, *, is_test: bool) -> str | None:
    """What to do about a failure that the sandbox may have caused, as a sentence without its full stop."""
    if missing := _missing_tools(excerpt):
        requirements = join_words(list(dict.fromkeys(_as_written(name, variant) for name in missing)))
        section = "the test's requirements" if is_test else "the recipe's `build` requirements"
        return f"--isolate hides this machine's {join_words(missing)}. Add {requirements} to {section}"
    if _NO_NETWORK.search(excerpt):
        return "With --isolate, scripts have no network. List what they download under `source`"
    if re.search(
        r"(?<!error): \S*/\S+: No such file|(stat|access|open) .*: No such file|Read-only file system",
        excerpt,
    ):
        return (
            "With --isolate, scripts see only the recipe's inputs, and can write only to the work folder. "
            "If that file is outside them, list it under `source`"
        )
    return None


def _missing_tools(excerpt: str) -> list[str]:
    named: Iterable[str] = (found[1] or found[2] for found in _NOT_FOUND.finditer(excerpt))
    looked_for = [name for sign, name in _LOOKED_FOR.items() if re.search(sign, excerpt)]
    # With no build program, CMake goes on to say that it has no compilers.
    build_programs = [name for name in looked_for if name in ("make", "ninja")]
    return list(dict.fromkeys([*filter(requirement_for, named), *(build_programs or looked_for)]))


def _as_written(program: str, variant: Variant) -> str:
    requirement = requirement_for(program) or program
    if requirement.startswith("compiler("):
        return f"`{variant.recipe.builder.quirks.jinja_prefix}{{{{ {requirement} }}}}`"
    return f"`{requirement}`"
