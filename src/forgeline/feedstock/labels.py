"""Readable labels for variants, and short descriptions of sets of them."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations

from forgeline.feedstock.matrix import Variant
from forgeline.feedstock.variant_ids import CUDA_KEYS

_UNFOLDED = 3
_MAX_AXES = 8

_Terms = frozenset[tuple[str, str]]


def label(variant: Variant) -> str:
    """`hdf5=2 qt=none` for `hdf52-no_qt_version`. An id that reads well is its own label."""
    if not any("=" in text for text in variant.axes.values()):
        return variant.id
    return " ".join(filter(None, (_prefix(variant), *variant.axes.values())))


def fold(ids: Collection[str], variants: Sequence[Variant]) -> str:
    """Describe some of the variants exactly, in few words: `all 12`, `cuda*`, or `cuda13.0 (all Pythons)`."""
    chosen = [variant for variant in variants if variant.id in ids]
    if len(chosen) <= _UNFOLDED or len(chosen) < len(set(ids)):
        labels = {variant.id: label(variant) for variant in chosen}
        return ", ".join(labels.get(id_, id_) for id_ in ids)
    return f"all {len(chosen)}" if len(chosen) == len(variants) else ", ".join(_groups(set(ids), variants))


def _groups(wanted: set[str], variants: Sequence[Variant]) -> Iterator[str]:
    """Cover the wanted variants with the largest groups that hold no other."""
    terms = {variant.id: _terms(variant) for variant in variants}
    members: dict[_Terms, set[str]] = {}
    for variant in variants:
        own = sorted(terms[variant.id])
        for size in range(1, len(own) + 1) if len(own) <= _MAX_AXES else [len(own)]:
            for shared in combinations(own, size):
                members.setdefault(frozenset(shared), set()).add(variant.id)
    groups = {shared: ids for shared, ids in members.items() if ids <= wanted}
    left = set(wanted)
    for variant in (variant for variant in variants if variant.id in left):
        own_groups = (shared for shared, ids in groups.items() if variant.id in ids)
        best = max(own_groups, key=lambda shared: (len(groups[shared] & left), -len(shared)), default=None)
        ids = groups[best] if best else {variant.id}
        left -= ids
        yield (
            _describe(best, [v for v in variants if v.id in ids]) if best and len(ids) > 1 else label(variant)
        )


def _prefix(variant: Variant) -> str:
    """What its id has before its axes: a platform, a recipe, or both."""
    platform, colon, _ = variant.id.rpartition(":")
    return platform + colon + (f"{variant.recipe.name}/" if variant.recipe.name else "")


def _terms(variant: Variant) -> _Terms:
    terms = {("platform", variant.platform), ("recipe", variant.recipe.name), *variant.axes.items()}
    return frozenset(terms | ({("has cuda", "cuda*")} if variant.cuda else set()))


def _describe(shared: _Terms, members: Sequence[Variant]) -> str:
    first, fixed = members[0], dict(shared)
    words = [fixed.get("platform"), fixed.get("recipe") and f"{fixed['recipe']}/"]
    words += [fixed.get("has cuda") if fixed.keys().isdisjoint(CUDA_KEYS) else None]
    words += [text for key, text in first.axes.items() if key in fixed]
    free = {key for v in members for key, text in v.axes.items() if text != first.axes.get(key)}
    if "has cuda" in fixed:
        free -= set(CUDA_KEYS)
    count = (
        "all Pythons"
        if free == {"python"} and len({v.platform for v in members}) == 1
        else f"all {len(members)}"
    )
    return f"{' '.join(filter(None, words)) or 'the top recipe'} ({count})"
