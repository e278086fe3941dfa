"""Run a shell or a command with the variables and in the folder of a stopped script."""

import os
import shlex
import shutil
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from forgeline.builders.script_launcher import write_program
from forgeline.develop.debug import StoppedBuild
from forgeline.errors import InputError, UnavailableError
from forgeline.util import process

RERUN = "rerun"

_OF_THE_TERMINAL = ("TERM", "COLORTERM", "TERMINFO", "EDITOR", "VISUAL", "PAGER", "DISPLAY", "SSH_AUTH_SOCK")
_OF_THE_SHELL = ("_", "SHLVL", "OLDPWD", "BASH_ENV")
# Most scripts begin with `mkdir build`, which would fail the second time. bash imports this as a function.
_LENIENT_MKDIR = 'BASH_FUNC_mkdir%%=() { command mkdir -p "$@"; }'
_ACTIVATE = '[ -z "$0" ] || . "$0" >&2; set +eux; command -p env -0'


def run_in(build: StoppedBuild, command: Sequence[str]) -> int:
    """Without a command, a shell. It has this process's terminal. Returns its exit status."""
    variables = script_variables(build) | {
        name: os.environ[name] for name in _OF_THE_TERMINAL if name in os.environ
    }
    variables["PATH"] += f"{os.pathsep}{_write_rerun(build).parent}"
    if not command:
        command = [shutil.which("bash") or "bash", "--noprofile", "--norc"]
        variables |= {"PS1": f"({build.variant.id}) \\W\\$ ", "HISTFILE": str(build.folder / "history")}
    previous = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the command
    try:
        status = subprocess.run(command, cwd=build.script.cwd, env=variables, check=False).returncode
    except OSError as error:
        fix = "Check the name. For pipes or $VARIABLES, give a shell the line: -- bash -c '...'"
        raise InputError(
            f"cannot run {command[0]!r} in {build.variant.id}: {error.strerror}", fix=fix
        ) from error
    finally:
        signal.signal(signal.SIGINT, previous)
    return status if status >= 0 else 128 - status


def script_variables(build: StoppedBuild) -> dict[str, str]:
    """All that the script sees. A secret that was masked in the kept folder is taken from our environment."""
    script = build.script
    given = {
        **{name: os.environ[name] for name in script.inherited if name in os.environ},
        **script.variables,
    }
    command = ["bash", "--noprofile", "--norc", "-c", _ACTIVATE, script.activation or ""]
    done = process.run(command, cwd=Path(script.cwd), env={"PATH": os.defpath} | given)
    if done.status or not done.stdout:
        message = f"the build's environments cannot be activated: {done.stderr.strip()[-500:]}"
        raise UnavailableError(message, file=script.activation, fix="Set them up again with --fresh.")
    pairs = (entry.partition("=") for entry in done.stdout.split("\0") if entry)
    return {
        name: os.environ.get(name, value) if "***" in value else value
        for name, _, value in pairs
        if name not in _OF_THE_SHELL
    }


def _write_rerun(build: StoppedBuild) -> Path:
    script = build.script
    lines = [f"cd {shlex.quote(script.cwd)} && exec {shlex.join(['env', _LENIENT_MKDIR, *script.command])}"]
    return write_program(build.folder / "debug-bin" / RERUN, lines)
