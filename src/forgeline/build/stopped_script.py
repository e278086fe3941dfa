"""The script at which a build stopped, kept in its work folder for `forgeline debug`."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from forgeline.builders.runner import last_script
from forgeline.conda.secret_values import Secret
from forgeline.util import files

_FILE = "stopped-script.json"


@dataclass(frozen=True, kw_only=True)
class StoppedScript:
    cwd: str
    command: Sequence[str]
    activation: str | None
    """The builder's file that sets the rest of its variables."""
    variables: Mapping[str, str]
    inherited: Sequence[str]
    """The names of the variables that it got from forgeline's environment, and of those with a secret."""
    origin: str
    """Which feedstock and source it is for. Checkouts of one project share a work folder."""
    is_test: bool


def keep(folder: Path, secrets: Sequence[Secret], *, origin: str, is_test: bool) -> None:
    """Save the script that the runner recorded, if any, without its secrets and inherited variables."""
    with suppress(FileNotFoundError, ValueError):
        text = (folder / last_script.RECORD).read_text(encoding="utf-8")
        (folder / last_script.RECORD).unlink()
        record = json.loads(text)
        inherited = [
            name
            for name, value in record["variables"].items()
            if os.environ.get(name) == value or any(secret.text in value for secret in secrets)
        ]
        record["variables"] = {
            name: value for name, value in record["variables"].items() if name not in inherited
        }
        script = StoppedScript(**record, inherited=inherited, origin=origin, is_test=is_test)
        files.write_text(folder / _FILE, json.dumps(vars(script)))


def read(folder: Path) -> StoppedScript | None:
    with suppress(OSError, ValueError, TypeError):
        script = StoppedScript(**json.loads((folder / _FILE).read_bytes()))
        return script if Path(script.cwd).is_dir() else None
    return None
