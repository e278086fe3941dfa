"""Ask the NVIDIA driver about itself. `probe.py` runs this file as a script, since a driver can crash.

Each answer is one line of JSON, printed at once, so that a crash loses only the later ones.
"""

import ctypes
import json
import os
import re
import signal
import sys
from contextlib import suppress
from pathlib import Path

_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76


def main(seconds: int) -> None:
    signal.alarm(seconds)
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        _answer(unloadable=str(error))
        return
    _answer(library=_library_path())
    level, count = ctypes.c_int(), ctypes.c_int()
    if not driver.cuDriverGetVersion(ctypes.byref(level)):
        _answer(level=level.value)
    status = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    _answer(devices=[_device(driver, index) for index in range(count.value)], status=status)


def _device(driver: ctypes.CDLL, index: int) -> tuple[str, int, int]:
    device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    name = ctypes.create_string_buffer(256)
    status = (
        driver.cuDeviceGet(ctypes.byref(device), index)
        or driver.cuDeviceGetName(name, len(name), device)
        or driver.cuDeviceGetAttribute(ctypes.byref(major), _CAPABILITY_MAJOR, device)
        or driver.cuDeviceGetAttribute(ctypes.byref(minor), _CAPABILITY_MINOR, device)
    )
    if status:
        _answer(status=status)
        sys.exit()
    return name.value.decode(errors="replace"), major.value, minor.value


def _library_path() -> str:
    with suppress(OSError):
        if found := re.search(r"/.*/libcuda\.so.*", Path("/proc/self/maps").read_text(errors="replace")):
            return found[0]
    return "libcuda.so.1"


def _answer(**fields: object) -> None:
    os.write(1, f"\n{json.dumps(fields)}\n".encode())


if __name__ == "__main__":
    main(int(sys.argv[1]))
