"""Write the shell program that a builder calls in order to run a script through `runner`."""

import json
import os
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

from forgeline.builders.protocol import BuildContext
from forgeline.builders.runner.main import LOADER_VARIABLES, SAVED, Settings
from forgeline.util import files

_START = (
    "import sys; sys.path.append(sys.argv[1]); from forgeline.builders.runner.main import main; "
    "sys.exit(main(*sys.argv[2:]))"
)


def write(
    context: BuildContext,
    *,
    waits_for_output: bool,
    not_on_path: Iterable[Path] = (),
    readable: Iterable[Path] = (),
) -> Path:
    """The program's arguments are the command. `readable` is what the builder's part of a script needs."""
    sandbox = context.sandbox and context.sandbox.also(readable=readable, writable=[context.folder])
    settings = Settings(
        folder=str(context.folder),
        variables=dict(context.script_variables),
        not_on_path=list(map(str, not_on_path)),
        sandbox=sandbox.command() if sandbox else [],
        tool_log=str(context.tool_log) if context.tool_log else None,
        waits_for_output=waits_for_output,
        stop_before=context.stop_before,
    )
    settings_file = context.folder / "launcher" / "settings.json"
    settings_file.parent.mkdir(exist_ok=True)
    files.write_text(settings_file, json.dumps(settings))
    lines = []
    for name in LOADER_VARIABLES:
        lines.append(f'[ -z "${{{name}+set}}" ] || export {SAVED}{name}="${name}"')
        lines.append(f"export {name}={shlex.quote(os.environ.get(name, ''))}")
    python = [sys.executable, "-I", "-S", "-c", _START, str(Path(__file__).parents[2]), str(settings_file)]
    return write_program(settings_file.with_name("run"), [*lines, f'exec {shlex.join(python)} "$@"'])


def write_program(path: Path, lines: Iterable[str]) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(os.fsencode("\n".join(["#!/bin/sh", *lines, ""])))
    path.chmod(0o755)
    return path
