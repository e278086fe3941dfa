"""Compare the files beside two recipes: scripts, patches, tests, and conda-forge.yml."""

import difflib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from forgeline.builders.smithy import SETTINGS
from forgeline.diff.results import FileChange
from forgeline.feedstock.layout import VARIANT_FILES
from forgeline.feedstock.mentions import paths_from_recipe_dir, strings_in
from forgeline.feedstock.platforms import Matrices
from forgeline.model.recipes import RECIPE_FILES
from forgeline.util import files

MAX_DIFF_LINES = 200

_RENDERED = (*RECIPE_FILES.values(), *VARIANT_FILES)


def file_changes(old: Matrices, new: Matrices) -> Iterator[FileChange]:
    before, after = _contents(old), _contents(new)
    for name in sorted(before | after):
        if (was := before.get(name)) != (now := after.get(name)):
            status = "added" if was is None else "removed" if now is None else "changed"
            yield FileChange(path=name, status=status, diff=_unified(was or "", now or ""))


def _contents(matrices: Matrices) -> dict[str, str]:
    root = matrices.each[0].feedstock.root
    paths = (path for path in {root / SETTINGS, *_files_of(matrices)} if path.name not in _RENDERED)
    return {
        path.relative_to(root).as_posix(): _text(path, root)
        for path in map(Path, map(os.path.normpath, paths))
        if path.is_relative_to(root) and (path.is_symlink() or path.is_file())
    }


def _files_of(matrices: Matrices) -> Iterator[Path]:
    """All of a recipe's folder or, where that is the project's too, the files that the recipe names."""
    feedstock = matrices.each[0].feedstock
    for folder in {recipe.folder for recipe in feedstock.recipes} - {feedstock.root}:
        yield from (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    for variant in (variant for variant in matrices.variants if variant.recipe.folder == feedstock.root):
        yield from feedstock.root.glob("run_test.*")
        for part in variant.parts:
            scripts = [feedstock.root / script.file for script in part.scripts if script.file]
            texts = [*strings_in(dict(part.recipe)), *map(files.read_text_or_empty, scripts)]
            yield from scripts
            yield from (feedstock.root / name for text in texts for name in paths_from_recipe_dir(text))
            yield from (feedstock.root / text for text in texts if re.fullmatch(r"[\w./+-]{1,200}", text))


def _text(path: Path, root: Path) -> str:
    """A link that leads out is not followed: the result may be posted in public."""
    if not (path.is_file() and path.resolve().is_relative_to(root)):
        return f"a link to {path.readlink()}" if path.is_symlink() else "a file outside the feedstock"
    text = files.read_text_or_empty(path)
    return text if text or not path.stat().st_size else f"a binary or large file, sha256 {files.sha256(path)}"


def _unified(before: str, after: str) -> str:
    lines = list(difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm="", n=2))[2:]
    if len(lines) > MAX_DIFF_LINES:
        lines[MAX_DIFF_LINES:] = [f"... and {len(lines) - MAX_DIFF_LINES} more lines"]
    return "\n".join(lines)
