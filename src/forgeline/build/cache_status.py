"""Decide whether a package in the channel is up to date, and if not, why."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline.build.channel import LocalChannel, package_name
from forgeline.build.package_info import built_at, interface_digest
from forgeline.build.plan import BuildPlan
from forgeline.build.record import BuildRecord, Inputs
from forgeline.feedstock import Output, Variant
from forgeline.feedstock.environments import SolvedVariant
from forgeline.feedstock.sources import input_files, unpinned_sources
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
    published = _published(plan.channel)
    statuses = []
    for output in variant.outputs:
        alone = replace(variant, outputs=(output,))
        inputs = Inputs(
            builder=plan.builder_versions[variant.recipe.builder],
            recipe=hashlib.sha256(
                json.dumps([part.recipe for part in _parts(output)], sort_keys=True).encode()
            ).hexdigest(),
            pins=dict(output.config),
            files=file_digests(alone, plan),
            dependencies=dict(_dependencies(alone, plan, siblings)),
        )
        package, record = published.get((output.subdir, output.stem), (None, None))
        reasons = [f"its source {address} is not pinned" for address in unpinned_sources(alone)]
        if package is None or record is None:
            reasons = ["it is not in the channel"]
        elif files.sha256(package) != record.sha256:
            reasons = [f"{package.name} is damaged or was altered"]
        else:
            reasons += _changes(record.inputs, inputs)
        statuses.append(
            CacheStatus(output=output, inputs=inputs, package=package, record=record, reasons=tuple(reasons))
        )
    return _with_dependents(statuses, plan.solved[variant.id])


def after_publishing(statuses: Sequence[CacheStatus], channel: LocalChannel) -> list[CacheStatus]:
    """The statuses after the outdated outputs have been built and published."""
    published = _published(channel)
    entries = (published[one.output.subdir, one.output.stem] for one in statuses)
    return [
        replace(one, package=package, record=record, reasons=())
        for one, (package, record) in zip(statuses, entries, strict=True)
    ]


def _published(channel: LocalChannel) -> dict[tuple[str, str], tuple[Path, BuildRecord]]:
    """The newest package of each output, by its subdir and its name in the matrix."""
    by_age = sorted(channel.records(), key=lambda entry: entry[0].stat().st_mtime)
    return {(package.parent.name, record.output): (package, record) for package, record in by_age}


def _with_dependents(statuses: Sequence[CacheStatus], solved: SolvedVariant) -> list[CacheStatus]:
    """Also mark an output outdated if it is built against an outdated one of the same recipe."""
    by_stem = {one.output.stem: one for one in statuses}
    uses = [
        (environment.output.stem, used)
        for environment in solved.environments
        if environment.kind in ("build", "host") and environment.output.stem in by_stem
        for record in environment.records
        if not record.file_name and (used := str(record)) in by_stem
    ]
    while late := [(user, used) for user, used in uses if _needs_rebuild_after(by_stem[user], by_stem[used])]:
        for user, used in late:
            reason = f"it is built against {by_stem[used].output.name}, which changed"
            by_stem[user] = replace(by_stem[user], reasons=(reason,))
    return [by_stem[one.output.stem] for one in statuses]


def _needs_rebuild_after(user: CacheStatus, used: CacheStatus) -> bool:
    if user.reasons or not user.package:
        return False
    return bool(used.reasons) or not used.package or built_at(used.package) > built_at(user.package)


def file_digests(variant: Variant, plan: BuildPlan) -> dict[str, str]:
    paths = (
        path for path in input_files(variant, plan.matrix.feedstock) if plan.channel.path not in path.parents
    )
    return {os.path.relpath(path, variant.recipe.folder): _file_digest(path) for path in paths}


def _file_digest(path: Path) -> str:
    """For a link, both its target's name and its content count: a script may read through it."""
    content = (
        files.sha256(path) + ("+x" if path.stat().st_mode & 0o100 else "") if path.is_file() else "absent"
    )
    if not path.is_symlink():
        return content
    return f"{content}, link {hashlib.sha256(bytes(path.readlink())).hexdigest()}"


def _dependencies(variant: Variant, plan: BuildPlan, siblings: Sequence[Path]) -> Iterator[tuple[str, str]]:
    by_name = {package_name(package): package for package in siblings}
    for environment in plan.solved[variant.id].environments:
        if environment.kind in ("build", "host") and environment.output in _parts(*variant.outputs):
            for record in environment.records:
                sibling = None if record.file_name else by_name.get(record.name)
                shared = "" if environment.output in variant.outputs else "shared "
                yield (
                    f"{shared}{environment.kind}/{record.name}",
                    _identity(record, environment.kind, sibling),
                )


def _parts(output: Output) -> list[Output]:
    return [output, output.shared_build] if output.shared_build else [output]


def _identity(record: PackageRecord, kind: str, sibling: Path | None) -> str:
    """A sibling in `host` counts by its headers only; one in `build`, by its whole file."""
    digest = record.sha256
    if sibling:
        digest = interface_digest(sibling) if kind == "host" else files.sha256(sibling)
    return f"{record.version} {record.build} {digest}".rstrip()


def _changes(old: Inputs, new: Inputs) -> Iterator[str]:
    if old.builder != new.builder:
        yield f"the builder was {old.builder}"
    changed = {
        "pins": _differing(old.pins, new.pins),
        "files": _differing(old.files, new.files),
        "dependencies": _differing(old.dependencies, new.dependencies),
    }
    for what, names in changed.items():
        if names:
            yield f"{what} changed: {join_words(names)}"
    if old.recipe != new.recipe and not any(changed.values()):
        yield "the recipe renders differently"


def _differing(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
