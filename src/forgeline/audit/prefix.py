"""The files of an environment, installed or only solved, as the kernel and the loader would see them."""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, NamedTuple

from forgeline.audit.libraries import by_name
from forgeline.audit.providers import Provider
from forgeline.binary import Binary, Metadata, PackageFile
from forgeline.binary.linkage import name_key

_MAX_LINKS, _MAX_PATH = 40, 4096  # as in Linux
_MAX_LINK_STEPS = 1_000_000  # for all links together
_SITE_PACKAGES = re.compile(r"lib/python\d\.\d+t?/(?=site-packages(/|$))")


class Destination(NamedTuple):
    """Where a path leads. `unknown` is a link whose target was not read."""

    kind: Literal["found", "missing", "loop", "outside", "absolute", "unknown"]
    path: str


def noarch_path(path: str) -> str:
    """The path that a `noarch: python` package would list for the same installed file."""
    if path.startswith("python-scripts/"):
        return f"bin/{path.partition('/')[2]}"
    return path[found.end() :] if (found := _SITE_PACKAGES.match(path)) else path


class Prefix:
    """Paths are relative to the environment's root. If two packages have the same path, the earlier wins."""

    def __init__(self, providers: Iterable[Provider]) -> None:
        self.providers = tuple(providers)
        self._owners: dict[str, Provider] = {}
        for provider in reversed(self.providers):
            self._owners |= dict.fromkeys(provider.files, provider)
        self._destinations: dict[str, Destination] = {}
        self._steps_left = _MAX_LINK_STEPS

    def owner(self, path: str) -> Provider:
        return self._owners[path]

    def binary(self, path: str) -> Binary | None:
        """None if the file is not a binary, or if its package was not read."""
        contents = self._owners[path].contents
        return contents.binary(path) if contents else None

    def placeholder(self, path: str) -> str | None:
        """The prefix that an installer rewrites in a file, or has written."""
        owner = self._owners[path]
        listed = owner.about.listed if isinstance(owner.about, Metadata) else None
        return (listed or owner.files).get(path, PackageFile()).placeholder

    def paths_named(self, name: str) -> list[str]:
        return self._by_name.get(name, [])

    def resolve(self, path: str) -> str | None:
        """The file that opening a path gives. A link whose target is not known counts as a file."""
        if name_key(path.rpartition("/")[2]) not in self._by_name:
            return None
        kind, end = self.follow(path)
        return end if kind in ("found", "unknown") and end in self._owners else None

    def follow(self, path: str) -> Destination:
        """Resolve a path as the kernel does, through links to files and to folders."""
        if path not in self._destinations:
            self._destinations[path] = self._follow(path)
        return self._destinations[path]

    def _follow(self, path: str) -> Destination:
        reached, ahead, links = "", path.split("/")[::-1], 0
        while ahead:
            if (part := ahead.pop()) in ("", ".", ".."):
                if reached and not self._is_folder(reached):
                    return Destination("missing", reached)
                if part == ".." and not reached:
                    return Destination("outside", path)
                reached = posixpath.dirname(reached) if part == ".." else reached
                continue
            here = f"{reached}/{part}" if reached else part
            if len(here) > _MAX_PATH:
                return Destination("unknown", path)
            if (link := self._link_at(here)) is None:
                reached = here
                continue
            self._steps_left -= link.count("/")
            if not link or len(link) > _MAX_PATH or self._steps_left < 0:
                return Destination("unknown", here)
            if (links := links + 1) > _MAX_LINKS:
                return Destination("loop", here)
            if link.startswith("/"):
                if not (root := self.placeholder(here)) or not f"{link}/".startswith(f"{root}/"):
                    return Destination("absolute", link)
                reached, link = "", link.removeprefix(root)
            ahead += link.split("/")[::-1]
        exists = not reached or self._is_file(reached) or self._is_folder(reached)
        return Destination("found" if exists else "missing", reached)

    def _link_at(self, path: str) -> str | None:
        """None if it is no link, and empty if its target is not known."""
        if path not in self._owners or (link := (owner := self._owners[path]).files[path].link) is None:
            return None
        return link or (owner.contents.link_target(path) if owner.contents else "")

    def _is_file(self, path: str) -> bool:
        return path in self._owners or noarch_path(path) in self._owners

    def _is_folder(self, path: str) -> bool:
        return path in self._folders or noarch_path(path) in self._folders

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        return by_name(self._owners)

    @cached_property
    def _folders(self) -> set[str]:
        folders: set[str] = set()
        for folder in {path.rpartition("/")[0] for path in self._owners if len(path) <= _MAX_PATH}:
            while folder and folder not in folders:
                folders.add(folder)
                folder = folder.rpartition("/")[0]
        return folders
