"""Check the variant files themselves: duplicate keys, misread lists, and files that have no effect."""

import re
from collections.abc import Iterator
from pathlib import Path

from forgeline.builders.registry import BUILDERS
from forgeline.check.context import CheckContext
from forgeline.check.positions import Position
from forgeline.feedstock import Matrix, Recipe
from forgeline.feedstock.layout import builders_in
from forgeline.findings import Finding
from forgeline.model.pins import VariantFile, VariantKey
from forgeline.rules.check import DUPLICATE_KEY, FLOW_LIST_SELECTOR, IGNORED_VARIANT_FILE
from forgeline.util import files

_LAST_IN_BRACKETS = re.compile(r"[^#]*[:-]\s+(\[[^\[\]]+\])\s*")
_MEANT_AS_VARIANT_FILE = re.compile(
    r"(conda[-_]build[-_]config|variants?([-_]config)?)\.ya?ml", re.IGNORECASE
)


def duplicate_key(context: CheckContext) -> Iterator[Finding]:
    for file in _users_files(context.matrix):
        yield from _duplicates(context.matrix, file)


def flow_list_selector(context: CheckContext) -> Iterator[Finding]:
    in_use = _files_in_use(context.matrix)
    for file in _users_files(context.matrix):
        yield from _flow_lists(context.matrix, file.path, in_use=file.path in in_use)


def ignored_variant_file(context: CheckContext) -> Iterator[Finding]:
    matrix = context.matrix
    for recipe in matrix.feedstock.recipes:
        yield from _unseen_files(matrix, recipe, _given(matrix))


def _given(matrix: Matrix) -> set[Path]:
    return {path.absolute() for path in matrix.options.variant_files}


def _files_in_use(matrix: Matrix) -> dict[Path, VariantFile]:
    return {layer.path: layer for stack in matrix.pins.values() for pins in stack for layer in pins.layers}


def _users_files(matrix: Matrix) -> list[VariantFile]:
    """The feedstock's own variant files and those given with -m, but not .ci_support or the global pins."""
    given = (file for path, file in _files_in_use(matrix).items() if path in _given(matrix))
    return [*matrix.own_files.values(), *given]


def _duplicates(matrix: Matrix, file: VariantFile) -> Iterator[Finding]:
    earlier: dict[str, VariantKey] = {}
    for key in file.keys:
        if first := earlier.get(key.name):
            lost = [text for text in first.texts if text not in key.texts]
            users = [v for v in matrix.variants if key.name in v.config]
            harmed = [variant for variant in users if lost and variant.pins.keys[key.name].file == file.path]
            message = f"{key.name} was already set on line {first.line}"
            message += f", and loses {', '.join(lost)}" if lost else ""
            finding = DUPLICATE_KEY.finding(message, severity=None if harmed else "warning")
            yield Position(file.path, key.line).attach(finding, *harmed)
        earlier[key.name] = key
    for line in file.zip_lines[1:]:
        message = f"zip_keys was already set on line {file.zip_lines[0]}; conda-build keeps only the last"
        yield Position(file.path, line).attach(DUPLICATE_KEY.finding(message, severity="warning"))


def _flow_lists(matrix: Matrix, path: Path, *, in_use: bool) -> Iterator[Finding]:
    readers = [recipe for recipe in matrix.feedstock.recipes if recipe.builder.quirks.drops_flow_lists]
    if path.name != "conda_build_config.yaml" and (path in matrix.own_files or not readers):
        return
    harmed = [v for v in matrix.variants if in_use and v.recipe in readers and path in v.recipe.variant_files]
    for number, line in enumerate(files.read_text(path).split("\n"), 1):
        if found := _LAST_IN_BRACKETS.fullmatch(line):
            message = f"conda-build and conda-smithy take {found[1]} for a selector, and drop these values"
            finding = FLOW_LIST_SELECTOR.finding(message, severity="error" if harmed else None)
            yield Position(path, number).attach(finding, *harmed)


def _unseen_files(matrix: Matrix, recipe: Recipe, given: set[Path]) -> Iterator[Finding]:
    names = BUILDERS[builders_in(recipe.folder)[0]].quirks.variant_files
    seen = [files.read_text(path) for name in names if (path := recipe.folder / name).is_file()]
    folders = {recipe.folder} if recipe.name else {matrix.feedstock.root, recipe.folder}
    for path in sorted(path for folder in folders for path in folder.iterdir() if path not in given):
        is_variant_file = _MEANT_AS_VARIANT_FILE.fullmatch(path.name) and path.is_file()
        if is_variant_file and files.read_text(path) not in seen:
            wanted = recipe.folder / (path.name if path.name in names else names[0])
            fix = f"Move its keys to {files.display_path(wanted)}, or make that a link to this file."
            yield Position(path, 1).attach(
                IGNORED_VARIANT_FILE.finding("conda-smithy will not read it", fix=fix)
            )
