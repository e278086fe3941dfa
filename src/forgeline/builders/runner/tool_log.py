"""Record which of the machine's build tools the scripts of a build start."""

import json
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from forgeline.builders.build_tools import is_compiler, is_probe, requirement_for
from forgeline.builders.runner.exec_watch import Call

TOOL, PRIVILEGED, UNWATCHED = "tool", "privileged", "unwatched"

_LAUNCHERS = ("ccache", "sccache")
_CONDA_ACTIVATION = ["conda", "shell.bash", "hook"]


class ToolLog:
    """Each line is a kind and its details, as a JSON list. Arguments may hold secrets, and are left out."""

    def __init__(self, file: Path, work_folder: Path) -> None:
        self._file, self._work_folder = file, work_folder.resolve()
        self._written: set[tuple[str, ...]] = set()
        self._has_read = False
        file.touch()

    def add(self, *entry: str) -> None:
        if entry not in self._written:
            self._written.add(entry)
            with self._file.open("a", encoding="utf-8") as stream:
                stream.write(json.dumps(entry) + "\n")

    def observe(self, call: Call) -> None:
        try:
            path = call.path()
        except (OSError, OverflowError):
            if not self._has_read:
                self.add(UNWATCHED, "this machine lets no process read another's memory")
            return
        self._has_read = True
        with suppress(OSError, OverflowError, RuntimeError):  # most often a miss in a search of PATH
            self._inspect(call, path)

    def _inspect(self, call: Call, path: str) -> None:
        process = Path(f"/proc/{call.pid}")
        folder = (process / "cwd").readlink()
        program = folder / path
        if (status := program.stat()).st_mode & stat.S_ISUID and os.geteuid() not in (0, status.st_uid):
            self.add(PRIVILEGED, str(program))
        arguments = None
        if program.name in _LAUNCHERS:  # on a hit, it starts no compiler
            compiler, *arguments = call.arguments() or [""]
            found = compiler if "/" in compiler else shutil.which(compiler, path=_search_path(process))
            program = folder / found if found else program
        if self._is_own(program):
            if not (interpreter := _interpreter(program)) or self._is_own(folder / interpreter):
                return
            program, arguments = folder / interpreter, [path]
        name = next((one.name for one in (program, program.resolve()) if requirement_for(one.name)), None)
        if not (name and program.is_file() and os.access(program, os.X_OK)):
            return
        arguments = call.arguments() if arguments is None else arguments
        caller = (process / "exe").readlink()
        # The machine's compiler brings its own assembler and linker.
        if not self._is_own(caller) and (
            is_compiler(caller.name) or caller.name in ("collect2", "lto-wrapper")
        ):
            return
        below = str(folder).removeprefix(str(self._work_folder))
        if arguments[-3:] != _CONDA_ACTIVATION and not is_probe(
            name, arguments, folder=below, caller=caller.name
        ):
            self.add(
                TOOL, name, str(program.resolve() if program.is_relative_to(self._work_folder) else program)
            )

    def _is_own(self, program: Path) -> bool:
        return program.resolve().is_relative_to(self._work_folder)


def read(file: Path) -> list[list[str]]:
    return (
        [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()] if file.exists() else []
    )


def _interpreter(program: Path) -> str | None:
    if not program.is_file():
        return None
    with program.open("rb") as stream:
        line = stream.readline(256)
    return os.fsdecode(words[0]) if line.startswith(b"#!") and (words := line[2:].split()) else None


def _search_path(process: Path) -> str:
    variables = os.fsdecode((process / "environ").read_bytes()).split("\0")
    return next((one.removeprefix("PATH=") for one in variables if one.startswith("PATH=")), os.defpath)
