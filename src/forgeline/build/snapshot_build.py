"""Run the builder on a snapshot, and work out exactly what its packages were built from."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from forgeline.build.cache_status import CacheStatus, with_built_against
from forgeline.build.fingerprints import change_times
from forgeline.build.plan import BuildPlan
from forgeline.build.record import UNKNOWN, Inputs
from forgeline.build.snapshot import Snapshot
from forgeline.build.source_cache import SourceCache
from forgeline.builders.protocol import BuildRequest
from forgeline.feedstock import Variant
from forgeline.feedstock.sources import remote_sources
from forgeline.findings import Finding
from forgeline.rules.build import LINE_ENDS, UNDECLARED_INPUT
from forgeline.util import files
from forgeline.util.text import join_words


@dataclass(frozen=True, kw_only=True)
class Attempt:
    succeeded: bool
    statuses: Sequence[CacheStatus]
    """With the inputs that the builder really had."""
    findings: tuple[Finding, ...]
    missing: frozenset[str]
    """Files of the project that the build wanted and the snapshot lacked, from the recipe's folder."""


class SnapshotBuild:
    """One run of a builder. Making it takes the snapshot."""

    def __init__(
        self,
        variant: Variant,
        plan: BuildPlan,
        statuses: Sequence[CacheStatus],
        folder: Path,
        also_read: Iterable[str] = (),
    ) -> None:
        self._variant, self._plan = variant, plan
        self._folder = variant.recipe.folder.resolve()
        fresh = plan.new_fingerprints()
        fresh.commit = plan.fingerprints.commit  # all variants get the same commit
        # The outputs share the snapshot, so a file that is there for one can be read by another unnoticed.
        wanted = sorted({*also_read, *(name for one in statuses for name in _still_read(one))})
        listings = [fresh.listing(variant, one.output, wanted) for one in statuses]
        self.listings = listings
        # These are read where they are, so only their change times can show an edit that was undone.
        watched = {path for one in listings for path in one.by_absolute_path}
        self._times = change_times(watched | {f for one in listings for f in one.absolute_folders})
        self._snapshot = Snapshot(folder / "snapshot", variant, listings, plan.not_inputs)
        self._statuses = []
        for one, listing in zip(statuses, listings, strict=True):
            read = fresh.inputs(variant, one.output, wanted, listing=listing, copy_of=self._snapshot.copy_of)
            inputs = replace(read, builder=one.inputs.builder, dependencies=one.inputs.dependencies)
            self._statuses.append(replace(one, inputs=inputs))
        self._normalized = self._snapshot.normalize_text()
        self._snapshot.watch_links()
        self._mentions: list[str] = []

    def as_original(self, line: str) -> str:
        """A line of the builder's output, with the paths of the user's own files."""
        if (root := f"{self._snapshot.root}/") in line:
            self._mentions = [*self._mentions[-99:], line]
        return line.replace(root, "/")

    def run(self, build: Callable[[BuildRequest], bool]) -> Attempt:
        variant, plan = self._variant, self._plan
        commit_of = partial(plan.fingerprints.commit, self._folder)
        sources = SourceCache(variant.recipe.builder.name, remote_sources(variant), commit_of)
        with sources.use(partial(plan.new_fingerprints().commit, self._folder)) as source_cache:
            succeeded = build(
                BuildRequest(
                    recipe=self._snapshot.recipe,
                    pins=variant.pins,
                    platform=variant.platform,
                    build_platform=variant.build_platform,
                    source_cache=source_cache,
                )
            )
        undeclared_reads = self._snapshot.undeclared_reads(self._mentions)
        root = plan.matrix.feedstock.root
        # A source may well be beside the feedstock.
        top = (files.repository_root(root) or root).parent
        nearby = {path for path in undeclared_reads if path.is_relative_to(top)}
        outside = self._names(undeclared_reads - nearby)
        edited = self._names(
            path for path, time in change_times(self._times).items() if time != self._times[path]
        )
        statuses = [
            replace(one, inputs=_mark_uncertain(one.inputs, edited, outside, has_moved=sources.has_moved))
            for one in self._statuses
        ]
        return Attempt(
            succeeded=succeeded,
            statuses=with_built_against(statuses, plan.solved[variant.id]),
            findings=tuple(self._findings(outside)),
            missing=frozenset(self._names(nearby)),
        )

    def _names(self, paths: Iterable[Path]) -> list[str]:
        return sorted(os.path.relpath(path, self._folder) for path in paths)

    def _findings(self, outside: Sequence[str]) -> Iterator[Finding]:
        for script in self._normalized:
            name = os.path.relpath(script, self._folder)
            yield LINE_ENDS.finding(
                f"{name} was saved for Windows, and was built from a copy that bash can read"
            )
        also_read = dict.fromkeys(name for one in self._statuses for name in one.inputs.also_read)
        if read := [*outside, *also_read]:
            effect = "so it is built every time" if outside else "which now counts as an input"
            yield UNDECLARED_INPUT.finding(f"the build reads {join_words(read)}, {effect}")


def _still_read(status: CacheStatus) -> Sequence[str]:
    """What the last build also read. Once the recipe or a script has changed, that is found out anew."""
    old, new = status.record.inputs if status.record else status.inputs, status.inputs
    scripts = (name for name in new.files if name.endswith((".sh", ".py")) and not name.startswith("../"))
    is_same = old.recipe == new.recipe and all(old.files.get(name) == new.files[name] for name in scripts)
    return new.also_read if is_same else ()


def with_missing_files(statuses: Sequence[CacheStatus], names: Iterable[str]) -> list[CacheStatus]:
    return [replace(one, inputs=_mark_uncertain(one.inputs, (), sorted(names))) for one in statuses]


def _mark_uncertain(
    inputs: Inputs, edited: Sequence[str], outside: Sequence[str], *, has_moved: bool = False
) -> Inputs:
    """Record the inputs that changed during the build or were outside the snapshot, to force a rebuild."""

    def unknown_if_edited(digests: Mapping[str, str]) -> dict[str, str]:
        return {name: UNKNOWN if name in edited else digest for name, digest in digests.items()}

    return replace(
        inputs,
        files=unknown_if_edited(inputs.files),
        other_files=unknown_if_edited(inputs.other_files),
        commits=dict.fromkeys(inputs.commits, UNKNOWN) if has_moved else inputs.commits,
        unpinned=[
            *inputs.unpinned,
            *(f"it reads {name}, which is outside the snapshot" for name in outside),
            *(
                f"{name} changed during the last build"
                for name in edited
                if name not in {**inputs.files, **inputs.other_files}
            ),
        ],
    )
