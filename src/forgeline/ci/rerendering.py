"""Make a conda-forge feedstock from a recipe, with conda-smithy."""

import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from forgeline.builders import smithy
from forgeline.ci.release_source import Archive, with_archive, with_subfolder
from forgeline.errors import InputError
from forgeline.feedstock import Matrix, MatrixOptions, Recipe, Selection, load_matrix
from forgeline.feedstock.sources import local_sources
from forgeline.findings import Finding
from forgeline.model.recipes import BuilderName
from forgeline.platforms import DEFAULT_PLATFORM
from forgeline.rules.build import LINE_ENDS
from forgeline.rules.check import SMITHY_LINT
from forgeline.rules.ci import LOCAL_SOURCE, RECIPE_LEFT_OUT, SMITHY_MATRIX_DIFFERS
from forgeline.util import files
from forgeline.util.line_ends import normalize_script

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class RerenderResult:
    configurations: tuple[str, ...]
    """The names of the files in .ci_support, for all platforms."""
    variants: tuple[str, ...]
    """The ids that they give for linux-64."""
    findings: tuple[Finding, ...]
    changed: tuple[Path, ...] = ()
    """In place: the files that were written or deleted."""


def rerender(
    path: Path,
    output: Path,
    *,
    archive: Archive | None = None,
    builder: BuilderName | None = None,
    force: bool = False,
) -> RerenderResult:
    """Write the feedstock of the top recipe at `path` into `output`. Nothing at `path` is changed."""
    options = MatrixOptions(builder=builder, platform=DEFAULT_PLATFORM)
    matrix = load_matrix(path, options=options)
    recipe, *others = matrix.feedstock.recipes
    _validate_output(output, recipe, force)
    with tempfile.TemporaryDirectory(prefix="forgeline-rerender-") as scratch:
        # conda-smithy takes the repository's name from the folder's.
        copy = Path(scratch, f"{Selection().apply(matrix)[0].outputs[-1].name}-feedstock")
        smithy.copy_feedstock(recipe.file, recipe.variant_files, matrix.feedstock.root, copy)
        converted = [script for script in sorted((copy / "recipe").glob("*.sh")) if normalize_script(script)]
        if archive:
            _use_archive(archive, matrix, recipe, copy / "recipe")
        _log.info("Running conda-smithy")
        smithy.rerender(copy, recipe.file)
        rendered = load_matrix(copy, options=options)
        findings = (
            *(
                LINE_ENDS.finding(
                    "was saved for Windows; its copy is converted",
                    file=files.display_path(recipe.folder / script.name),
                )
                for script in converted
            ),
            *_differences(matrix, rendered, recipe),
            *_folders_left(rendered, recipe),
            *_lints(rendered, recipe),
            *(
                RECIPE_LEFT_OUT.finding("is not in the feedstock", file=files.display_path(r.file))
                for r in others
            ),
        )
        configurations = tuple(file.stem for file in rendered.feedstock.ci_support)
        _move(copy, output)
    return RerenderResult(
        configurations=configurations, variants=tuple(v.id for v in rendered.variants), findings=findings
    )


def _validate_output(output: Path, recipe: Recipe, force: bool) -> None:
    if recipe.folder.is_relative_to(output.resolve()) or output.resolve().is_relative_to(recipe.folder):
        fix = "Name a folder of its own: conda-smithy overwrites README.md and deletes LICENSE."
        raise InputError(
            "holds the recipe, or is inside its folder", fix=fix, file=files.display_path(output)
        )
    if output.exists() and not force and any(output.iterdir()):
        raise InputError(
            "is not empty",
            fix="Pass --force to replace the feedstock's files there.",
            file=files.display_path(output),
        )


def _source_folders(matrix: Matrix, recipe: Recipe) -> set[Path]:
    return {source.path for v in matrix.variants if v.recipe == recipe for source in local_sources(v)}


def _use_archive(archive: Archive, matrix: Matrix, recipe: Recipe, copy: Path) -> None:
    folders = _source_folders(matrix, recipe)
    if len(folders) != 1:
        fix = "Leave out --url, and give the sources their addresses in the recipe."
        message = f"--url replaces one source folder, and the recipe has {len(folders)}"
        raise InputError(message, fix=fix, file=files.display_path(recipe.file))
    text = copy / recipe.file.name
    files.write_text(text, with_archive(files.read_text(text), archive))
    folder, script = folders.pop(), copy / "build.sh"
    root = files.repository_root(matrix.feedstock.root) or matrix.feedstock.root
    if root in folder.parents and script.is_file():
        step_added = with_subfolder(os.fsdecode(script.read_bytes()), folder.relative_to(root).as_posix())
        script.write_bytes(os.fsencode(step_added))


def _differences(ours: Matrix, theirs: Matrix, recipe: Recipe) -> Iterator[Finding]:
    here = [variant.id.rpartition("/")[2] for variant in ours.variants if variant.recipe == recipe]
    there = [variant.id for variant in theirs.variants]
    if set(here) != set(there) and not len(here) == len(there) == 1:
        message = f"conda-forge would build {', '.join(there) or 'nothing'}, not {', '.join(here)}"
        yield SMITHY_MATRIX_DIFFERS.finding(message, file=files.display_path(recipe.file))


def _folders_left(rendered: Matrix, recipe: Recipe) -> Iterator[Finding]:
    copied = rendered.feedstock.recipes[0]
    if any(not folder.is_relative_to(copied.folder) for folder in _source_folders(rendered, copied)):
        yield LOCAL_SOURCE.finding(
            "its source is a folder outside the feedstock", file=files.display_path(recipe.file)
        )


def _lints(rendered: Matrix, recipe: Recipe) -> Iterator[Finding]:
    for message in smithy.lint(rendered.feedstock.recipes[0].file, (), rendered.feedstock.root).lints:
        yield SMITHY_LINT.finding(message.strip(), file=files.display_path(recipe.file), severity="warning")


def _move(copy: Path, output: Path) -> None:
    """Replace what conda-smithy made, and keep the rest, such as .git."""
    output.mkdir(parents=True, exist_ok=True)
    for entry in copy.iterdir():
        old = output / entry.name
        if old.is_dir() and not old.is_symlink():
            shutil.rmtree(old)
        old.unlink(missing_ok=True)
        shutil.move(entry, old)
