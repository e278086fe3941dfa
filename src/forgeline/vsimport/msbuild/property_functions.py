"""Evaluate property functions, the .NET methods that project files call. None has side effects."""

import math
import operator
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

from forgeline.vsimport.msbuild import paths
from forgeline.vsimport.msbuild.escaping import unescape

MAX_VALUE_LENGTH = 2**20

FunctionResult: TypeAlias = str | int | float | bool | list[str]


class UnsupportedError(Exception):
    """The function is not implemented here, though MSBuild may have it."""


def as_text(result: FunctionResult) -> str:
    if isinstance(result, float) and result.is_integer():
        return str(int(result))
    return ";".join(result) if isinstance(result, list) else str(result)


def check_length(length: int) -> None:
    if length > MAX_VALUE_LENGTH:
        raise ValueError(f"a value grows beyond the limit of {MAX_VALUE_LENGTH} characters")


def call_member(receiver: FunctionResult, name: str, arguments: Sequence[str]) -> FunctionResult:
    if isinstance(receiver, list) and name.lower() == "length":
        return len(receiver)
    return _call(_STRING.get(name.lower()), name, [as_text(receiver), *arguments])


def call_static(
    owner: str, name: str, arguments: Sequence[str], *, project: Path, here: Path
) -> FunctionResult:
    """Call a static function. Relative paths start at `project`; upward searches start at `here`."""
    key = f"{owner.rpartition('.')[2]}::{name}".lower()
    function = _STATIC.get(key) or _file_system_functions(project, here).get(key)
    return _call(function, f"[{owner}]::{name}", arguments)


def _call(
    function: Callable[..., FunctionResult] | None, name: str, arguments: Sequence[str]
) -> FunctionResult:
    if function is None:
        raise UnsupportedError(name)
    try:
        return function(*arguments)
    except (TypeError, ValueError, ArithmeticError) as error:
        reason = "it takes other arguments" if isinstance(error, TypeError) else str(error)
        raise ValueError(f"{name} cannot be evaluated: {reason}") from error


def _substring(text: str, start: str, length: str | None = None) -> str:
    first = int(start)
    last = len(text) if length is None else first + int(length)
    if not 0 <= first <= last <= len(text):
        raise ValueError(f"the range lies outside '{text}'")
    return text[first:last]


def _replace(text: str, old: str, new: str) -> str:
    if not old:
        raise ValueError("the text to replace is empty")
    check_length(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


def _pad_method(pad: Callable[[str, int, str], str]) -> Callable[..., str]:
    def padded(text: str, width: str, fill: str = " ") -> str:
        check_length(int(width))
        return pad(text, int(width), fill)

    return padded


def _compare_method(compare: Callable[..., FunctionResult]) -> Callable[..., FunctionResult]:
    """Accept .NET's optional start index and StringComparison."""

    def compared(text: str, other: str, *options: str) -> FunctionResult:
        if any("ignorecase" in option.lower() for option in options):
            text, other = text.lower(), other.lower()
        return compare(text, other, *(int(option) for option in options if option.isdecimal()))

    return compared


def _trim_method(trim: Callable[[str, str | None], str]) -> Callable[..., str]:
    return lambda text, *characters: trim(text, "".join(characters) or None)


def _arithmetic(
    whole: Callable[[int, int], int], real: Callable[[float, float], float]
) -> Callable[[str, str], FunctionResult]:
    def calculate(left: str, right: str) -> FunctionResult:
        if all(re.fullmatch(r"-?\d{1,18}", number) for number in (left, right)):
            return whole(int(left), int(right))
        return real(float(left), float(right))

    return calculate


def _version_comparison(compare: Callable[[list[int], list[int]], bool]) -> Callable[[str, str], bool]:
    def numbers(text: str) -> list[int]:
        return [*map(int, re.split(r"[-+]", text.lstrip("vV"))[0].split(".")), 0, 0, 0][:4]

    return lambda left, right: compare(numbers(left), numbers(right))


def _combine(*parts: str) -> str:
    combined = ""
    for part in filter(None, parts):
        combined = part if re.match(r"[\\/<]|[A-Za-z]:", part) else _with_slash(combined) + part
    return combined


def _with_slash(path: str) -> str:
    return path if not path or path.endswith(("\\", "/")) else path + "\\"


def _file_system_functions(project: Path, here: Path) -> dict[str, Callable[..., FunctionResult]]:
    def full(*parts: str) -> str:
        text = _combine(*parts)
        path = paths.locate(text, project)
        return text if path is None else str(path) + ("/" if text == _with_slash(text) else "")

    def above(name: str, start: str = str(here)) -> Path | None:
        return paths.file_above(name, paths.locate(start, project) or here)

    return {
        "path::getfullpath": full,
        "msbuild::normalizepath": full,
        "msbuild::normalizedirectory": lambda *parts: _with_slash(full(*parts)),
        "msbuild::makerelative": lambda base, path: os.path.relpath(full(path), full(base)),
        "msbuild::getpathoffileabove": lambda *arguments: str(above(*arguments) or ""),
        "msbuild::getdirectorynameoffileabove": lambda start, name: (
            str(found.parent) if (found := above(name, start)) else ""
        ),
        "file::exists": lambda path: paths.is_file(paths.locate(path, project)),
        "directory::exists": lambda path: paths.exists(paths.locate(path, project)),
    }


_STRING: dict[str, Callable[..., FunctionResult]] = {
    "contains": _compare_method(operator.contains),
    "endswith": _compare_method(str.endswith),
    "equals": _compare_method(operator.eq),
    "indexof": _compare_method(str.find),
    "lastindexof": _compare_method(str.rfind),
    "length": len,
    "padleft": _pad_method(str.rjust),
    "padright": _pad_method(str.ljust),
    "replace": _replace,
    "split": lambda text, *marks: re.split(f"[{re.escape(''.join(marks) or ' ')}]", text),
    "startswith": _compare_method(str.startswith),
    "substring": _substring,
    "tolower": str.lower,
    "tolowerinvariant": str.lower,
    "tostring": str,
    "toupper": str.upper,
    "toupperinvariant": str.upper,
    "trim": _trim_method(str.strip),
    "trimend": _trim_method(str.rstrip),
    "trimstart": _trim_method(str.lstrip),
}

_STATIC: dict[str, Callable[..., FunctionResult]] = {
    "msbuild::add": _arithmetic(operator.add, operator.add),
    "msbuild::subtract": _arithmetic(operator.sub, operator.sub),
    "msbuild::multiply": _arithmetic(operator.mul, operator.mul),
    "msbuild::divide": _arithmetic(lambda left, right: int(left / right), operator.truediv),
    "msbuild::modulo": _arithmetic(lambda left, right: int(math.fmod(left, right)), math.fmod),
    "msbuild::ensuretrailingslash": _with_slash,
    "msbuild::escape": str,
    "msbuild::unescape": unescape,
    "msbuild::getregistryvalue": lambda key, name, default="": default,
    "msbuild::getregistryvaluefromview": lambda key, name, default="", *views: default,
    "msbuild::isosplatform": lambda name: name.lower() == "windows",
    "msbuild::valueordefault": lambda value, default: value or default,
    "msbuild::versionequals": _version_comparison(operator.eq),
    "msbuild::versionnotequals": _version_comparison(operator.ne),
    "msbuild::versiongreaterthan": _version_comparison(operator.gt),
    "msbuild::versiongreaterthanorequals": _version_comparison(operator.ge),
    "msbuild::versionlessthan": _version_comparison(operator.lt),
    "msbuild::versionlessthanorequals": _version_comparison(operator.le),
    "path::combine": _combine,
    "path::getdirectoryname": lambda path: path.removesuffix(paths.file_name(path))[:-1],
    "path::getextension": paths.extension,
    "path::getfilename": paths.file_name,
    "path::getfilenamewithoutextension": lambda path: paths.file_name(path).removesuffix(
        paths.extension(path)
    ),
    "path::ispathrooted": lambda path: _combine("relative", path) == path,
    "string::concat": lambda *parts: "".join(parts),
    "string::copy": str,
    "string::new": str,
    "string::isnullorempty": operator.not_,
    "string::isnullorwhitespace": lambda text: not text.strip(),
    "version::parse": str,
}
