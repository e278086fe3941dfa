"""Give the builders a clean copy of a recipe whose encoding or line ends they cannot read."""

import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from forgeline.errors import InputError
from forgeline.util import files
from forgeline.util.files import read_script_text
from forgeline.util.yaml_files import guard_recipe


@contextmanager
def readable_recipe(
    recipe: Path, *, sources: Collection[Path] = (), within: Path | None = None
) -> Iterator[Path]:
    """Yield the recipe, or a clean copy if it or a script beside it is not plain UTF-8 with LF.

    `sources` are the local source folders, for a build. Errors in the copy name the user's file.
    """
    cleaned = {path: text.encode() for path in recipe.parent.glob("*.sh") if (text := read_script_text(path))}
    cleaned[recipe] = files.read_text(recipe).encode()
    _refuse_tabs(recipe, cleaned[recipe].decode())
    guard_recipe(recipe)
    if all(path.read_bytes() == clean for path, clean in cleaned.items()):
        yield recipe
        return
    with tempfile.TemporaryDirectory(prefix="forgeline-", dir=within) as name:
        folder = mirror_folder(recipe.parent, Path(name), copied=[recipe.parent, *sources])
        for path, clean in cleaned.items():
            (folder / path.name).unlink()  # it may be a link into the user's tree
            (folder / path.name).write_bytes(clean)
            shutil.copymode(path, folder / path.name)
        try:
            yield folder / recipe.name
        except InputError as error:
            error.file = files.display_path(recipe)
            raise


def mirror_folder(folder: Path, within: Path, *, copied: Collection[Path]) -> Path:
    """Make a writable mirror of `folder` below `within`, in which relative paths still resolve.

    The folders above it hold links to the real entries; but a builder would copy links as links, so those of
    them that are in `copied` are real copies.
    """
    for original in (*reversed(folder.parents), folder):
        copy = within / original.relative_to(original.anchor)
        if original in copied:
            shutil.copytree(original, copy, symlinks=True, ignore=_not_sources, dirs_exist_ok=True)
            break
        copy.mkdir(exist_ok=True)
        for entry in original.glob("*"):
            if not folder.is_relative_to(entry):
                (copy / entry.name).symlink_to(entry)
    return within / folder.relative_to(folder.anchor)


def _not_sources(folder: str, names: list[str]) -> list[str]:
    """Skip channels and caches, which are often inside a source tree, as the mirror may be."""
    return [name for name in names if _is_marked_as_output(Path(folder, name))]


def _is_marked_as_output(folder: Path) -> bool:
    mark = folder / ".condapackageignore"
    return mark.is_file() and mark.read_bytes().strip() == b"*"


def _refuse_tabs(path: Path, text: str) -> None:
    """Both builders report tabs badly. A tab is legal in a text block, but only after spaces."""
    for number, line in enumerate(text.split("\n"), 1):
        if re.match(r"\t+\s*[\w-]", line):
            message = "is indented with a tab, which YAML forbids"
            raise InputError(message, file=files.display_path(path), line=number, fix="Indent with spaces.")
