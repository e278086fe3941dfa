"""The files of an environment, installed or only solved, as the dynamic loader would see them."""

import posixpath
from collections.abc import Iterable
from functools import cached_property

from forgeline.audit.libraries import by_name
from forgeline.audit.providers import Provider
from forgeline.binary import Binary

_MAX_LINKS = 40  # as in Linux


class Prefix:
    """Paths are relative to the environment's root. If two packages have the same path, the earlier wins."""

    def __init__(self, providers: Iterable[Provider]) -> None:
        self.providers = tuple(providers)
        self._owners: dict[str, Provider] = {}
        for provider in reversed(self.providers):
            self._owners |= dict.fromkeys(provider.files, provider)
        self._resolved: dict[str, str | None] = {}

    def owner(self, path: str) -> Provider:
        return self._owners[path]

    def binary(self, path: str) -> Binary | None:
        """None if the file is not a binary, or if its package was not read."""
        contents = self._owners[path].contents
        return contents.binary(path) if contents else None

    def paths_named(self, name: str) -> list[str]:
        return self._by_name.get(name, [])

    def resolve(self, path: str) -> str | None:
        """The file that opening a path gives. A link whose target is not known counts as a file."""
        if path not in self._resolved:
            real = self.real_path(path) if posixpath.basename(path) in self._by_name else None
            self._resolved[path] = real if real in self._owners else None
        return self._resolved[path]

    def real_path(self, path: str) -> str | None:
        """Follow links as `realpath` does. The end need not exist. None if it leaves the environment."""
        done: list[str] = []
        waiting, links = path.split("/")[::-1], 0
        while waiting:
            if (part := waiting.pop()) == "..":
                if not done or "/".join(done) not in self._folders:
                    return None
                done.pop()
            elif part not in ("", "."):
                if target := self._link_target("/".join([*done, part])):
                    if (links := links + 1) > _MAX_LINKS or target.startswith("/"):
                        return None
                    waiting += target.split("/")[::-1]
                else:
                    done.append(part)
        return "/".join(done)

    def _link_target(self, path: str) -> str:
        if path not in self._owners or (link := (owner := self._owners[path]).files[path].link) is None:
            return ""
        return link or (owner.contents.link_target(path) if owner.contents else "")

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        return by_name(self._owners)

    @cached_property
    def _folders(self) -> set[str]:
        folders: set[str] = set()
        for folder in {path.rpartition("/")[0] for path in self._owners}:
            while folder and folder not in folders:
                folders.add(folder)
                folder = folder.rpartition("/")[0]
        return folders
