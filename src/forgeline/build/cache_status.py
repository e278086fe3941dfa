"""Decide whether a package in the channel is up to date, and if not, why."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline.build.channel import LocalChannel, package_name
from forgeline.build.package_info import built_at, interface_digest
from forgeline.build.plan import BuildPlan
from forgeline.build.record import UNKNOWN, BuildRecord, Inputs
from forgeline.feedstock import Output, Variant
from forgeline.feedstock.environments import SolvedVariant
from forgeline.model.records import PackageRecord
from forgeline.util import files
from forgeline.util.text import join_words


@dataclass(frozen=True, kw_only=True)
class CacheStatus:
    """One output's current inputs, compared with the package in the channel."""

    output: Output
    inputs: Inputs
    package: Path | None
    record: BuildRecord | None
    reasons: tuple[str, ...]
    """Why it has to be built. Empty if the package is up to date."""


def cache_statuses(variant: Variant, plan: BuildPlan, siblings: Sequence[Path]) -> list[CacheStatus]:
    """The status of each output. `siblings` are the packages of the variants that this one needs."""
    statuses = []
    for output in variant.outputs:
        package, record = plan.channel.find(output)
        inputs = replace(
            plan.fingerprints.inputs(variant, output, record.inputs.also_read if record else ()),
            builder=plan.builder_versions[variant.recipe.builder],
            dependencies=dict(_dependencies(output, plan.solved[variant.id], siblings)),
        )
        if package is None or record is None:
            reasons = ["it is not in the channel"]
        elif files.sha256(package) != record.sha256:
            reasons = [f"{package.name} is damaged or was altered"]
        else:
            reasons = [*changes(record.inputs, inputs)]
            reasons += ["it was built without --isolate"] * (plan.isolate and not record.isolated)
        statuses.append(
            CacheStatus(output=output, inputs=inputs, package=package, record=record, reasons=tuple(reasons))
        )
    return with_built_against(_with_dependents(statuses, plan.solved[variant.id]), plan.solved[variant.id])


def up_to_date(statuses: Sequence[CacheStatus]) -> list[Path]:
    return [one.package for one in statuses if one.package and not one.reasons]


def after_publishing(statuses: Sequence[CacheStatus], channel: LocalChannel) -> list[CacheStatus]:
    """The statuses after the outdated outputs have been built and published."""
    entries = (channel.find(one.output) for one in statuses)
    return [
        replace(one, package=package, record=record, reasons=())
        for one, (package, record) in zip(statuses, entries, strict=True)
    ]


def with_built_against(statuses: Sequence[CacheStatus], solved: SolvedVariant) -> list[CacheStatus]:
    """Add to each output's inputs those of the outputs that it is built against."""
    by_stem, uses = {one.output.stem: one for one in statuses}, _uses(statuses, solved)

    def inputs_of(stem: str, users: frozenset[str]) -> Inputs:
        status = by_stem[stem]
        if users and status.record and not status.reasons:
            return status.record.inputs
        used = sorted(used for user, used in uses if user == stem and used not in users)
        return replace(
            status.inputs, built_against={one: inputs_of(one, users | {stem}).digest for one in used}
        )

    return [replace(one, inputs=inputs_of(one.output.stem, frozenset())) for one in statuses]


def inputs_to_compare(record: BuildRecord, status: CacheStatus, variant: Variant, plan: BuildPlan) -> Inputs:
    """The output's present inputs, with the files that another build of it turned out to read."""
    return replace(
        plan.fingerprints.inputs(variant, status.output, record.inputs.also_read),
        builder=status.inputs.builder,
        dependencies=status.inputs.dependencies,
        built_against=status.inputs.built_against,
    )


def changes(old: Inputs, new: Inputs) -> Iterator[str]:
    """Why a package that was built from `old` is not what `new` would give."""
    yield from dict.fromkeys((*new.unpinned, *old.unpinned))
    if old.builder != new.builder:
        yield f"the builder was {old.builder}"
    changed = {
        "pins": _differing(old.pins, new.pins),
        "files": _differing({**old.files, **old.other_files}, {**new.files, **new.other_files}),
        "commits": _differing(old.commits, new.commits),
        "environment variables": _differing(old.variables, new.variables),
        "dependencies": _differing(old.dependencies, new.dependencies),
    }
    for what, names in changed.items():
        if names:
            yield f"{what} changed: {join_words(names)}"
    if old.recipe != new.recipe and not any(changed.values()):
        yield "the recipe renders differently"


def sibling_digest(package: Path, kind: str) -> str:
    """A sibling in `host` counts by its headers only; one in `build`, by its whole file."""
    return interface_digest(package) if kind == "host" else files.sha256(package)


def _uses(statuses: Sequence[CacheStatus], solved: SolvedVariant) -> list[tuple[str, str]]:
    """Each output with one of the same recipe that it is built against."""
    stems = {one.output.stem for one in statuses}
    return [
        (one.output.stem, used)
        for one in statuses
        for environment in solved.environments
        if environment.kind in ("build", "host") and environment.output in one.output.parts
        for record in environment.records
        if not record.file_name and (used := str(record)) in stems and used != one.output.stem
    ]


def _with_dependents(statuses: Sequence[CacheStatus], solved: SolvedVariant) -> list[CacheStatus]:
    """Also mark an output outdated if it is built against an outdated one of the same recipe."""
    by_stem, uses = {one.output.stem: one for one in statuses}, _uses(statuses, solved)
    while late := [(user, used) for user, used in uses if _needs_rebuild_after(by_stem[user], by_stem[used])]:
        for user, used in late:
            reason = f"it is built against {by_stem[used].output.name}, which changed"
            by_stem[user] = replace(by_stem[user], reasons=(reason,))
    return [by_stem[one.output.stem] for one in statuses]


def _needs_rebuild_after(user: CacheStatus, used: CacheStatus) -> bool:
    if user.reasons or not user.package:
        return False
    return bool(used.reasons) or not used.package or built_at(used.package) > built_at(user.package)


def _dependencies(
    output: Output, solved: SolvedVariant, siblings: Sequence[Path]
) -> Iterator[tuple[str, str]]:
    by_name = {package_name(package): package for package in siblings}
    for environment in solved.environments:
        if environment.kind in ("build", "host") and environment.output in output.parts:
            for record in environment.records:
                sibling = None if record.file_name else by_name.get(record.name)
                shared = "" if environment.output == output else "shared "
                yield (
                    f"{shared}{environment.kind}/{record.name}",
                    _identity(record, environment.kind, sibling),
                )


def _identity(record: PackageRecord, kind: str, sibling: Path | None) -> str:
    digest = sibling_digest(sibling, kind) if sibling else record.sha256
    return f"{record.version} {record.build} {digest}".rstrip()


def _differing(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    names = old.keys() | new.keys()
    return sorted(name for name in names if old.get(name) != new.get(name) or old[name] == UNKNOWN)
