"""Writes generated files into a user's tree, refusing to overwrite existing ones unless forced."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from forgeline.errors import InputError
from forgeline.util.files import display_path, write_text


def write_files(root: Path, files: Mapping[str, str], *, force: bool = False) -> tuple[Path, ...]:
    """Write {path below `root`: text}. Without `force`, nothing is written if any of them exists."""
    texts = {root / name: text for name, text in files.items()}
    for path in texts:
        _require_usable_path(path)
    if not force:
        refuse_to_overwrite(root, files, "Pass --force to overwrite.")
    for path, text in texts.items():
        write_text(path, text)
    return tuple(texts)


def refuse_to_overwrite(root: Path, names: Iterable[str], fix: str) -> None:
    if existing := [name for name in names if os.path.lexists(root / name)]:
        raise InputError(
            f"this would overwrite {', '.join(existing)}; nothing was written",
            fix=fix,
            file=display_path(root / existing[0]) if len(existing) == 1 else root.resolve(),
        )


def _require_usable_path(path: Path) -> None:
    fix = "Move it away, or write somewhere else."
    folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not folder.is_dir():
        raise InputError(
            "is a file where a folder must go; nothing was written", file=display_path(folder), fix=fix
        )
    if path.is_dir():
        raise InputError(
            "is a folder where a file must go; nothing was written", file=display_path(path), fix=fix
        )
