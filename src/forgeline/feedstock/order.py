"""Order variants by their dependencies on each other.

A variant's needs follow from the matrix alone, never from the selection or from what a channel happens to
hold, so it is built against the same siblings on a laptop and in every CI job.
"""

import graphlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from forgeline.conda.solver import Solver
from forgeline.errors import InputError
from forgeline.feedstock.matrix import Matrix, Variant
from forgeline.model.specs import spec_name
from forgeline.util import files


@dataclass(frozen=True, kw_only=True)
class BuildOrder:
    variants: tuple[Variant, ...]
    """In dependency order. Fallback recipes whose packages the channels have are left out."""
    needs: Mapping[str, tuple[str, ...]]
    """For each id, the ids of all that it needs, directly or not."""

    def with_needs(self, chosen: Iterable[Variant]) -> tuple[Variant, ...]:
        ids = {id_ for variant in chosen for id_ in (variant.id, *self.needs.get(variant.id, ()))}
        return tuple(variant for variant in self.variants if variant.id in ids)

    def stages(self, chosen: Iterable[Variant]) -> list[tuple[Variant, ...]]:
        """The chosen variants and their needs, in groups that depend only on earlier groups."""
        variants, depth = self.with_needs(chosen), dict[str, int]()
        for variant in variants:
            depth[variant.id] = max((depth[id_] + 1 for id_ in self.needs[variant.id]), default=0)
        return [tuple(v for v in variants if depth[v.id] == stage) for stage in sorted(set(depth.values()))]


def build_order(matrix: Matrix, solver: Solver) -> BuildOrder:
    """Order the variants. The channels are searched only if there is a fallback recipe."""
    variants = [v for v in matrix.variants if not (v.is_fallback and _channels_have(v, solver))]
    providers = _providers(variants, solver)
    needs: dict[str, tuple[str, ...]] = {}
    ordered = _sorted_by_recipe(variants, providers)
    for variant in ordered:
        chosen: dict[str, None] = {}
        # The narrowest requirement goes first, so that what it brings can serve the wider ones.
        for candidates in sorted(providers[variant.id], key=len):
            if not any(candidate.id in chosen for candidate in candidates):
                best = min(candidates, key=lambda candidate: _distance(variant, candidate))
                chosen |= dict.fromkeys((*needs[best.id], best.id))
        needs[variant.id] = tuple(chosen)
    return BuildOrder(variants=tuple(ordered), needs=needs)


def _channels_have(variant: Variant, solver: Solver) -> bool:
    specs = [f"{output.name} =={output.version}" for output in variant.outputs]
    found = {record.name for record in solver.search(specs, variant.channels, variant.platform)}
    return found >= {output.name for output in variant.outputs}


def _requirements(variant: Variant) -> Iterator[str]:
    for output in variant.outputs:
        listed = output.requirements
        yield from (*listed.build, *listed.host, *listed.run)
        for test in output.tests:
            yield from (*test.build, *test.run)


def _providers(variants: Sequence[Variant], solver: Solver) -> dict[str, list[list[Variant]]]:
    """For each variant, and each requirement that other recipes provide, the variants that do."""
    makers: dict[str, list[Variant]] = {}
    for variant in variants:
        for name in {output.name for output in variant.outputs}:
            makers.setdefault(name, []).append(variant)
    offers = [
        (variant, spec, maker, output.record)
        for variant in variants
        for spec in dict.fromkeys(_requirements(variant))
        for maker in makers.get(spec_name(spec), ())
        if maker.recipe != variant.recipe
        for output in maker.outputs
    ]
    matching = solver.matches((spec, record) for _, spec, _, record in offers)
    found: dict[str, dict[str, list[Variant]]] = {variant.id: {} for variant in variants}
    for (variant, spec, maker, _), matches in zip(offers, matching, strict=True):
        if matches:
            found[variant.id].setdefault(spec, []).append(maker)
    return {id_: list(by_spec.values()) for id_, by_spec in found.items()}


def _sorted_by_recipe(
    variants: Sequence[Variant], providers: Mapping[str, list[list[Variant]]]
) -> list[Variant]:
    graph = graphlib.TopologicalSorter({variant.recipe: () for variant in variants})
    for variant in variants:
        graph.add(variant.recipe, *(maker.recipe for makers in providers[variant.id] for maker in makers))
    try:
        recipes = list(graph.static_order())
    except graphlib.CycleError as error:
        cycle = [files.display_path(recipe.file) for recipe in reversed(error.args[1])]
        fix = "Drop one of these requirements, or make the packages outputs of one recipe."
        raise InputError(f"recipes need each other: {' -> '.join(cycle)}", file=cycle[0], fix=fix) from error
    return sorted(variants, key=lambda variant: recipes.index(variant.recipe))


def _distance(variant: Variant, candidate: Variant) -> tuple[bool, int]:
    """Prefer the same CUDA version, then the fewest differences in the keys that both use."""
    differing = sum(candidate.config.get(key, value) != value for key, value in variant.config.items())
    return candidate.cuda != variant.cuda, differing
