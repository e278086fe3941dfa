"""Check that a folder's recipe.yaml and meta.yaml describe the same packages."""

from collections.abc import Iterator
from dataclasses import replace

from forgeline.check.context import CheckContext
from forgeline.check.positions import Position, section_keys
from forgeline.errors import InputError
from forgeline.feedstock import Recipe, Variant
from forgeline.feedstock.compare import Change, compare
from forgeline.feedstock.layering import ZipLengthError
from forgeline.feedstock.layout import other_formats
from forgeline.feedstock.render import render_recipe
from forgeline.findings import Finding
from forgeline.model.specs import spec_name
from forgeline.rules.check import RECIPES_DIFFER


def recipes_differ(context: CheckContext) -> Iterator[Finding]:
    feedstock = context.matrix.feedstock
    for recipe in feedstock.recipes if context.may_render else ():
        for other in other_formats(feedstock, recipe):
            yield from _compare_formats(context, recipe, other)


def _compare_formats(context: CheckContext, recipe: Recipe, other: Recipe) -> Iterator[Finding]:
    matrix = context.matrix
    ours, theirs, top = recipe.file.name, other.file.name, Position(recipe.file, 1)
    try:
        others = render_recipe(matrix.feedstock, other, matrix.options)
    except (InputError, ZipLengthError) as error:
        message = f"{theirs} cannot be rendered, and so not compared\n{error.message}"
        yield RECIPES_DIFFER.finding(message, fix=error.fix or None, file=error.file, line=error.line)
        return
    difference = compare(others, [variant for variant in matrix.variants if variant.recipe == recipe])
    if difference.gained:
        yield top.attach(
            RECIPES_DIFFER.finding(f"{ours} has variants that {theirs} lacks"), *difference.gained
        )
    if difference.lost:
        message = f"{theirs} has variants that {ours} lacks: {', '.join(v.id for v in difference.lost)}"
        yield top.attach(RECIPES_DIFFER.finding(message))
    by_id = {variant.id: variant for _, variant in difference.kept}
    for change in difference.changes:
        sides = f"{change.after or 'nothing'} in {ours}, {change.before or 'nothing'} in {theirs}"
        finding = RECIPES_DIFFER.finding(f"{change.package}, {change.section}: {sides}")
        yield replace(
            _position(context, change, by_id[change.variants[0]]).attach(finding), variants=change.variants
        )


def _position(context: CheckContext, change: Change, variant: Variant) -> Position:
    packages = context.outputs_of([variant])
    package = next((package for package in packages if package.output.name == change.package), packages[0])
    for spec in package.sections.get(change.section, ()):
        if spec_name(spec) == change.name:
            return package.position_of(spec, change.section)
    return package.find(*section_keys(change.section.removeprefix("build_").partition(" ")[0]))
