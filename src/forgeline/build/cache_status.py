"""Whether a published package is still what its recipe would give, and if not, why."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline.build.channel import Channel, package_name
from forgeline.build.package_info import built_at, interface_digest
from forgeline.build.plan import Plan
from forgeline.build.record import BuildRecord, Inputs
from forgeline.feedstock import Output, Variant
from forgeline.feedstock.environments import SolvedVariant
from forgeline.feedstock.sources import input_files, moving_sources
from forgeline.model.records import PackageRecord
from forgeline.util import files
from forgeline.util.text import listing


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One output's inputs as they are now, held against what the channel has."""

    output: Output
    inputs: Inputs
    package: Path | None
    record: BuildRecord | None
    reasons: tuple[str, ...]
    """Why it has to be built. Empty if the published package stands."""


def assess(variant: Variant, plan: Plan, siblings: Sequence[Path]) -> list[Standing]:
    """`siblings` are the published packages of the variants that this one needs."""
    published = _published(plan.channel)
    standings = []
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
        reasons = [f"its source {address} is not pinned" for address in moving_sources(alone)]
        if package is None or record is None:
            reasons = ["it is not in the channel"]
        elif files.sha256(package) != record.sha256:
            reasons = [f"{package.name} is damaged or was altered"]
        else:
            reasons += _changes(record.inputs, inputs)
        standings.append(
            Standing(output=output, inputs=inputs, package=package, record=record, reasons=tuple(reasons))
        )
    return _with_dependents(standings, plan.solved[variant.id])


def republished(standings: Sequence[Standing], channel: Channel) -> list[Standing]:
    """The same outputs, once those that did not stand have been built and published."""
    published = _published(channel)
    entries = (published[one.output.subdir, one.output.stem] for one in standings)
    return [
        replace(one, package=package, record=record, reasons=())
        for one, (package, record) in zip(standings, entries, strict=True)
    ]


def _published(channel: Channel) -> dict[tuple[str, str], tuple[Path, BuildRecord]]:
    """The newest package of each output, by its subdir and its name in the matrix."""
    by_age = sorted(channel.records(), key=lambda entry: entry[0].stat().st_mtime)
    return {(package.parent.name, record.output): (package, record) for package, record in by_age}


def _with_dependents(standings: Sequence[Standing], solved: SolvedVariant) -> list[Standing]:
    """An output follows those of its own recipe that it is built against, though their sources differ."""
    settled = {one.output.stem: one for one in standings}
    uses = [
        (environment.output.stem, used)
        for environment in solved.environments
        if environment.kind in ("build", "host") and environment.output.stem in settled
        for record in environment.records
        if not record.file_name and (used := str(record)) in settled
    ]
    while late := [(user, used) for user, used in uses if _lags(settled[user], settled[used])]:
        for user, used in late:
            reason = f"it is built against {settled[used].output.name}, which changed"
            settled[user] = replace(settled[user], reasons=(reason,))
    return [settled[one.output.stem] for one in standings]


def _lags(user: Standing, used: Standing) -> bool:
    if user.reasons or not user.package:
        return False
    return bool(used.reasons) or not used.package or built_at(used.package) > built_at(user.package)


def file_digests(variant: Variant, plan: Plan) -> dict[str, str]:
    paths = (
        path for path in input_files(variant, plan.matrix.feedstock) if plan.channel.path not in path.parents
    )
    return {os.path.relpath(path, variant.recipe.folder): _file_digest(path) for path in paths}


def _file_digest(path: Path) -> str:
    """The builder copies a link as a link, but a script may read through it: both count."""
    content = (
        files.sha256(path) + ("+x" if path.stat().st_mode & 0o100 else "") if path.is_file() else "absent"
    )
    if not path.is_symlink():
        return content
    return f"{content}, link {hashlib.sha256(bytes(path.readlink())).hexdigest()}"


def _dependencies(variant: Variant, plan: Plan, siblings: Sequence[Path]) -> Iterator[tuple[str, str]]:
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
    """A sibling that is only linked against counts by its headers; one that runs in the build, as a whole."""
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
            yield f"{what} changed: {listing(names)}"
    if old.recipe != new.recipe and not any(changed.values()):
        yield "the recipe renders differently"


def _differing(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
