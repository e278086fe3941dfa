"""Rerender a conda-forge feedstock where it is: conda-smithy runs on a copy, whose changes are applied."""

import logging
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from forgeline.builders import migration_files, smithy
from forgeline.ci.rerendering import RerenderResult
from forgeline.errors import InputError
from forgeline.feedstock import MatrixOptions, find_feedstock, load_matrix
from forgeline.findings import Finding
from forgeline.model.recipes import BuilderName
from forgeline.platforms import DEFAULT_PLATFORM
from forgeline.rules.ci import PINS_OUTDATED
from forgeline.util import file_changes, files
from forgeline.util.text import join_words

_SMITHYS_FOLDERS = (".azure-pipelines", ".ci_support", ".circleci", ".github", ".scripts", "ci_support")
_NEVER_CHANGED = ("recipe", smithy.SETTINGS, ".git")

_log = logging.getLogger(__name__)


def rerender_in_place(path: Path, *, builder: BuilderName | None = None) -> RerenderResult:
    feedstock = find_feedstock(path, builder)
    root, recipe = feedstock.root, feedstock.recipes[0]
    if (
        not ((root / ".ci_support").is_dir() or root.name.endswith("-feedstock"))
        or recipe.folder != root / "recipe"
    ):
        fix = "conda-smithy would overwrite README.md and delete LICENSE. Make a feedstock with -o FOLDER."
        raise InputError(
            "is not a conda-forge feedstock: it has no .ci_support beside recipe/",
            file=files.display_path(root),
            fix=fix,
        )
    with tempfile.TemporaryDirectory(prefix="forgeline-rerender-") as scratch:
        copy = Path(scratch, _repository_name(root))
        for name in _managed_files(root):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / name, copy / name)
        smithy.copy_feedstock(recipe.file, recipe.variant_files, root, copy)
        _log.info("Running conda-smithy")
        smithy.rerender(copy, recipe.file)
        rendered = load_matrix(copy, options=MatrixOptions(builder=builder, platform=DEFAULT_PLATFORM))
        changes = dict(_changes(root, copy))
        configurations = tuple(file.stem for file in rendered.feedstock.ci_support)
        file_changes.apply(changes)
    return RerenderResult(
        configurations=configurations,
        variants=tuple(variant.id for variant in rendered.variants),
        findings=tuple(_outdated_pins(root)),
        changed=tuple(changes),
    )


def _repository_name(root: Path) -> str:
    """conda-smithy takes it from the folder's name, which a clone need not have kept."""
    readme = files.read_text_or_empty(root / "README.md")
    named = re.match(r"About ([\w.-]+-feedstock)\n", readme)
    return named[1] if named else f"{root.name.removesuffix('-feedstock')}-feedstock"


def _managed_files(root: Path) -> list[Path]:
    """The files that conda-smithy may write or delete. Links are left alone."""
    found = [*root.iterdir(), *(path for name in _SMITHYS_FOLDERS for path in (root / name).rglob("*"))]
    regular = (path for path in found if path.is_file() and not path.is_symlink())
    return sorted(
        path.relative_to(root)
        for path in regular
        if path.name not in _NEVER_CHANGED and path.stat().st_size <= files.MAX_TEXT_BYTES
    )


def _changes(root: Path, copy: Path) -> Iterator[tuple[Path, Path | None]]:
    def state(path: Path) -> tuple[bytes, bool] | None:
        return (path.read_bytes(), bool(path.stat().st_mode & 0o100)) if path.is_file() else None

    for name in sorted({*_managed_files(root), *_managed_files(copy)}):
        if (new := state(copy / name)) != state(root / name):
            yield root / name, copy / name if new else None


def _outdated_pins(root: Path) -> Iterator[Finding]:
    if newer := migration_files.newer_than_global_pins(migration_files.in_feedstock(root)):
        names = join_words(one.path.stem for one in newer)
        yield PINS_OUTDATED.finding(f"the global pins that were used are older than the feedstock's {names}")
