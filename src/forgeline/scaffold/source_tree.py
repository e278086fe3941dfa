"""Finds a project's build files, and the folder that becomes the recipe's source."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from forgeline.errors import InputError
from forgeline.feedstock.sources import LocalSource
from forgeline.findings import Finding
from forgeline.rules.init import EMPTY_SUBMODULE
from forgeline.scaffold.project import RecipeSource
from forgeline.scaffold.quoting import quote_shell
from forgeline.util import files

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
BUILD_FILES = (
    "CMakeLists.txt", "meson.build", "pyproject.toml", "setup.py", "configure.ac", "configure", *MAKEFILES,
)  # fmt: skip

_NOT_THE_PROJECT = re.compile(
    r"\..*|docs?|tests?|examples?|samples?|bench\w*|build.*|output|recipe|third.?party|3rd.?party|vendor"
    r"|extern(al)?s?|deps",
    re.IGNORECASE,
)
_OUTSIDE = re.compile(r"""(?:^|[\s("']|_DIR\}/)((?:\.\./)*\.\.)(?=[/\s)"'])""", re.MULTILINE)


@dataclass(frozen=True, kw_only=True)
class SourceTree:
    root: Path
    """Where the feedstock goes."""
    folder: Path
    """The folder of the top build file: `root`, or one in it."""
    top: Path
    """The folder that the build gets: `root`, or the repository if the build file reaches above `root`."""

    @classmethod
    def at(cls, root: Path) -> "SourceTree":
        root = root.resolve()
        folder = _project_folder(root)
        texts = (files.read_text_or_empty(folder / name) for name in BUILD_FILES if (folder / name).is_file())
        reached = ((folder / up).resolve() for text in texts for up in _OUTSIDE.findall(text))
        repository = files.repository_root(root) or root
        leaves = any(not path.is_relative_to(root) and path.is_relative_to(repository) for path in reached)
        return cls(root=root, folder=folder, top=repository if leaves else root)

    @property
    def subfolder(self) -> str:
        """`folder`, from the build's source folder."""
        return self.folder.relative_to(self.top).as_posix()

    @property
    def quoted_subfolder(self) -> str:
        """`subfolder` as a shell word that no program takes for an option."""
        return "." if self.subfolder == "." else quote_shell(f"./{self.subfolder}")

    @property
    def source(self) -> RecipeSource:
        return RecipeSource(path=os.path.relpath(self.top, self.root))

    @cached_property
    def entries(self) -> list[Path]:
        """The files, links and empty folders that the builder copies."""
        ours = [self.root / name for name in ("output", ".forgeline")]
        return list(LocalSource(path=self.top).entries(without=ours))

    def has(self, name: str) -> bool:
        return (self.folder / name).is_file()

    def has_sources(self, *suffixes: str) -> bool:
        return any(path.suffix in suffixes for path in self.entries)

    def check_submodules(self) -> Iterator[Finding]:
        """Report the submodules among the sources that have not been checked out."""
        listing = (files.repository_root(self.root) or self.top) / ".gitmodules"
        lines = files.read_text(listing).splitlines() if listing.is_file() else []
        for number, line in enumerate(lines, 1):
            if found := re.fullmatch(r'\s*path\s*=\s*"?(.*?)"?\s*', line):
                path = listing.parent / found[1]
                if path.is_relative_to(self.top) and all(entry.name == ".git" for entry in path.glob("*")):
                    yield EMPTY_SUBMODULE.finding(
                        f"the submodule {found[1]} is empty", file=files.display_path(listing), line=number
                    )


def _project_folder(root: Path) -> Path:
    if not root.is_dir():
        raise InputError("is not a folder", fix="Name the project's folder.", file=root)
    if _has_build_file(root):
        return root
    folders = (path for path in sorted(root.iterdir()) if not _NOT_THE_PROJECT.fullmatch(path.name))
    inside = [path for path in folders if not path.is_symlink() and _has_build_file(path)]
    if len(inside) == 1:
        return inside[0]
    fix = "Name the folder of the top one. For a Visual Studio project, use `forgeline import`."
    if other := next(filter(_has_build_file, (*inside, *root.parents)), None):
        fix = f"Name the folder of the top one. There is one in {other}."
    message = "has no CMakeLists.txt, meson.build, pyproject.toml, setup.py, configure script or Makefile"
    raise InputError(message, fix=fix, file=root)


def _has_build_file(folder: Path) -> bool:
    names = {name for name in BUILD_FILES if os.path.isfile(folder / name)}  # noqa: PTH113
    if names == {"pyproject.toml"}:  # it may hold only the settings of linters
        return "[build-system]" in files.read_text(folder / "pyproject.toml")
    return bool(names)
