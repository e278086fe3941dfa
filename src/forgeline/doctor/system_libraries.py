"""Find out whether this machine's loader finds a library outside the environment."""

import os
import re
import shutil
from functools import cache
from pathlib import Path

from forgeline.util import process


def is_on_this_system(library: str) -> bool:
    if "/" in library:
        return library.startswith("/") and os.access(library, os.R_OK)
    folders = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    return any(os.access(Path(folder, library), os.R_OK) for folder in folders) or library in _loader_cache()


@cache
def _loader_cache() -> frozenset[str]:
    program = shutil.which("ldconfig", path=os.pathsep.join(("/sbin", "/usr/sbin", os.defpath)))
    listing = process.run([program, "-p"]).stdout if program else ""
    return frozenset(re.findall(r"(?m)^\t(\S+) \(", listing))
