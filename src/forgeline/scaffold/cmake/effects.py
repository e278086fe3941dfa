"""What commands do to variables."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from forgeline.errors import InputError
from forgeline.scaffold.cmake.calls import Call
from forgeline.scaffold.cmake.conditions import evaluate, every
from forgeline.scaffold.cmake.syntax import Argument
from forgeline.scaffold.cmake.variables import SOME_FILES, UNKNOWN, Scope, is_known
from forgeline.scaffold.libraries import by_cmake_package
from forgeline.util.files import read_text

# Commands that put a result into a variable that they name.
_COMPUTING = re.compile(r"(get|find|check|try|cmake|pkg)_.*|string|list|file|math|execute_process")


def apply(call: Call, scope: Scope, *, has_cuda: bool) -> None:
    """Change the variables as the call would, on a machine that has a CUDA toolkit or lacks one."""
    cache = scope.maps[-1]
    match call.name, *call.arguments:
        case "set", name, *values if "CACHE" in values:
            if name not in cache or "FORCE" in values or "INTERNAL" in values:
                cache[name] = _value(values[: values.index("CACHE")], call)
        case "set", name, *values, "PARENT_SCOPE":
            scope.parents[name] = _value(values, call)
        case "set", name, *values:
            scope[name] = _value(values, call)
        case "unset", name, *_:
            scope[name] = cache.get(name) if call.certain else UNKNOWN
        case "list", "APPEND", name, *values:
            scope[name] = _value([scope.get(name) or "", *values], call)
        case "option", name, *rest:
            cache.setdefault(name, rest[1] if len(rest) > 1 else "OFF")
        case "cmake_dependent_option", name, _, default, conditions, otherwise:
            _dependent_option(scope, name, default, conditions, otherwise)
        case "project", name, *_:
            _project(call, name, scope)
        case ("check_language", "CUDA") | ("enable_language", "CUDA"):
            scope["CMAKE_CUDA_COMPILER"] = "nvcc" if has_cuda else "NOTFOUND"
        case "find_package", name, *_:
            found = _found(name, required="REQUIRED" in call.arguments, has_cuda=has_cuda)
            scope.update({f"{name}_FOUND": found, f"{name.upper()}_FOUND": found})
        case "file", "READ" | "STRINGS", path, name:
            scope[name] = _contents(call.folder / path)
        case "file", "GLOB" | "GLOB_RECURSE", name, *_:
            scope[name] = SOME_FILES
        case "string", "STRIP", text, name:
            scope[name] = text.strip()
        case "string", "TOUPPER", text, name:
            scope[name] = text.upper()
        case "string", "TOLOWER", text, name:
            scope[name] = text.lower()
        case command, *words if _COMPUTING.fullmatch(command):
            scope.update({word: UNKNOWN for word in words if word.isidentifier() and word not in cache})


def _value(items: Sequence[str], call: Call) -> str:
    """Where the call may not be made, the items are kept, for the libraries among them, but marked."""
    return ";".join(item for item in (*items, "" if call.certain else UNKNOWN) if item)


def _dependent_option(scope: Scope, name: str, default: str, conditions: str, otherwise: str) -> None:
    scope.maps[-1].setdefault(name, default)
    words = ([Argument(word) for word in condition.split()] for condition in conditions.split(";"))
    if (offered := every(evaluate(condition, scope) for condition in words)) is not True:
        scope[name] = UNKNOWN if offered is None else otherwise


def _project(call: Call, name: str, scope: Scope) -> None:
    version = call.after("VERSION") or ""
    values = {"NAME": name, "SOURCE_DIR": str(call.folder), "BINARY_DIR": UNKNOWN, "VERSION": version}
    values |= zip(("VERSION_MAJOR", "VERSION_MINOR", "VERSION_PATCH"), version.split("."), strict=False)
    values["IS_TOP_LEVEL"] = "ON" if str(call.folder) == scope["CMAKE_SOURCE_DIR"] else "OFF"
    scope.update({f"{prefix}_{key}": value for prefix in ("PROJECT", name) for key, value in values.items()})
    scope.maps[-1].setdefault("CMAKE_PROJECT_NAME", name)


def _found(name: str, *, required: bool, has_cuda: bool) -> str:
    """The recipe will hold each known library, but only one BLAS at a time."""
    library = by_cmake_package(name)
    if library and library.axis == "cuda" and not has_cuda:
        return "FALSE"
    if required:
        return "TRUE"
    if library is None:
        return "FALSE"
    return UNKNOWN if library.name in ("mkl", "openblas") else "TRUE"


def _contents(path: Path) -> str:
    """Projects often keep their version in a file."""
    with suppress(InputError, OSError):
        if is_known(str(path)) and path.is_file() and path.stat().st_size < 100:
            return read_text(path).strip()
    return UNKNOWN
