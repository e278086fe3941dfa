"""A clean stand-in for a recipe saved in a way that the builders cannot read. The user's is left alone."""

import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from forgeline.errors import InputError
from forgeline.util import files
from forgeline.util.files import read_script_text


@contextmanager
def readable_recipe(
    recipe: Path, *, sources: Collection[Path] = (), within: Path | None = None
) -> Iterator[Path]:
    """The recipe file itself, or a stand-in if it or a script beside it has a BOM, CRLF or another encoding.

    `sources` are the local source folders, for a build. Errors about the stand-in name the user's file.
    """
    cleaned = {path: text.encode() for path in recipe.parent.glob("*.sh") if (text := read_script_text(path))}
    cleaned[recipe] = files.read_text(recipe).encode()
    _refuse_tabs(recipe, cleaned[recipe].decode())
    if all(path.read_bytes() == clean for path, clean in cleaned.items()):
        yield recipe
        return
    with tempfile.TemporaryDirectory(prefix="forgeline-", dir=within) as name:
        folder = mirror(recipe.parent, Path(name), copied=[recipe.parent, *sources])
        for path, clean in cleaned.items():
            (folder / path.name).unlink()  # it may be a link into the user's tree
            (folder / path.name).write_bytes(clean)
            shutil.copymode(path, folder / path.name)
        try:
            yield folder / recipe.name
        except InputError as error:
            error.file = files.shown(recipe)
            raise


def mirror(folder: Path, within: Path, *, copied: Collection[Path]) -> Path:
    """A writable twin of `folder` below `within`, from which relative paths lead where they did.

    The folders above it hold links to the real entries; but a builder would copy links as links, so those of
    them that are in `copied` are real copies.
    """
    for original in (*reversed(folder.parents), folder):
        twin = within / original.relative_to(original.anchor)
        if original in copied:
            shutil.copytree(original, twin, symlinks=True, ignore=_not_sources, dirs_exist_ok=True)
            break
        twin.mkdir(exist_ok=True)
        for entry in original.glob("*"):
            if not folder.is_relative_to(entry):
                (twin / entry.name).symlink_to(entry)
    return within / folder.relative_to(folder.anchor)


def _not_sources(folder: str, names: list[str]) -> list[str]:
    """Channels and caches lie in many a source tree, and the twin itself may."""
    return [name for name in names if _is_marked_as_output(Path(folder, name))]


def _is_marked_as_output(folder: Path) -> bool:
    mark = folder / ".condapackageignore"
    return mark.is_file() and mark.read_bytes().strip() == b"*"


def _refuse_tabs(path: Path, text: str) -> None:
    """Both builders garble this mistake. A tab is legal in a block of text, but there it follows spaces."""
    for number, line in enumerate(text.split("\n"), 1):
        if re.match(r"\t+\s*[\w-]", line):
            message = "is indented with a tab, which YAML forbids"
            raise InputError(message, file=files.shown(path), line=number, fix="Indent with spaces.")
