"""Find the builds of the release before, and the counterpart of each in the new release."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from forgeline.audit.toolkit import pinned_toolkit
from forgeline.binary import Metadata, Package
from forgeline.model.flavors import flavor_of, is_cuda_build
from forgeline.model.records import PackageRecord

Build = Metadata | PackageRecord


@dataclass(frozen=True, kw_only=True)
class Upgrade:
    """Two releases of one package, on one platform."""

    old: Sequence[Package]
    new: Sequence[Package]
    exports: Mapping[str, Sequence[str]]
    """By an old build's path: the run_exports of its release that admit both it and its counterpart."""
    siblings: Sequence[Package]
    """The other packages of the new release, to which a library may have moved."""

    @cached_property
    def pairs(self) -> list[tuple[Package, Package]]:
        return pairs_of(self.old, self.new)


def pairs_of(old: Sequence[Package], new: Sequence[Package]) -> list[tuple[Package, Package]]:
    """Each old build, with the new one that its users would most likely move to."""
    return [(one, max(new, key=lambda other: _likeness(one.metadata, other.metadata))) for one in old]


def release_before(
    new: Sequence[Metadata], published: Sequence[PackageRecord], ranks: Mapping[str, int], *, is_whole: bool
) -> list[PackageRecord]:
    """The latest build of each variant before `new`, which has one version. All have the same name.

    Build numbers also rank variants, so a published build of the same version is earlier only if a new one
    of its own flavor has a higher number. Unless `is_whole`, only those closest to the new builds are kept.
    """
    version = ranks[new[0].version]
    numbers = {flavor_of(build.build): build.build_number for build in new}
    found = [
        record
        for record in published
        if ranks[record.version] == version and record.build_number < numbers.get(flavor_of(record.build), 0)
    ]
    if not found:
        previous = max((ranks[r.version] for r in published if ranks[r.version] < version), default=None)
        found = [record for record in published if ranks[record.version] == previous]
    found.sort(key=lambda record: (record.build_number, record.timestamp))
    highest = {flavor_of(record.build): record.build_number for record in found}
    latest = list({str(r): r for r in found if r.build_number == highest[flavor_of(r.build)]}.values())
    if is_whole or not latest:
        return latest
    return list(dict.fromkeys(max(latest, key=lambda record: _likeness(record, build)) for build in new))


def _likeness(one: Build, other: Build) -> tuple[bool, int, float, float]:
    """Greater for builds that are more alike: by CPU or GPU, by toolkit, by build string, by dependencies."""
    majors = [toolkit.version.major for toolkit in map(pinned_toolkit, (one, other)) if toolkit]
    return (
        is_cuda_build(one) == is_cuda_build(other),
        -abs(majors[0] - majors[1]) if len(majors) == 2 else 0,
        SequenceMatcher(None, flavor_of(one.build), flavor_of(other.build)).ratio(),
        len({*one.depends} & {*other.depends}),
    )
