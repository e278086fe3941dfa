"""Compare the variants of two matrices, and their packages' requirements."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from forgeline.conda.match_specs import normalize
from forgeline.feedstock.matrix import Variant
from forgeline.feedstock.variant_ids import CI_KEYS
from forgeline.model.outputs import Output
from forgeline.model.specs import spec_name

_STAGING = "staging "


@dataclass(frozen=True, kw_only=True)
class Change:
    """One difference, with the variants that have it. `before` or `after` is None if added or removed."""

    package: str
    section: str
    """`package`, `version`, `build_number`, `noarch`, `track_features`, `inherit` or a requirements list."""
    name: str
    """The dependency; empty for a field of the package itself."""
    before: str | None
    after: str | None
    variants: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Difference:
    gained: tuple[Variant, ...]
    lost: tuple[Variant, ...]
    kept: tuple[tuple[Variant, Variant], ...]
    """Pairs of old and new. Their ids differ if a key started or stopped varying."""
    changes: tuple[Change, ...]

    @property
    def is_empty(self) -> bool:
        return not (self.gained or self.lost or self.changes)

    def restricted_to(self, ids: Collection[str]) -> "Difference":
        kept = tuple((old, new) for old, new in self.kept if old.id in ids or new.id in ids)
        new_ids = {new.id for _, new in kept}
        changes = (replace(c, variants=tuple(i for i in c.variants if i in new_ids)) for c in self.changes)
        return Difference(
            gained=tuple(variant for variant in self.gained if variant.id in ids),
            lost=tuple(variant for variant in self.lost if variant.id in ids),
            kept=kept,
            changes=tuple(change for change in changes if change.variants),
        )


def compare(before: Sequence[Variant], after: Sequence[Variant]) -> Difference:
    """Compare the variants. Build strings are ignored: any change of a pin changes their hashes."""
    kept = _pair_variants(before, after)
    old_ids, new_ids = {old.id for old, _ in kept}, {new.id for _, new in kept}
    return Difference(
        gained=tuple(variant for variant in after if variant.id not in new_ids),
        lost=tuple(variant for variant in before if variant.id not in old_ids),
        kept=tuple(kept),
        changes=merge_changes(change for old, new in kept for change in _changes(old, new)),
    )


def merge_changes(changes: Iterable[Change]) -> tuple[Change, ...]:
    """Merge changes that differ only in their variants."""
    found: dict[Change, dict[str, None]] = defaultdict(dict)
    for change in changes:
        found[replace(change, variants=())].update(dict.fromkeys(change.variants))
    return tuple(replace(change, variants=tuple(ids)) for change, ids in found.items())


def _pair_variants(before: Sequence[Variant], after: Sequence[Variant]) -> list[tuple[Variant, Variant]]:
    """Pair old and new variants: by id, or else if they agree in every key that varies."""
    pairs = []
    for group in dict.fromkeys((variant.platform, variant.recipe.name) for variant in after):
        olds, news = ([v for v in side if (v.platform, v.recipe.name) == group] for side in (before, after))
        axes = (_varying(olds) | _varying(news)) - set(CI_KEYS)
        waiting = {old.id: old for old in olds}
        by_id = {new.id: waiting.pop(new.id) for new in news if new.id in waiting}
        for new in news:
            alike = (old for old in waiting.values() if _is_same_variant(old, new, axes))
            if old := by_id.get(new.id) or next(alike, None):
                waiting.pop(old.id, None)
                pairs.append((old, new))
    return pairs


def _varying(variants: Sequence[Variant]) -> set[str]:
    values = defaultdict(set)
    for variant in variants:
        for key, value in variant.config.items():
            values[key].add(value)
    return {key for key in values if len(values[key]) > 1}


def _is_same_variant(old: Variant, new: Variant, axes: set[str]) -> bool:
    """Compiler versions are ignored: they vary with CUDA, but do not identify a variant."""
    shared = (key for key in axes & set(old.config) & set(new.config) if not key.endswith("_version"))
    return old.cuda == new.cuda and all(old.config[key] == new.config[key] for key in shared)


def _changes(old: Variant, new: Variant) -> Iterator[Change]:
    is_same_format = old.recipe.builder.name == new.recipe.builder.name
    before, after = (_compared_fields(side, with_staging=is_same_format) for side in (old, new))
    for package in before | after:
        is_kept = package in before and package in after
        for section, name in before[package] | after[package] if is_kept else [("package", "")]:
            was, now = (_joined(side.get(package, {}).get((section, name), ())) for side in (before, after))
            whole = (section.removeprefix(_STAGING), name)
            is_reported = whole != (section, name) and before[package].get(whole) != after[package].get(whole)
            if was != now and not is_reported:
                yield Change(
                    package=package, section=section, name=name, before=was, after=now, variants=(new.id,)
                )


def _joined(texts: Iterable[str]) -> str | None:
    return " | ".join(sorted(texts)) or None


def _compared_fields(variant: Variant, *, with_staging: bool) -> dict[str, dict[tuple[str, str], set[str]]]:
    """By package, section and name. One variant may hold several builds of a package, as for each Python."""
    facts: dict[str, dict[tuple[str, str], set[str]]] = defaultdict(lambda: defaultdict(set))
    builds = {output.build for output in variant.outputs}
    for output in variant.outputs:
        facts[output.name]["package", ""].add(output.name)
        for field in ("version", "build_number", "noarch"):
            facts[output.name][field, ""].add(str(getattr(output, field)))
        facts[output.name]["track_features", ""].add(str(len(output.track_features)))
        if with_staging and output.staging:
            exports = "" if output.inherits_run_exports else ", without run_exports"
            facts[output.name]["inherit", ""].add(output.staging.name + exports)
        for section, spec in _requirements(output, with_staging=with_staging):
            name, *rest = normalize(spec).split(" ")
            exact = [*rest[:1], "(exact)"] if rest[1:] and rest[1] in builds else rest
            facts[output.name][section, spec_name(spec)].add(" ".join([name, *exact]))
    return facts


def _requirements(output: Output, *, with_staging: bool) -> Iterator[tuple[str, str]]:
    """`with_staging` lists the staging output's a second time, to show a requirement that only moved."""
    listed = output.requirements
    # What a recipe.yaml inherits from a staging output, a meta.yaml has at its top level.
    for part in output.parts:
        for prefix in ("", _STAGING) if with_staging and part.is_staging else ("",):
            yield from ((f"{prefix}build", spec) for spec in part.requirements.build)
            yield from ((f"{prefix}host", spec) for spec in part.requirements.host)
    yield from (("run", spec) for spec in listed.run)
    for pin in listed.compatible:
        yield "run", f"{pin.name}[compatible {'exact' if pin.exact else f'up to {pin.upper}'}]"
    yield from (("run_constraints", spec) for spec in listed.constraints)
    for kind, exported in listed.run_exports.items():
        yield from (("run_exports" if kind == "weak" else f"run_exports ({kind})", spec) for spec in exported)
    for own in (listed, *([output.staging.requirements] if output.staging else [])):
        yield from (("ignore_run_exports", spec_name(spec)) for spec in own.ignore_run_exports)
        yield from (("ignore_run_exports_from", spec_name(spec)) for spec in own.ignore_run_exports_from)
