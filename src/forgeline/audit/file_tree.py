"""The files of several packages, as they lie in one environment."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

from forgeline.binary import PackageFile

_MAX_LINKS = 40  # as in Linux
_MAX_PARTS = 4096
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

    def follow(self, path: str) -> Destination:
        """Resolve a path as the kernel does, through links to files and to folders."""
        reached: list[str] = []
        ahead, links = path.split("/")[::-1], 0
        while ahead:
            if (part := ahead.pop()) == "..":
                if not reached:
                    return Destination("outside", "/".join(["..", *ahead[::-1]]))
                reached.pop()
            elif part not in ("", "."):
                here = "/".join([*reached, part])
                if (link := self._link_at(here)) is None:
                    reached.append(part)
                    continue
                if not link:
                    return Destination("unknown", here)
                if (links := links + 1) > _MAX_LINKS or len(ahead) + link.count("/") > _MAX_PARTS:
                    return Destination("loop", here)
                if self._prefix and f"{link}/".startswith(f"{self._prefix}/"):
                    reached, link = [], link.removeprefix(self._prefix)
                elif posixpath.isabs(link):
                    return Destination("absolute", link)
                ahead += link.split("/")[::-1]
        end = "/".join(reached)
        return Destination("found" if not end or self._exists(end) else "missing", end)

    def _link_at(self, path: str) -> str | None:
        return next((files[path].link for files in self._packages if path in files), None)

    def _exists(self, path: str) -> bool:
        spellings = {path, noarch_path(path)}
        is_file = any(spelling in files for files in self._packages for spelling in spellings)
        return is_file or not spellings.isdisjoint(self._folders)

    @cached_property
    def _folders(self) -> set[str]:
        folders: set[str] = set()
        for files in self._packages:
            for path in files:
                while (path := path.rpartition("/")[0]) and path not in folders:
                    folders.add(path)
        return folders
