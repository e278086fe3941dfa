"""Write and delete a set of files, all of them or none, even if this process is killed meanwhile.

The changes are made by a process of its own session, which a kill of ours or of our group does not reach.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path


def apply(changes: Mapping[Path, Path | None]) -> None:
    """Give each file the contents and mode of another, or with None delete it. Raises `OSError`."""
    plan = json.dumps({str(path): source and str(source) for path, source in changes.items()})
    command, pipe = [sys.executable, "-I", __file__], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stderr=pipe, text=True, start_new_session=True) as child:
        try:
            cause = child.communicate(plan)[1]
        finally:
            child.wait()  # after Ctrl-C too, since the caller then deletes the sources
    if child.returncode:
        raise OSError(cause.strip().rpartition("\n")[2])


def _apply_here(changes: Mapping[Path, str | None]) -> None:
    """All that can fail for lack of space or permission comes before the first change."""
    staged = {
        path: path.with_name(f".{path.name}.{os.getpid()}.partial") for path in changes if changes[path]
    }
    try:
        for path, partial in staged.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(str(changes[path]), partial)
        for path in changes:
            if path in staged:
                staged[path].replace(path)
            else:
                path.unlink()
    finally:
        for partial in staged.values():
            with suppress(OSError):
                partial.unlink()
        for path in changes:
            with suppress(OSError):
                os.removedirs(path.parent)  # only those that are empty


if __name__ == "__main__":
    _apply_here({Path(path): source for path, source in json.load(sys.stdin).items()})
