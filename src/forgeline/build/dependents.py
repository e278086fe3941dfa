"""Find the published packages that need a changed one at run time, and so have to be tested again."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline.build.cache_status import changes, sibling_digest
from forgeline.build.channel import package_name
from forgeline.build.plan import BuildPlan
from forgeline.build.record import BuildRecord
from forgeline.feedstock import Output, Variant


@dataclass(frozen=True, kw_only=True)
class Dependents:
    """Packages of one variant."""

    variant: Variant
    to_test: tuple[Path, ...]
    published: tuple[Path, ...]
    """All of its packages, and those of the variants that it needs."""


def dependents_of(
    variant: Variant, new: Mapping[str, Path], plan: BuildPlan, finished: Collection[str]
) -> Iterator[Dependents]:
    """`new` are the variant's new packages, by output, and `finished` the variants that are done.

    A package that is out of date is left out, since it may need the very change. So is one that needs another
    package that is yet to be rebuilt: it is tested when the last of them is.
    """
    by_name = {package_name(package): package for package in new.values()}
    waiting = {other.id for other in plan.variants} - {*finished, variant.id}
    for other in plan.order.variants:
        outputs = [*other.outputs, *(output for need in plan.needs(other) for output in need.outputs)]
        if not any(output.stem in new for output in outputs):
            continue
        published = {output.stem: found for output in outputs if (found := plan.channel.find(output))[0]}
        makers = (one for one in (other, *plan.needs(other)) if one.id in waiting)
        coming = {
            output.stem
            for maker in makers
            for output in maker.outputs
            if output.stem not in new
            and not _is_current(maker, output, published.get(output.stem, (None, None))[1], by_name, plan)
        }
        to_test = []
        for output in other.outputs:
            package, record = published.get(output.stem, (None, None))
            if package and record and record.tests == "passed" and output.stem not in new:
                used = _used_to_test(record)
                is_affected = not by_name.keys().isdisjoint(name.rsplit("-", 2)[0] for name in used)
                is_built_against = not new.keys().isdisjoint(record.inputs.built_against)
                if (
                    is_affected
                    and not is_built_against
                    and coming.isdisjoint(used)
                    and _is_current(other, output, record, by_name, plan)
                ):
                    to_test.append(package)
        if to_test:
            old = (package for stem, (package, _) in published.items() if package and stem not in new)
            yield Dependents(variant=other, to_test=tuple(to_test), published=tuple(old))


def _used_to_test(record: BuildRecord) -> Sequence[str]:
    return [
        stem for kind, stems in record.environments.items() if kind not in ("build", "host") for stem in stems
    ]


def _is_current(
    variant: Variant, output: Output, record: BuildRecord | None, new: Mapping[str, Path], plan: BuildPlan
) -> bool:
    """Whether it stays as it is once the `new` packages are published, as far as shows without a solve."""
    if record is None:
        return False
    old = record.inputs
    now = replace(
        plan.fingerprints.inputs(variant, output, old.also_read),
        builder=old.builder,
        dependencies=old.dependencies,
    )
    for kind, name, stem, digest in old.parsed_dependencies():
        if (package := new.get(name)) and not (
            package.name.startswith(f"{stem}.") and digest in ("", sibling_digest(package, kind))
        ):
            return False
    return not any(changes(old, now))
