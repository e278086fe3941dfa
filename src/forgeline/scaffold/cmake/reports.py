"""Parses what a run of CMake leaves behind: its trace, its cache, and its messages."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from forgeline.scaffold.cmake.calls import Call
from forgeline.scaffold.detect.configuration import Place
from forgeline.scaffold.detect.workspace import Workspace
from forgeline.util.files import read_text_or_empty

_NOT_FOUND = re.compile(
    r'Could NOT find ([\w.+-]+)|provided by\s+"([\w.+-]+)"|configuration file for package\s+"([\w.+-]+)"'
)


def read_trace(path: Path, workspace: Workspace, start: Place) -> tuple[list[Call], set[str]]:
    """The calls of the project and of what it downloads, and every library target that any file defines."""
    calls, targets, place = [], set(), start
    originals: dict[str, Path | None] = {}
    ours = json.dumps(str(workspace.source.parent), ensure_ascii=False)[:-1]
    with suppress(FileNotFoundError), path.open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            if f'"file":{ours}' not in line and '"cmd":"add_library"' not in line.lower():
                continue
            if not line.endswith("\n"):  # CMake was stopped
                break
            entry = json.loads(line)
            name, file = entry["cmd"].lower(), entry["file"]
            # The trace shows a list as one argument, whether or not it was quoted.
            arguments = tuple(item for argument in entry["args"] for item in argument.split(";") if item)
            targets.update(arguments[:1] * (name == "add_library"))
            if not Path(file).is_relative_to(workspace.source.parent) or "/CMakeFiles/" in file:
                continue
            if file not in originals:
                is_bundled_tool = Path(file).name == "CPM.cmake"
                originals[file] = None if is_bundled_tool else workspace.original(Path(file))
            if own := originals[file]:
                place = Place(own, entry["line"])
            calls.append(
                Call(name=name, arguments=arguments, file=Path(file), place=place, is_users=bool(own))
            )
    return calls, targets


def read_cache(folder: Path) -> dict[str, str]:
    return dict(
        re.findall(r"(?m)^([^#/\n][^:\n]*):[A-Z]+=(.*)", read_text_or_empty(folder / "CMakeCache.txt"))
    )


def packages_not_found(output: str) -> Iterator[str]:
    return ("".join(names) for names in _NOT_FOUND.findall(output))


def error_text(output: str) -> str:
    """Every error message, without the warnings and progress lines between them."""
    return "\n".join(re.findall(r"(?m)^CMake Error.*(?:\n(?:[ \t].*|[^-C\n].*)?$)*", output))
