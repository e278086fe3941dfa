"""Order variants by their dependencies on each other.

A variant's needs follow from the matrix alone, never from the selection or from what a channel happens to
hold, so it is built against the same siblings on a laptop and in every CI job.
"""

import graphlib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from forgeline.conda.solver import Solver
from forgeline.errors import InputError
from forgeline.feedstock.matrix import Matrix, Variant
from forgeline.model.outputs import Output
from forgeline.model.specs import spec_name
from forgeline.util import files


@dataclass(frozen=True, kw_only=True)
class BuildOrder:
    variants: tuple[Variant, ...]
    """In dependency order. Fallback recipes whose packages the channels have are left out."""
    needs: Mapping[str, tuple[str, ...]]
    """For each id, the ids of all that it needs, directly or not."""

    @property
    def outputs(self) -> dict[str, list[str]]:
        """For each id, its packages as NAME-VERSION-BUILD."""
        return {variant.id: [output.stem for output in variant.outputs] for variant in self.variants}

    def needs_of(self, variant: Variant) -> list[Variant]:
        """The variants that this one needs, in build order."""
        needs = self.needs[variant.id]
        return [other for other in self.variants if other.id in needs] if needs else []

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
        for candidates in sorted(providers[variant.id], key=lambda candidates: len(candidates.by_id)):
            if not any(id_ in candidates.by_id for id_ in chosen):
                best = candidates.closest_to(variant)
                chosen |= dict.fromkeys((*needs[best.id], best.id))
        needs[variant.id] = tuple(chosen)
    return BuildOrder(variants=tuple(ordered), needs=needs)


class _Candidates:
    """The variants of other recipes that provide one requirement."""

    def __init__(self, variants: Iterable[Variant]) -> None:
        self.by_id = {variant.id: variant for variant in variants}
        self.recipes = list(dict.fromkeys(variant.recipe for variant in self.by_id.values()))
        self._places = {id_: place for place, id_ in enumerate(self.by_id)}
        self._key_sets = list(dict.fromkeys(tuple(variant.config) for variant in self.by_id.values()))
        self._tables: dict[tuple[tuple[str, ...], ...], dict[tuple[str | None, ...], Variant]] = {}
        self._closest: dict[tuple[str | None, ...], Variant] = {}

    def closest_to(self, variant: Variant) -> Variant:
        """The first with the smallest `_distance`."""
        if equal := [found for key_set in self._key_sets if (found := self._first_equal(key_set, variant))]:
            return min(equal, key=lambda found: self._places[found.id])
        values = (variant.cuda, *(variant.config.get(key) for key_set in self._key_sets for key in key_set))
        if values not in self._closest:
            self._closest[values] = min(self.by_id.values(), key=lambda other: _distance(variant, other))
        return self._closest[values]

    def _first_equal(self, key_set: tuple[str, ...], variant: Variant) -> Variant | None:
        """Of the candidates that use the keys `key_set`, the first whose `_distance` is zero."""
        shared = tuple(key for key in key_set if key in variant.config)
        if (key_set, shared) not in self._tables:
            alike = (other for other in reversed(self.by_id.values()) if tuple(other.config) == key_set)
            self._tables[key_set, shared] = {(v.cuda, *map(v.config.get, shared)): v for v in alike}
        return self._tables[key_set, shared].get((variant.cuda, *map(variant.config.get, shared)))


def _channels_have(variant: Variant, solver: Solver) -> bool:
    specs = [f"{output.name} =={output.version}" for output in variant.outputs]
    try:
        found = {record.name for record in solver.search(specs, variant.channels, variant.platform)}
    except InputError:
        return False  # a missing channel is reported when the variant is solved
    return found >= {output.name for output in variant.outputs}


def _requirements(variant: Variant) -> Iterator[str]:
    for part in variant.parts:
        listed = part.requirements
        yield from (*listed.build, *listed.host, *listed.run)
        for test in part.tests:
            yield from (*test.build, *test.run)


def _providers(variants: Sequence[Variant], solver: Solver) -> dict[str, list[_Candidates]]:
    """For each variant, and each requirement that other recipes provide, the variants that do."""
    makers: dict[str, list[tuple[Variant, Output]]] = defaultdict(list)
    by_build: dict[tuple[str, str], list[tuple[Variant, Output]]] = defaultdict(list)
    for variant in variants:
        for output in variant.outputs:
            makers[output.name].append((variant, output))
            by_build[output.name, output.build.lower()].append((variant, output))

    def possible(spec: str) -> list[tuple[Variant, Output]]:
        """A spec that names one build is not tried on all the others."""
        exact = re.fullmatch(r"[\w.-]+ \S+ ([\w.+]+)", spec)
        return by_build[spec_name(spec), exact[1].lower()] if exact else makers[spec_name(spec)]

    wanted = {v.id: [(v.recipe, spec) for spec in dict.fromkeys(_requirements(v))] for v in variants}
    offers = [
        ((recipe, spec), maker, output.record)
        for recipe, spec in dict.fromkeys(need for needs in wanted.values() for need in needs)
        for maker, output in possible(spec)
        if maker.recipe != recipe
    ]
    matching = solver.matches((spec, record) for (_, spec), _, record in offers)
    found = defaultdict(list)
    for need, maker, _ in itertools.compress(offers, matching):
        found[need].append(maker)
    candidates = {need: _Candidates(providing) for need, providing in found.items()}
    return {id_: [candidates[need] for need in needs if need in candidates] for id_, needs in wanted.items()}


def _sorted_by_recipe(
    variants: Sequence[Variant], providers: Mapping[str, list[_Candidates]]
) -> list[Variant]:
    graph = graphlib.TopologicalSorter({variant.recipe: () for variant in variants})
    for variant in variants:
        graph.add(variant.recipe, *(recipe for one in providers[variant.id] for recipe in one.recipes))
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
