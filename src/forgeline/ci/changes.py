"""Find the variants that a change affects, for `--changed-since`."""

from dataclasses import replace
from pathlib import Path

from forgeline.errors import ForgelineError, InputError, UnavailableError
from forgeline.feedstock import Matrix, Variant, load_matrix
from forgeline.feedstock.inputs import input_files
from forgeline.feedstock.layout import VARIANT_FILES
from forgeline.feedstock.sources import local_sources
from forgeline.util import files, git


def changed_variants(matrix: Matrix, revision: str) -> set[str]:
    """The ids of the variants whose files or pins changed since the merge base with `revision`."""
    top = files.repository_root(matrix.feedstock.root)
    if top is None:
        fix = "Run it in a clone of the repository, or leave out --changed-since."
        raise InputError("is not in a git repository", fix=fix, file=matrix.feedstock.root)
    commit = git.fork_point(top, revision)
    changed = git.changed_files(top, commit)
    ids = {variant.id for variant in matrix.variants if _reads_any(variant, matrix, changed)}
    if len(ids) < len(matrix.variants) and _may_move_pins(changed, matrix):
        before = _pins_at(commit, top, matrix)
        ids |= {variant.id for variant in matrix.variants if before.get(variant.id) != _pins(variant)}
    return ids


def _reads_any(variant: Variant, matrix: Matrix, changed: set[Path]) -> bool:
    inputs = {place for path in input_files(variant, matrix.feedstock) for place in (path, path.resolve())}
    if not inputs.isdisjoint(changed):
        return True
    # A deleted file is in no listing, and git names a submodule in place of the files that changed in it.
    unlisted = [path for path in changed if not path.is_file() and path.name not in VARIANT_FILES]
    folders = [variant.recipe.folder, *(source.path for source in local_sources(variant))]
    others = [
        recipe.folder for recipe in matrix.feedstock.recipes if recipe.folder.parent == variant.recipe.folder
    ]
    return any(
        path.is_relative_to(folder) or folder.is_relative_to(path)
        for path in unlisted
        if not any(path.is_relative_to(other) for other in others)
        for folder in folders
    )


def _may_move_pins(changed: set[Path], matrix: Matrix) -> bool:
    layers = {layer.path.resolve() for pins in matrix.pins.values() for each in pins for layer in each.layers}
    return any(
        path in layers or path.name in VARIANT_FILES or path.parent.name == ".ci_support" for path in changed
    )


def _pins_at(commit: str, top: Path, matrix: Matrix) -> dict[str, object]:
    """By id. Empty if the feedstock could not be rendered then, so that every variant counts as new."""
    with git.checked_out(top, commit) as tree:

        def then(path: Path) -> Path:
            return tree / path.relative_to(top) if path.is_relative_to(top) else path

        variant_files = tuple(then(path.resolve()) for path in matrix.options.variant_files)
        options = replace(matrix.options, variant_files=variant_files)
        try:
            old = load_matrix(then(matrix.feedstock.root), options=options)
        except UnavailableError:
            raise
        except ForgelineError:
            return {}
    return {variant.id: _pins(variant) for variant in old.variants}


def _pins(variant: Variant) -> object:
    return dict(variant.config), variant.channels, [(o.stem, o.requirements) for o in variant.parts]
