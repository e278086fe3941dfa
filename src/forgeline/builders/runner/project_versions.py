"""Note the versions that CMake and Meson projects state, before the builder deletes their build folders."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

FILE_NAME = "project-versions.jsonl"

_DEPTHS = ("", "*/", "*/*/")
_HAS_VERSION = re.compile(r"(?im)^\s*project\s*\([^)]*\bVERSION\b")


class StatedVersion(NamedTuple):
    project: str
    version: str
    is_top: bool
    """Whether the project is at the top of the source folder."""


def write(source: Path, folder: Path) -> None:
    with suppress(OSError), (folder / FILE_NAME).open("a", encoding="utf-8") as log:
        log.writelines(f"{json.dumps(one)}\n" for one in (*_of_cmake(source), *_of_meson(source)))


def read(folder: Path) -> list[StatedVersion]:
    path = folder / FILE_NAME
    lines = path.read_text(encoding="utf-8").splitlines() if path.is_file() else []
    return [StatedVersion(*json.loads(line)) for line in lines]


def _of_cmake(source: Path) -> Iterator[StatedVersion]:
    for cache in _find(source, "CMakeCache.txt"):
        with suppress(OSError, KeyError):
            values = dict(re.findall(r"(?m)^CMAKE_(\w+):\w+=(.+)", cache.read_text(errors="replace")))
            home = Path(values["HOME_DIRECTORY"])
            # Where the top project has no version, the cache holds that of the first bundled one.
            if _HAS_VERSION.search((home / "CMakeLists.txt").read_text(errors="replace")):
                yield StatedVersion(values["PROJECT_NAME"], values["PROJECT_VERSION"], home == source)


def _of_meson(source: Path) -> Iterator[StatedVersion]:
    for report in _find(source, "meson-info/intro-projectinfo.json"):
        with suppress(OSError, KeyError, TypeError, ValueError):
            about = json.loads(report.read_bytes())
            is_top = (source / "meson.build").is_file()
            yield StatedVersion(str(about["descriptive_name"]), str(about["version"]), is_top)


def _find(source: Path, name: str) -> Iterator[Path]:
    return (path for depth in _DEPTHS for path in source.glob(depth + name) if path.is_file())
