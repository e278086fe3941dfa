"""Record how a script was started, so that `forgeline debug` can open a shell in its place."""

import json
import os
import re
from pathlib import Path

RECORD = "last-script.json"
ANY_SCRIPT = "*"

ACTIVATION_FILES = ("conda_test_env_vars.sh", "build_env_setup.sh", "build_env.sh", "build_env.nu")
"""Beside a script, the builders write one of these, which sets its variables."""


def is_script_of(package: str, command: tuple[str, ...], variables: dict[str, str]) -> bool:
    """conda-build gives an output's script its name as a variable. Other scripts get it by activation."""
    file = _activation_file(command)
    written = re.findall(
        r"""(?m)^export PKG_NAME=["']?([\w.+-]+)""", file.read_text(errors="replace") if file else ""
    )
    return package in (ANY_SCRIPT, written[-1] if written else variables.get("PKG_NAME"))


def write(folder: Path, command: tuple[str, ...], variables: dict[str, str]) -> None:
    """The file may hold secrets, until `forgeline.build.stopped_script` reads and deletes it."""
    activation = _activation_file(command)
    record = {
        "cwd": str(Path.cwd()),
        "command": command,
        "variables": variables,
        "activation": activation and str(activation),
    }
    with os.fdopen(os.open(folder / RECORD, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as stream:
        json.dump(record, stream)


def _activation_file(command: tuple[str, ...]) -> Path | None:
    paths = (Path(name).absolute() for name in (f"{command[-1]}.activation", *ACTIVATION_FILES[:-1]))
    return next((path for path in paths if path.is_file()), None)
