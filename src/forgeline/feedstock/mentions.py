"""Find the paths, and the uses of git, that a recipe and its scripts mention.

This is only a first guess. A build that turns out to read more is done again: see `build/snapshot.py`.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_RECIPE_DIR = r"""\$\{?RECIPE_DIR\b\}?["']?|\{\{\s*RECIPE_DIR\s*\}\}["']?"""
_FROM_RECIPE_DIR = re.compile(rf"""(?:{_RECIPE_DIR})((?:/[^\s/"'`$*?{{}}\[;|&()<>]+(?=[\s/"'`;|&)<>]|$))*)""")
_UPWARD = re.compile(r"""(?<=["'])\.\./[^\s"']{1,200}(?=["'])""")
_ABSOLUTE = re.compile(r"""(?:(?<=[\s"'=<(])|(?<=-[IL])|^)/[\w.@+-]+(?:/[\w.@+-]+)+/?(?=[\s"';|&)]|$)""")
_WRITES = re.compile(r"""(>|\b(touch|tee|mkdir|rm|rmdir)( +-\w+)*)[ "']*$""")
_SYSTEM_FOLDERS = ("bin", "sbin", "lib", "lib32", "lib64", "usr", "etc", "dev", "proc", "sys", "run")
_XDG_FOLDER = re.compile(r"XDG_(\w+_HOME|RUNTIME_DIR)")
_ASKS_GIT = re.compile(
    rb"""git\b["', ]+(?:-C\W+\S+\W+)?(?:describe|rev-parse|rev-list|log|show|tag|branch|symbolic-ref|"""
    rb"""status|diff|submodule|ls-files|archive|checkout|clean|reset|stash|lfs|am)\b"""
    rb"""|\.git/|/\.git\b|GIT_(?:EXECUTABLE|DESCRIBE|FULL_HASH|BUILD_STR)|\(\s*Git\b|\(.git.[,)]"""
    rb"""|setuptools.scm|versioneer|versioningit|hatch-vcs|dynamic-versioning|vcs_tag"""
)
_PROSE = re.compile(r".*\.(md|rst|adoc|html|ipynb|lock)|\.[\w-]*ignore|\.gitattributes|README.*|LICENSE.*")
_MAX_SEARCHED_BYTES = 2**20
_FIRST_BYTES = 2**15
"""A read allocates all that it asks for, which for a small file costs more than the reading."""


def read_head(path: Path) -> bytes:
    """The start of a file that may be a script. Empty for prose and for binaries."""
    text = str(path)
    if _PROSE.fullmatch(path.name) or "/.github/" in text or not os.path.isfile(text):  # noqa: PTH113
        return b""
    with open(text, "rb", buffering=0) as stream:  # noqa: PTH123
        data = stream.read(_FIRST_BYTES)
        if len(data) == _FIRST_BYTES:
            data += stream.read(_MAX_SEARCHED_BYTES - _FIRST_BYTES)
    return data.partition(b"\0")[0]


def asks_git(text: bytes) -> bool:
    """Whether a build file may ask git about the repository, as for a version number."""
    lowered = text.lower()
    return any(map(lowered.__contains__, (b"git", b"scm", b"vcs", b"version"))) and bool(
        _ASKS_GIT.search(text)
    )


def strings_in(node: object) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from strings_in(child)


def paths_from_recipe_dir(script: str) -> Iterator[str]:
    """The fixed start of each path below or above `$RECIPE_DIR`. `.` where none of it is fixed."""
    yield from (f".{found[1]}" for found in _FROM_RECIPE_DIR.finditer(script))
    if "RECIPE_DIR" in _FROM_RECIPE_DIR.sub("", script):
        yield "."


def paths_in_jinja(recipe: str) -> list[str]:
    """Such as that of `load_file_data("../pyproject.toml")`."""
    return [
        path for code in re.findall(r"\{[{%].*?[%}]\}", recipe, re.DOTALL) for path in _UPWARD.findall(code)
    ]


def absolute_paths(script: str) -> Iterator[Path]:
    """The paths that a script may read, apart from the system's files and the user's shared folders."""
    for line in script.splitlines():
        for found in () if line.lstrip().startswith("#") else _ABSOLUTE.finditer(line):
            path, is_written = Path(found[0]), _WRITES.search(line, max(found.start() - 40, 0), found.start())
            if not (is_written or is_system_path(path) or _is_shared_user_folder(path)):
                yield path


def _is_shared_user_folder(path: Path) -> bool:
    """Whether it is the home folder or an XDG base folder, which hold every program's private files."""
    folders = [Path.home() / name for name in ("", ".config", ".cache", ".local/share", ".local/state")]
    folders += (Path(value) for name, value in os.environ.items() if value and _XDG_FOLDER.fullmatch(name))
    return os.path.realpath(path) in map(os.path.realpath, folders)


def is_system_path(path: Path) -> bool:
    """Whether it belongs to the machine, whose files are no inputs. Projects are kept in /usr/src too."""
    return len(path.parts) < 3 or (path.parts[1] in _SYSTEM_FOLDERS and "src" not in path.parts[2:4])
