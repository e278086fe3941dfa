"""Write a CMake command line as a preset, for editors."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from forgeline.errors import InputError
from forgeline.util import files

USER_PRESETS = "CMakeUserPresets.json"


def write_preset(
    source: Path, name: str, build: Path, options: Sequence[str], variables: Mapping[str, str]
) -> Path:
    """Other presets in the file are kept. Each of the `options` is one word, as in `-GNinja`."""
    path = source / USER_PRESETS
    document = _read(path)
    preset: dict[str, Any] = {"name": name, "binaryDir": _escaped(str(build)), "cacheVariables": {}}
    for option in options:
        if found := re.fullmatch(r"-D([^:=]+)(?::(\w+))?=(.*)", option, re.DOTALL):
            value = _escaped(found[3])
            preset["cacheVariables"][found[1]] = {"type": found[2], "value": value} if found[2] else value
        elif option.startswith("-G"):
            preset["generator"] = option[2:]
    preset["environment"] = {key: _escaped(value) for key, value in sorted(variables.items())}
    for kind, entry in {
        "configurePresets": preset,
        "buildPresets": {"name": name, "configurePreset": name},
        "testPresets": {"name": name, "configurePreset": name},
    }.items():
        document[kind] = [*(other for other in document.get(kind, []) if other["name"] != name), entry]
    files.write_text(path, json.dumps(document, indent=2) + "\n")
    return path


def _read(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {"version": 3}
    fix = "Correct the file, or move it away."
    try:
        document = json.loads(files.read_text(path))
        lists = {
            key: [{"name": p["name"], **p} for p in document[key]] for key in document if "Presets" in key
        }
        return {**document, **lists, "version": max(document["version"], 3)}
    except json.JSONDecodeError as error:
        raise InputError(
            f"is not JSON: {error.msg}", file=files.display_path(path), line=error.lineno, fix=fix
        ) from error
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError("is not a file of CMake presets", file=files.display_path(path), fix=fix) from error


def _escaped(text: str) -> str:
    return text.replace("$", "${dollar}")
