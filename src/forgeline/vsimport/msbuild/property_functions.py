"""Property functions: the part of .NET that project files call. None of them runs or changes anything."""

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

Result: TypeAlias = str | int | float | bool | list[str]


class UnsupportedError(Exception):
    """A function that MSBuild may well have, and we do not."""


def as_text(result: Result) -> str:
    if isinstance(result, float) and result.is_integer():
        return str(int(result))
    return ";".join(result) if isinstance(result, list) else str(result)


def check_length(length: int) -> None:
    if length > MAX_VALUE_LENGTH:
        raise ValueError(f"a value grows beyond the limit of {MAX_VALUE_LENGTH} characters")


def call_member(subject: Result, name: str, arguments: Sequence[str]) -> Result:
    if isinstance(subject, list) and name.lower() == "length":
        return len(subject)
    return _call(_STRING.get(name.lower()), name, [as_text(subject), *arguments])


def call_static(owner: str, name: str, arguments: Sequence[str], *, project: Path, here: Path) -> Result:
    """Relative paths start at the folder `project`; searches upward start at the folder `here`."""
    key = f"{owner.rpartition('.')[2]}::{name}".lower()
    function = _STATIC.get(key) or _on_disk(project, here).get(key)
    return _call(function, f"[{owner}]::{name}", arguments)


def _call(function: Callable[..., Result] | None, name: str, arguments: Sequence[str]) -> Result:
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


def _padding(pad: Callable[[str, int, str], str]) -> Callable[..., str]:
    def padded(text: str, width: str, fill: str = " ") -> str:
        check_length(int(width))
        return pad(text, int(width), fill)

    return padded


def _comparing(compare: Callable[..., Result]) -> Callable[..., Result]:
    """Accept .NET's optional start index and StringComparison."""

    def compared(text: str, other: str, *options: str) -> Result:
        if any("ignorecase" in option.lower() for option in options):
            text, other = text.lower(), other.lower()
        return compare(text, other, *(int(option) for option in options if option.isdecimal()))

    return compared


def _trimming(trim: Callable[[str, str | None], str]) -> Callable[..., str]:
    return lambda text, *characters: trim(text, "".join(characters) or None)


def _arithmetic(
    whole: Callable[[int, int], int], real: Callable[[float, float], float]
) -> Callable[[str, str], Result]:
    def calculate(left: str, right: str) -> Result:
        if all(re.fullmatch(r"-?\d{1,18}", number) for number in (left, right)):
            return whole(int(left), int(right))
        return real(float(left), float(right))

    return calculate


def _versions(compare: Callable[[list[int], list[int]], bool]) -> Callable[[str, str], bool]:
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


def _on_disk(project: Path, here: Path) -> dict[str, Callable[..., Result]]:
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


_STRING: dict[str, Callable[..., Result]] = {
    "contains": _comparing(operator.contains),
    "endswith": _comparing(str.endswith),
    "equals": _comparing(operator.eq),
    "indexof": _comparing(str.find),
    "lastindexof": _comparing(str.rfind),
    "length": len,
    "padleft": _padding(str.rjust),
    "padright": _padding(str.ljust),
    "replace": _replace,
    "split": lambda text, *marks: re.split(f"[{re.escape(''.join(marks) or ' ')}]", text),
    "startswith": _comparing(str.startswith),
    "substring": _substring,
    "tolower": str.lower,
    "tolowerinvariant": str.lower,
    "tostring": str,
    "toupper": str.upper,
    "toupperinvariant": str.upper,
    "trim": _trimming(str.strip),
    "trimend": _trimming(str.rstrip),
    "trimstart": _trimming(str.lstrip),
}

_STATIC: dict[str, Callable[..., Result]] = {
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
    "msbuild::versionequals": _versions(operator.eq),
    "msbuild::versionnotequals": _versions(operator.ne),
    "msbuild::versiongreaterthan": _versions(operator.gt),
    "msbuild::versiongreaterthanorequals": _versions(operator.ge),
    "msbuild::versionlessthan": _versions(operator.lt),
    "msbuild::versionlessthanorequals": _versions(operator.le),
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
