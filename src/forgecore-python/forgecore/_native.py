"""Calls into libforgecore and its add-ons. ctypes releases the GIL during each call."""

import ctypes
import operator
import os
import sys
import weakref
from collections.abc import Callable, Sequence
from ctypes import c_char_p, c_int, c_void_p
from functools import cache, cached_property
from pathlib import Path
from typing import Any, SupportsIndex

from forgecore._errors import BY_STATUS, ArgumentError, Error, UnavailableError

SONAME = "libforgecore.so.1"

StrPath = str | os.PathLike[str]


@cache
def library() -> ctypes.CDLL:
    """Loads libforgecore from Python's prefix, or else from the loader's search path."""
    beside = Path(sys.base_prefix, "lib", SONAME)
    try:
        return ctypes.CDLL(str(beside) if beside.exists() else SONAME)
    except OSError as error:
        raise UnavailableError(f"{error}; install the package forgecore") from error


class Function:
    """A C function, looked up at its first call so that a missing add-on fails only when it is used."""

    def __init__(self, name: str, *arguments: Any, returns: Any, addon: str | None = None) -> None:
        self._name = name
        self._addon = addon
        self._prototype = ctypes.CFUNCTYPE(returns, *arguments)

    @cached_property
    def _pointer(self) -> Callable[..., Any]:
        if self._addon is None:
            return self._prototype((self._name, library()))
        address = c_void_p()
        _addon_symbol(self._addon.encode(), self._name.encode(), ctypes.byref(address))
        return self._prototype(address.value or 0)

    def __call__(self, *arguments: object) -> Any:
        return self._pointer(*arguments)


class Checked(Function):
    """A C function that returns a status, which becomes an exception."""

    def __init__(self, name: str, *arguments: Any, addon: str | None = None) -> None:
        super().__init__(name, *arguments, returns=c_int, addon=addon)

    def __call__(self, *arguments: object) -> None:
        if status := super().__call__(*arguments):
            raise BY_STATUS.get(status, Error)(text(_last_error()))


_last_error = Function("fc_last_error", returns=c_char_p)
_addon_symbol = Checked("fc_addon_symbol", c_char_p, c_char_p, c_void_p)


class Handle:
    """Owns the handle from `create(*arguments, &handle)`, and keeps the arrays it points to alive."""

    def __init__(self, create: Checked, destroy: Function, *arguments: object, keep: object = None) -> None:
        self._as_parameter_ = c_void_p()
        self._keep = keep
        create(*arguments, ctypes.byref(self._as_parameter_))
        # Not at exit: another thread or exit handler may still be using it.
        weakref.finalize(self, destroy, self._as_parameter_).atexit = False


def text(raw: bytes) -> str:
    return raw.decode(errors="replace")


def file_name(path: StrPath) -> bytes:
    name = os.fsencode(path)
    if b"\0" in name:
        raise ArgumentError(f"the path {name!r} holds a null byte")
    return name


def integer(value: SupportsIndex, name: str, ctype: Any = ctypes.c_int64) -> int:
    """Rejects an integer that would silently overflow in ctypes."""
    number = operator.index(value)
    if ctype(number).value != number:
        raise ArgumentError(f"{name} is out of range: {number}")
    return number


def enum(value: str, name: str, choices: Sequence[str]) -> int:
    """The C enum value for a name; `choices` is in the enum's order."""
    if value not in choices:
        raise ArgumentError(f"{name} is one of {', '.join(choices)}, not {value!r}")
    return choices.index(value)
