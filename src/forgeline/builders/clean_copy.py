"""To render it, give the builders a clean copy of a recipe whose encoding or line ends they cannot read."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from forgeline.errors import InputError
from forgeline.util import files
from forgeline.util.files import read_text_or_empty
from forgeline.util.yaml_files import guard_recipe


@contextmanager
def readable_recipe(recipe: Path) -> Iterator[Path]:
    """Yield the recipe, or a clean copy if it or a script beside it is not plain UTF-8 with LF.

    Errors in the copy name the user's file.
    """
    cleaned = {
        path: text.encode() for path in recipe.parent.glob("*.sh") if (text := read_text_or_empty(path))
    }
    cleaned[recipe] = files.read_text(recipe).encode()
    _refuse_tabs(recipe, cleaned[recipe].decode())
    guard_recipe(recipe)
    if all(path.read_bytes() == clean for path, clean in cleaned.items()):
        yield recipe
        return
    with with_contents(recipe, cleaned) as copy:
        yield copy


@contextmanager
def with_contents(recipe: Path, contents: Mapping[Path, bytes]) -> Iterator[Path]:
    """Yield the recipe in a copy of its folder, in which some files have these contents."""
    with tempfile.TemporaryDirectory(prefix="forgeline-") as name:
        folder = _mirror_folder(recipe.parent, Path(name))
        for path, data in contents.items():
            (folder / path.name).unlink()
            (folder / path.name).write_bytes(data)
        try:
            yield folder / recipe.name
        except InputError as error:
            if not error.file or Path(error.file).is_relative_to(name):
                error.file = files.display_path(recipe)
            raise


def _mirror_folder(folder: Path, within: Path) -> Path:
    """Make a folder of links to the entries of `folder`, from which relative paths still resolve."""
    for original in (*reversed(folder.parents), folder):
        copy = within / original.relative_to(original.anchor)
        copy.mkdir(exist_ok=True)
        for entry in original.glob("*"):
            if not folder.is_relative_to(entry):
                (copy / entry.name).symlink_to(entry)
    return within / folder.relative_to(folder.anchor)


def _refuse_tabs(path: Path, text: str) -> None:
    """Both builders report tabs badly. A tab is legal in a text block, but only after spaces."""
    for number, line in enumerate(text.split("\n"), 1):
        if re.match(r"\t+\s*[\w-]", line):
            message = "is indented with a tab, which YAML forbids"
            raise InputError(message, file=files.display_path(path), line=number, fix="Indent with spaces.")
