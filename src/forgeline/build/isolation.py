"""What an isolated build may see of the user's files, and the recipes that cannot be isolated."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from forgeline.build.snapshot import read_gitdir
from forgeline.builders.build_tools import requirement_for
from forgeline.errors import InputError
from forgeline.feedstock import Variant
from forgeline.feedstock.inputs import InputFiles
from forgeline.util import files


def readable_inputs(listings: Iterable[InputFiles], feedstock: Path) -> set[Path]:
    """The inputs that a build reads where they are, and not in the snapshot.

    That a script merely names a path does not open the home folder to it, nor a folder with build tools.
    """
    home, project = Path.home().resolve(), (files.repository_root(feedstock) or feedstock).resolve()
    readable: set[Path] = set()
    for one in listings:
        named = {path for path in one.undeclared & one.by_absolute_path if not _is_in(path, project, home)}
        private = {path for path in named if path.is_relative_to(home) and home.name}
        hidden = private | set(filter(_is_build_tool, named))
        closed = {folder for path in hidden for folder in path.parents} | {home, *home.parents}
        # These were not listed, so nobody knows what they hold.
        unlisted = {p for p in one.unlisted if _is_in(p, project, home) or not p.is_relative_to(home)}
        folders = (one.absolute_folders | {p for p in unlisted if not _has_build_tools(p)}) - closed
        readable |= (one.by_absolute_path - hidden - closed) | folders
        readable.update(folder for top in one.repositories for folder in _git_folders(top / ".git"))
    return readable


def refuse_escapes(variants: Iterable[Variant]) -> None:
    for variant in filter(sets_path, variants):
        raise InputError(
            "sets PATH under `env`, so rattler-build would run that script outside the sandbox",
            file=files.display_path(variant.recipe.file),
            fix="Export PATH in the script instead, or build without --isolate.",
        )


def sets_path(variant: Variant) -> bool:
    """rattler-build looks for bash on a script's own PATH, where it does not find ours."""

    def has_path(value: object) -> bool:
        if isinstance(value, Mapping):
            return "PATH" in value or any(map(has_path, value.values()))
        return isinstance(value, list | tuple) and any(map(has_path, value))

    return any(
        has_path([output.recipe.get("tests"), [script.env for script in output.scripts]])
        for output in variant.outputs
        if variant.recipe.builder.quirks.finds_bash_on_script_path
    )


def _is_in(path: Path, project: Path, home: Path) -> bool:
    """A home folder may itself be a repository."""
    return path.is_relative_to(project) and not home.is_relative_to(project)


def _is_build_tool(path: Path) -> bool:
    return bool(requirement_for(path.name)) and path.is_file() and os.access(path, os.X_OK)


def _has_build_tools(folder: Path) -> bool:
    return any(map(_is_build_tool, folder.glob("bin/*")))


def _git_folders(git: Path) -> Iterator[Path]:
    """The `.git` of a worktree or a submodule is a file, whose copy still names the real folder."""
    with suppress(OSError):
        folder = read_gitdir(git)
        yield folder
        yield (folder / (folder / "commondir").read_text(errors="surrogateescape").strip()).resolve()
