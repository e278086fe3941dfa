"""The symbols that come from the machine, where a binary names no version to say so."""

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from forgeline.binary.linkage import split_names
from forgeline.binary.reader import open_input, read_linkage
from forgeline.cuda import is_driver_library

_GLIBC_FILES = re.compile(r"ld-linux.*|ld64\.so.*|lib(c|m|mvec|dl|rt|pthread|util|resolv|anl)\.so\.\d+")
_DRIVER_SYMBOL = re.compile(r"cu[A-Z]|cudbg|cuvid|nvml|NvEnc|NvOF|optix|nvPTX|nvvm|cl[A-Z]")


def not_from_system(symbols: frozenset[str], system_libraries: Collection[str]) -> frozenset[str]:
    """Drop the symbols of glibc and, if it is loaded, of the NVIDIA driver.

    glibc's names are taken from this machine's. Without one, no symbol without a version is reported.
    """
    if not symbols:
        return symbols
    glibc, has_driver = _glibc_names(), any(map(is_driver_library, system_libraries))
    return frozenset(
        symbol
        for symbol in symbols
        if "@" in symbol
        or (glibc and symbol not in glibc and not (has_driver and _DRIVER_SYMBOL.match(symbol)))
    )


@cache
def _glibc_names() -> frozenset[str]:
    maps = Path("/proc/self/maps")
    libc = maps.exists() and re.search(
        r"(/.*)/libc(?:\.so\.6|-2\.\d+\.so)$", maps.read_text(errors="replace"), re.MULTILINE
    )
    names: set[str] = set()
    for path in Path(libc[1]).glob("l*.so*") if libc else ():
        if _GLIBC_FILES.fullmatch(path.name):
            with open_input(path) as stream:
                binary = read_linkage(path.name, stream)
            names.update(
                s.partition("@")[0] for s in split_names(binary.linkage.symbols.defined if binary else "")
            )
    return frozenset(names)
