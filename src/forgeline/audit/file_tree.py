"""The files of several packages, as they lie in one environment."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from forgeline.binary import PackageFile

_MAX_LINKS = 40  # as in Linux
_MAX_PATH = 4096
_MAX_STEPS = 1_000_000  # for all links together
_SITE_PACKAGES = re.compile(r"lib/python\d\.\d+t?/(?=site-packages/)")


class Destination(NamedTuple):
    """Where a path leads. `unknown` is behind a link whose target was not read."""

    kind: Literal["found", "missing", "loop", "outside", "absolute", "unknown"]
    path: str


def noarch_path(path: str) -> str:
    """The path that a `noarch: python` package would list for the same installed file."""
    if path.startswith("python-scripts/"):
        return f"bin/{path.partition('/')[2]}"
    return path[found.end() :] if (found := _SITE_PACKAGES.match(path)) else path


class FileTree:
    def __init__(self, packages: Iterable[Mapping[str, PackageFile]], prefix: str = "") -> None:
        """`prefix` is the environment's own path, if it is installed."""
        self._packages, self._prefix = list(packages), prefix
        self._sorted: list[list[str]] = []
        self._steps_left = _MAX_STEPS

    def follow(self, path: str) -> Destination:
        """Resolve a path as the kernel does, through links to files and to folders."""
        reached, ahead, links = "", path.split("/")[::-1], 0
        while ahead:
            self._steps_left -= 1
            if self._steps_left < 0 or len(reached) > _MAX_PATH:
                return Destination("unknown", path)
            if (part := ahead.pop()) in ("", ".", ".."):
                if reached and not self._is_folder(reached):
                    return Destination("missing", reached)
                if part == ".." and not reached:
                    return Destination("outside", path)
                reached = posixpath.dirname(reached) if part == ".." else reached
                continue
            here = posixpath.join(reached, part)
            if (link := self._link_at(here)) is None:
                reached = here
                continue
            if not link or len(link) > _MAX_PATH:
                return Destination("unknown", here)
            if (links := links + 1) > _MAX_LINKS:
                return Destination("loop", here)
            if self._prefix and f"{link}/".startswith(f"{self._prefix}/"):
                reached, link = "", link.removeprefix(self._prefix)
            elif posixpath.isabs(link):
                return Destination("absolute", link)
            ahead += link.split("/")[::-1]
        exists = not reached or self._is_file(reached) or self._is_folder(reached)
        return Destination("found" if exists else "missing", reached)

    def _link_at(self, path: str) -> str | None:
        return next((files[path].link for files in self._packages if path in files), None)

    def _is_file(self, path: str) -> bool:
        return any(spelling in files for spelling in {path, noarch_path(path)} for files in self._packages)

    def _is_folder(self, path: str) -> bool:
        for number, files in enumerate(self._packages):
            if number == len(self._sorted):  # most links stay in the first package
                self._sorted.append(sorted(files))
            paths = self._sorted[number]
            for start in {f"{path}/", noarch_path(f"{path}/")}:
                if (at := bisect_left(paths, start)) < len(paths) and paths[at].startswith(start):
                    return True
        return False
