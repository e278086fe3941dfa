"""Run `diff`: load both sides, and compare them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from forgeline import settings
from forgeline.diff.gpus import gpu_changes, gpu_code
from forgeline.diff.machines import machine_changes
from forgeline.diff.recipe_files import file_changes
from forgeline.diff.results import Review
from forgeline.diff.settings import pin_changes, setting_changes
from forgeline.diff.sides import opened
from forgeline.diff.sources import checksum_findings, source_changes
from forgeline.feedstock import MatrixOptions, Selection, Variant, find_feedstock
from forgeline.feedstock.compare import Change, Difference, compare, merge_changes
from forgeline.feedstock.options import ALL_PLATFORMS
from forgeline.feedstock.platforms import Matrices, load_platforms, platforms_for
from forgeline.findings import merge_findings


def diff(
    before: Path | str,
    after: Path | str,
    *,
    options: MatrixOptions | None = None,
    selection: Selection | None = None,
) -> Review:
    """Compare two feedstocks. The options apply to both, but their `migrations` only to the second.

    Each side is a path or, as a string, a git revision of the working directory or `REVISION:PATH`.
    """
    options, selection = options or MatrixOptions(), selection or Selection()
    with opened(before) as old, opened(after) as new:
        platforms = [
            platforms_for(find_feedstock(s.path, options.builder), options, selection) for s in (old, new)
        ]
        if options.platform != ALL_PLATFORMS:
            platforms = [list(dict.fromkeys(platforms[0] + platforms[1]))] * 2
        review = _review(
            load_platforms(old.path, replace(options, migrations=()), platforms[0]),
            load_platforms(new.path, options, platforms[1]),
            selection,
        )
    return replace(
        review, findings=tuple(replace(f, file=f.file and new.shown(f.file)) for f in review.findings)
    )


def _review(old: Matrices, new: Matrices, selection: Selection) -> Review:
    before, after = old.variants, new.variants
    difference = compare(before, after)
    if selection != Selection():
        difference = difference.restricted_to({variant.id for variant in selection.of((*before, *after))})
    chosen = settings.load(new.each[0].feedstock.root)
    old_code, new_code = gpu_code(before), gpu_code(after)
    involved = [*difference.gained, *difference.lost, *(variant for _, variant in difference.kept)]
    packages = {(variant.platform, output.name) for variant in involved for output in variant.outputs}
    machines = machine_changes((before, old_code), (after, new_code), chosen.machines)
    return Review(
        **vars(difference),
        recipe_changes=merge_changes(_recipe_changes(difference)),
        files=tuple(file_changes(old, new)),
        gpus=gpu_changes(difference, before, old_code, new_code),
        machines=tuple(change for change in machines if (change.platform, change.package) in packages),
        not_compared=tuple(_not_compared(difference)),
        findings=chosen.apply(
            merge_findings(f for pair in _pairs(difference) for f in checksum_findings(*pair))
        ),
        left_out=new.left_out,
    )


def _pairs(difference: Difference) -> list[tuple[Variant, Variant]]:
    """The kept variants. Where a recipe has kept none, as a migration may cause, its first and its first."""
    pairs = {(new.platform, new.recipe.name, new.id): (old, new) for old, new in difference.kept}
    for new in difference.gained:
        group = new.platform, new.recipe.name
        olds = [old for old in difference.lost if (old.platform, old.recipe.name) == group]
        if olds and not any(key[:2] == group for key in pairs):
            pairs[*group, new.id] = olds[0], new
    return list(pairs.values())


def _recipe_changes(difference: Difference) -> Iterator[Change]:
    for old, new in _pairs(difference):
        yield from source_changes(old, new)
        yield from setting_changes(old, new)
    for old, new in difference.kept:
        yield from pin_changes(
            old, new, [c.name for c in difference.changes if c.name and new.id in c.variants]
        )


def _not_compared(difference: Difference) -> Iterator[str]:
    yield from ("the sources' contents", "the versions that a solver would pick", "CI scripts")
    if difference.gained:
        yield "the requirements of new variants"
    if any(old.recipe.builder.name != new.recipe.builder.name for old, new in _pairs(difference)):
        yield "inline scripts, tests and settings across the two recipe formats"
