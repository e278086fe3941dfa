"""A folder's recipe.yaml against its meta.yaml."""

from collections.abc import Iterator
from dataclasses import replace

from forgeline.check.context import packages_of
from forgeline.check.positions import Place
from forgeline.diff.compare import Change, compare
from forgeline.errors import InputError
from forgeline.feedstock import Matrix, Recipe, Variant
from forgeline.feedstock.layering import ZipLengthError
from forgeline.feedstock.layout import other_formats
from forgeline.feedstock.render import render_recipe
from forgeline.findings import Finding
from forgeline.model.specs import spec_name
from forgeline.rules.check import RECIPES_DIFFER


def recipes_differ(matrix: Matrix) -> Iterator[Finding]:
    for recipe in matrix.feedstock.recipes:
        for twin in other_formats(matrix.feedstock, recipe):
            yield from _compared(matrix, recipe, twin)


def _compared(matrix: Matrix, recipe: Recipe, twin: Recipe) -> Iterator[Finding]:
    ours, theirs, top = recipe.file.name, twin.file.name, Place(recipe.file, 1)
    try:
        others = render_recipe(matrix.feedstock, twin, matrix.options)
    except (InputError, ZipLengthError) as error:
        message = f"{theirs} cannot be rendered, and so not compared\n{error.message}"
        yield RECIPES_DIFFER.finding(message, fix=error.fix or None, file=error.file, line=error.line)
        return
    difference = compare(others, [variant for variant in matrix.variants if variant.recipe == recipe])
    if difference.gained:
        yield top.of(RECIPES_DIFFER.finding(f"{ours} has variants that {theirs} lacks"), *difference.gained)
    if difference.lost:
        message = f"{theirs} has variants that {ours} lacks: {', '.join(v.id for v in difference.lost)}"
        yield top.of(RECIPES_DIFFER.finding(message))
    by_id = {variant.id: variant for _, variant in difference.kept}
    for change in difference.changes:
        sides = f"{change.after or 'nothing'} in {ours}, {change.before or 'nothing'} in {theirs}"
        finding = RECIPES_DIFFER.finding(f"{change.package}, {change.section}: {sides}")
        yield replace(_place(change, by_id[change.variants[0]]).of(finding), variants=change.variants)


def _place(change: Change, variant: Variant) -> Place:
    packages = packages_of([variant])
    package = next((package for package in packages if package.output.name == change.package), packages[0])
    for spec in package.sections.get(change.section, ()):
        if spec_name(spec) == change.name:
            return package.place_of(spec, change.section)
    return package.find(rf"^\s*{change.section.removeprefix('build_').partition(' ')[0]}:")
