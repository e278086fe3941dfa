"""Reads and writes .forgeline-init.json: what init was asked for, and the files as it generated them."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath
from typing import Any, get_args

from forgeline.errors import InputError
from forgeline.scaffold.options import InitOptions
from forgeline.scaffold.project import RecipeFormat
from forgeline.util import files

FILE_NAME = ".forgeline-init.json"
VERSION = 1


@dataclass(frozen=True, kw_only=True)
class InitRecord:
    options: InitOptions
    files: Mapping[str, str]

    def to_text(self) -> str:
        """One line of a file per line, so that a review shows what changed."""
        lines = {name: text.split("\n")[:-1] for name, text in self.files.items()}
        data = {"version": VERSION, "options": asdict(self.options), "files": lines}
        return json.dumps(data, indent=1) + "\n"


def read_record(root: Path) -> InitRecord | None:
    path = root / FILE_NAME
    if not path.exists():
        return None

    def error(
        message: str, line: int | None = None, fix: str = "Restore it from git, or delete it."
    ) -> InputError:
        return InputError(message, fix=fix, file=files.display_path(path), line=line)

    try:
        data = json.loads(files.read_text(path))
        if data["version"] != VERSION:
            raise error(
                f"has version {data['version']}, and this forgeline reads {VERSION}", fix="Update forgeline."
            )
        texts = {
            _inside(name): "".join(line + "\n" for line in lines) for name, lines in data["files"].items()
        }
        return InitRecord(options=_parse_options(data["options"]), files=texts)
    except json.JSONDecodeError as cause:
        raise error(f"is not valid JSON: {cause.msg}", cause.lineno) from cause
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError) as cause:
        raise error(f"is not as init wrote it: {cause}") from cause


def _parse_options(data: Mapping[str, Any]) -> InitOptions:
    values: dict[str, Any] = {key: tuple(one) if isinstance(one, list) else one for key, one in data.items()}
    for key, value in values.items():
        items = value.values() if isinstance(value, dict) else value if isinstance(value, tuple) else ()
        if type(value) is not type(getattr(InitOptions(), key)) or not all(
            isinstance(item, str) for item in items
        ):
            raise TypeError(f"{key} has the wrong type")
    if values["recipe_format"] not in get_args(RecipeFormat):
        raise ValueError("recipe_format is unknown")
    return InitOptions(**values)


def _inside(name: str) -> str:
    if name.startswith("/") or ".." in PurePosixPath(name).parts:
        raise ValueError(f"{name} is outside the feedstock")
    return name
