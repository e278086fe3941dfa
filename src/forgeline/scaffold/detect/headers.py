"""Finds the libraries that a project's sources include although its build files do not name them.

NVIDIA's installer puts every header of the toolkit in one folder, whereas conda-forge has a package for each
library. NumPy's headers are often found by asking Python.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from forgeline.scaffold.detect.configuration import HEADER_SUFFIXES, Configuration, LibraryUse, Place
from forgeline.scaffold.detect.workspace import Workspace
from forgeline.scaffold.libraries import Library, by_header
from forgeline.scaffold.source_tree import SourceTree
from forgeline.util.files import read_text_or_empty

_INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')
_CONDITION = re.compile(r"\s*#\s*(ifdef|ifndef|if|elif|else|endif)\b(.*)")


class _Include(NamedTuple):
    name: str
    place: Place
    conditions: str
    """The text of the `#if` lines around it, apart from negated ones."""


class HeaderScanner:
    """Follows every `#include`, unless it is under a condition that is named after its library."""

    def __init__(self, tree: SourceTree) -> None:
        self._tree = tree
        self._includes = cache(_read_includes)

    def uses(self, found: Configuration, workspace: Workspace | None) -> Iterator[LibraryUse]:
        def own(paths: Iterable[Path]) -> list[Path]:
            return list(filter(None, map(workspace.original, paths) if workspace else paths))

        headers = own(path for path in (found.installed or {}).values() if path.suffix in HEADER_SUFFIXES)
        sources = own(path for compilation in found.compilations for path in compilation.sources)
        axes = {"cuda"} if found.uses_cuda else set()
        axes |= {"python"} if found.python or found.uses_of("python") else set()
        definitions = " ".join(
            one.text for one in found.statements if re.search("(?i)definitions|-D", one.text)
        )
        for files, is_public in ((headers, True), (sources, False)):
            for one in self._external_includes(files):
                library = by_header(one.name)
                if library and library.axis in axes and not _is_switched_off(one, library, definitions):
                    yield LibraryUse(
                        name=one.name, library=library, place=one.place, kind="optional", is_public=is_public
                    )

    def _external_includes(self, files: Iterable[Path]) -> Iterator[_Include]:
        waiting = list(dict.fromkeys(files))
        seen = set(waiting)
        for file in waiting:  # it grows meanwhile
            for include in self._includes(file):
                if not (own := self._resolve(include.name, file)):
                    yield include
                waiting += (path for path in own if path not in seen)
                seen.update(own)

    def _resolve(self, name: str, including: Path) -> list[Path]:
        candidates = self._files_by_name.get(name.rpartition("/")[2], [])
        if (beside := (including.parent / name).resolve()) in candidates:
            return [beside]
        return [path for path in candidates if path.as_posix().endswith(f"/{name}")]

    @cached_property
    def _files_by_name(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in self._tree.entries:
            found[path.name].append(path)
        return found


def _read_includes(path: Path) -> list[_Include]:
    found, conditions = [], list[str]()
    for number, line in enumerate(read_text_or_empty(path).splitlines(), 1):
        if included := _INCLUDE.match(line):
            found.append(_Include(included[1], Place(path, number), " ".join(conditions)))
        elif directive := _CONDITION.match(line):
            if directive[1] in ("elif", "else", "endif"):
                del conditions[-1:]
            if directive[1] != "endif":
                conditions.append("" if directive[1] == "ifndef" or "!" in directive[2] else directive[2])
    return found


def _is_switched_off(include: _Include, library: Library, definitions: str) -> bool:
    """As under `#ifdef USE_NVTX`, where the build does not define that."""
    stem = library.name.removeprefix("cuda-")[:6]
    macros = re.findall(rf"(?i)\w*{stem}\w*", include.conditions)
    return bool(macros) and not any(re.search(rf"(\b|-D){macro}\b(?!=0)", definitions) for macro in macros)
