"""Check that .ci_support, which defines the variants, agrees with the recipe's own variant files."""

import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from forgeline.builders import migration_files
from forgeline.check.context import CheckContext
from forgeline.check.positions import Position
from forgeline.errors import InputError
from forgeline.feedstock import Matrix, Recipe
from forgeline.feedstock.layering import ZipLengthError
from forgeline.feedstock.render import render_recipe
from forgeline.findings import Finding
from forgeline.model.outputs import normalize_key
from forgeline.model.pins import VariantKey
from forgeline.rules.check import IGNORED_VARIANT_FILE
from forgeline.util import files
from forgeline.util.text import join_words


def not_rerendered(context: CheckContext) -> Iterator[Finding]:
    matrix = context.matrix
    if not (rendered := [variant for variant in matrix.variants if variant.ci_files]):
        return
    recipe, migrated = rendered[0].recipe, _in_migrations(matrix)
    own = matrix.own_keys(recipe)
    for name, key in own.items():
        allowed = {text.lower() for text in key.texts} | migrated.get(name, set())
        stale = [
            (text, variant)
            for variant in rendered
            for other in variant.pins.layers[0].keys
            for text in other.texts
            if other.name == name and text.lower() not in allowed
        ]
        if stale:
            theirs = join_words(text for text, _ in stale)
            message = f"has {name} {theirs}, and this file says {join_words(key.texts)}"
            yield Position(key.file, key.line).attach(_finding(matrix, message), *(v for _, v in stale))
            migrated[name] = allowed
    if context.may_render:
        yield from _missing_values(matrix, recipe, {n: key for n, key in own.items() if n not in migrated})


def _in_migrations(matrix: Matrix) -> dict[str, set[str]]:
    """For each key that a migration sets, its values for any platform. They overrule the recipe's."""
    values: dict[str, set[str]] = {}
    for path in sorted((matrix.feedstock.root / migration_files.FOLDER).glob("*.yaml")):
        for key, listed in re.findall(r"(?m)^([\w.-]+):(.*(?:\n[ #-].*|\n$)*)", files.read_text(path)):
            texts = re.findall(r"(?m)^\s*(?:- +)?([^#\s].*?)\s*(?:#.*)?$", listed)
            values.setdefault(normalize_key(key), set()).update(text.strip("'\"").lower() for text in texts)
    return values


def _missing_values(matrix: Matrix, recipe: Recipe, keys: Mapping[str, VariantKey]) -> Iterator[Finding]:
    """A value may lack a job because the recipe skips it or does not use its key. Rendering it tells."""
    stacks, text = matrix.pins[recipe], normalize_key(files.read_text(recipe.file))
    zipped = {name for pins in stacks for group in pins.zip_groups for name in group}
    missing = {
        name: absent
        for name, key in keys.items()
        if name not in zipped and re.search(rf"\b{re.escape(name)}\b", text)
        if (
            absent := {t.lower() for t in key.texts}
            - {t.lower() for pins in stacks for t in pins.texts(name)}
        )
    }
    if not missing or matrix.options.variant_files:
        return
    with suppress(InputError, ZipLengthError):
        options = replace(matrix.options, variant_files=recipe.variant_files)
        outputs = [o for v in render_recipe(matrix.feedstock, recipe, options) for o in v.parts]
        for name, absent in missing.items():
            if used := sorted({o.config[name] for o in outputs if o.config.get(name, "").lower() in absent}):
                message = f"has no job with {name} {join_words(used)}"
                yield Position(keys[name].file, keys[name].line).attach(_finding(matrix, message))


def _finding(matrix: Matrix, message: str) -> Finding:
    folder = shlex.quote(files.display_path(matrix.feedstock.root))
    command = "forgeline ci rerender --in-place" + (f" {folder}" if folder != "." else "")
    return IGNORED_VARIANT_FILE.finding(
        f".ci_support, which defines the variants, {message}",
        fix=f"Run `{command}`. To try the change before that, use --pinning.",
    )
