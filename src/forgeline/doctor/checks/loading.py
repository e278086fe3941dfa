"""Check that the environment's programs and libraries load."""

from collections.abc import Iterator

from forgeline.cuda import package_of_soname
from forgeline.doctor.context import DoctorContext
from forgeline.doctor.load_problems import LoadProblem
from forgeline.findings import Finding
from forgeline.rules.audit import BAD_RPATH, MISSING_LIBRARY, SYMBOL_VERSION, UNDEFINED_SYMBOL
from forgeline.util.text import join_words

_RULES = {
    "library": MISSING_LIBRARY,
    "borrowed": MISSING_LIBRARY,
    "unreachable": BAD_RPATH,
    "version": SYMBOL_VERSION,
    "symbol": UNDEFINED_SYMBOL,
}


def load_failures(context: DoctorContext) -> Iterator[Finding]:
    for problem in context.examination.load_problems:
        paths = dict.fromkeys(failure.binary.path for failure in problem.all_failures)
        files = join_words((path.rpartition("/")[2] for path in paths), limit=1)
        lines = (
            _headline(context, problem),
            f"Needed by {join_words(problem.failures)} ({files}).",
            _cause(context, problem),
        )
        yield _RULES[problem.kind].finding(
            "\n".join(filter(None, lines)),
            fix=context.advisor.load_fix(problem) or _general_fix(context, problem),
            severity=problem.severity,
        )


def _headline(context: DoctorContext, problem: LoadProblem) -> str:
    failures = problem.all_failures
    names = join_words((failure.name for failure in failures), limit=1)
    if problem.kind == "borrowed":
        return f"the system's {names} is used, and may not fit"
    if problem.kind in ("library", "unreachable"):
        return f"the loader does not find {names}"
    if problem.kind == "version" or "@" in failures[0].name:
        return f"{_labels(context, problem)} lacks {names}"
    return f"no library that is loaded defines {names}"


def _cause(context: DoctorContext, problem: LoadProblem) -> str:
    environment = context.environment
    if problem.kind == "unreachable":
        return "It is installed, but in no folder of the run path."
    if absent := [name for name in problem.suspects if name not in environment.records]:
        return f"Required, but not installed: {join_words(absent)}."
    if damaged := [name for name in problem.suspects if name in environment.lost_files]:
        return f"Files of {join_words(damaged)} are missing or were changed."
    if problem.kind == "library" and problem.suspects:
        return f"{_labels(context, problem)} has another version of it."
    return ""


def _labels(context: DoctorContext, problem: LoadProblem) -> str:
    return join_words(f"{name} {context.environment.records[name].version}" for name in problem.suspects)


def _general_fix(context: DoctorContext, problem: LoadProblem) -> str:
    users = join_words(problem.failures)
    if absent := [name for name in problem.suspects if name not in context.environment.records]:
        return f"Install {join_words(absent)}."
    if problem.suspects:
        return (
            f"Install versions of {join_words([*problem.suspects, *problem.failures])} that fit each other."
        )
    if problem.kind == "library":
        owners = (package_of_soname(failure.name) for failure in problem.all_failures)
        needed = join_words(filter(None, owners), limit=10) or "the package that has the library"
        lead = "Install" if problem.is_certain else f"If you use that part of {users}, install"
        return f"{lead} {needed}."
    return f"Install another build of {users}."
