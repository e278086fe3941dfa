"""Finds the libraries that a project's sources include although its build files do not name them.

NVIDIA's installer puts every header of the toolkit in one folder, whereas conda-forge has a package for each
library. NumPy's headers are often found by asking Python.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path

from forgeline.scaffold.detect.configuration import HEADER_SUFFIXES, Configuration, LibraryUse, Place
from forgeline.scaffold.detect.workspace import Workspace
from forgeline.scaffold.libraries import by_header
from forgeline.scaffold.source_tree import SourceTree
from forgeline.util.files import read_script_text

_INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


class HeaderScanner:
    """Follows every `#include`, whatever `#if` is around it."""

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
        for files, is_public in ((headers, True), (sources, False)):
            for name, place in self._external_includes(files):
                if (library := by_header(name)) and library.axis in axes:
                    yield LibraryUse(
                        name=name, library=library, place=place, kind="optional", is_public=is_public
                    )

    def _external_includes(self, files: Iterable[Path]) -> Iterator[tuple[str, Place]]:
        waiting = list(dict.fromkeys(files))
        seen = set(waiting)
        for file in waiting:  # it grows meanwhile
            for name, line in self._includes(file):
                if not (own := self._resolve(name, file)):
                    yield name, Place(file, line)
                waiting += (path for path in own if path not in seen)
                seen.update(own)

    def _resolve(self, name: str, including: Path) -> list[Path]:
        namesakes = self._files_by_name.get(name.rpartition("/")[2], [])
        if (beside := (including.parent / name).resolve()) in namesakes:
            return [beside]
        return [path for path in namesakes if path.as_posix().endswith(f"/{name}")]

    @cached_property
    def _files_by_name(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in self._tree.entries:
            found[path.name].append(path)
        return found


def _read_includes(path: Path) -> list[tuple[str, int]]:
    lines = enumerate(read_script_text(path).splitlines(), 1)
    return [(found[1], number) for number, line in lines if (found := _INCLUDE.match(line))]
