"""Applies the variable assignments that CMake commands make, such as set(), option() and find_package()."""

import re
from collections.abc import Sequence
from pathlib import Path

from forgeline.scaffold.cmake.calls import Call
from forgeline.scaffold.cmake.conditions import evaluate
from forgeline.scaffold.cmake.syntax import Argument
from forgeline.scaffold.cmake.variables import UNKNOWN, VariableScope
from forgeline.scaffold.libraries import by_cmake_package
from forgeline.scaffold.project import DEFAULT_BLAS
from forgeline.util.truth import all_true

# Commands that put a result into a variable that they name.
_SETS_OUTPUT_VARIABLE = re.compile(r"(get|find|check|try|cmake|pkg)_.*|string|list|file|math|execute_process")


def apply(call: Call, scope: VariableScope, folder: Path, *, has_cuda: bool) -> None:
    """Update the variables as the call would, on a machine with or without a CUDA toolkit."""
    cache = scope.maps[-1]
    match call.name, *call.arguments:
        case "set", name, *values if "CACHE" in values:
            if name not in cache or "FORCE" in values or "INTERNAL" in values:
                cache[name] = _join_list(values[: values.index("CACHE")], call)
        case "set", name, *values, "PARENT_SCOPE":
            scope.parents[name] = _join_list(values, call)
        case "set", name, *values:
            scope[name] = _join_list(values, call)
        case "unset", name, *_:
            scope[name] = cache.get(name) if call.certain else UNKNOWN
        case "list", "APPEND", name, *values:
            scope[name] = _join_list([scope.get(name) or "", *values], call)
        case "option", name, *rest:
            cache.setdefault(name, rest[1] if len(rest) > 1 else "OFF")
        case "cmake_dependent_option", name, _, default, conditions, otherwise:
            _apply_dependent_option(scope, name, default, conditions, otherwise)
        case "project", name, *_:
            _apply_project(call, name, folder, scope)
        case ("check_language", "CUDA") | ("enable_language", "CUDA"):
            scope["CMAKE_CUDA_COMPILER"] = "nvcc" if has_cuda else "NOTFOUND"
        case "find_package", name, *_:
            found = _found_value(name, required="REQUIRED" in call.arguments, has_cuda=has_cuda)
            scope.update({f"{name}_FOUND": found, f"{name.upper()}_FOUND": found})
        case command, *words if _SETS_OUTPUT_VARIABLE.fullmatch(command):
            scope.update({word: UNKNOWN for word in words if word.isidentifier() and word not in cache})


def _join_list(items: Sequence[str], call: Call) -> str:
    """Join items into a CMake list.

    If the call may not run, add UNKNOWN. The items are kept, because they may name libraries.
    """
    return ";".join(item for item in (*items, "" if call.certain else UNKNOWN) if item)


def _apply_dependent_option(
    scope: VariableScope, name: str, default: str, conditions: str, otherwise: str
) -> None:
    scope.maps[-1].setdefault(name, default)
    words = ([Argument(word) for word in condition.split()] for condition in conditions.split(";"))
    if (offered := all_true(evaluate(condition, scope) for condition in words)) is not True:
        scope[name] = UNKNOWN if offered is None else otherwise


def _apply_project(call: Call, name: str, folder: Path, scope: VariableScope) -> None:
    version = call.after("VERSION")
    values = {"NAME": name, "SOURCE_DIR": str(folder), "BINARY_DIR": UNKNOWN, "VERSION": version}
    values |= zip(("VERSION_MAJOR", "VERSION_MINOR", "VERSION_PATCH"), version.split("."), strict=False)
    values["IS_TOP_LEVEL"] = "ON" if str(folder) == scope["CMAKE_SOURCE_DIR"] else "OFF"
    scope.update({f"{prefix}_{key}": value for prefix in ("PROJECT", name) for key, value in values.items()})
    scope.maps[-1].setdefault("CMAKE_PROJECT_NAME", name)


def _found_value(name: str, *, required: bool, has_cuda: bool) -> str:
    """Return NAME_FOUND. The recipe will provide every known library, but only one BLAS at a time."""
    library = by_cmake_package(name)
    if library and library.axis == "cuda" and not has_cuda:
        return "FALSE"
    if required:
        return "TRUE"
    if library is None:
        return "FALSE"
    return UNKNOWN if library.name in DEFAULT_BLAS else "TRUE"
