"""Read the packages to release from a built channel, and check that they are fit to go out."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline.audit import audit
from forgeline.audit.package_contents import read_published
from forgeline.binary import Package
from forgeline.build.built_packages import BuiltPackage, clashes_in, collect, damage_in
from forgeline.build.record import BuildRecord
from forgeline.conda.operations import Operations
from forgeline.conda.solver import Solver
from forgeline.errors import InputError
from forgeline.feedstock import Selection
from forgeline.findings import Finding
from forgeline.model.records import PackageRecord
from forgeline.rules.build import TEST_SKIPPED
from forgeline.rules.publish import GIVEN_SOURCE, NO_BUILD_RECORD, TAG_MISMATCH
from forgeline.settings import Settings
from forgeline.util.files import display_path
from forgeline.util.text import join_words


@dataclass(frozen=True, kw_only=True)
class ReleasePackage:
    path: Path
    record: PackageRecord
    """Its entry in the index to be."""
    contents: Package
    built: BuildRecord | None

    @property
    def name(self) -> str:
        """Its path within a channel."""
        return f"{self.record.subdir}/{self.record.file_name}"

    @property
    def variants(self) -> tuple[str, ...]:
        return (self.built.variant,) if self.built else ()


@dataclass(frozen=True, kw_only=True)
class Release:
    packages: tuple[ReleasePackage, ...]
    is_whole: bool
    faults: tuple[Finding, ...]
    """What is missing or damaged. No ignore lets these through."""


def read_release(directory: Path, selection: Selection, solver: Solver) -> Release:
    built = collect([directory], selection)
    faults = (*damage_in(built.packages), *clashes_in(built.packages), *built.missing)
    sound = {package.name: package for package in reversed(built.packages) if not package.is_damaged}
    chosen = [sound[name] for name in sorted(sound)]
    records = solver.worker.call(Operations.read_records, [package.path.absolute() for package in chosen])
    packages = tuple(_read(*pair, solver) for pair in zip(chosen, records, strict=True))
    return Release(packages=packages, is_whole=built.is_whole, faults=faults)


def audit_findings(release: Release, channels: Sequence[str], settings: Settings) -> Iterator[Finding]:
    """The errors of each package's audit. Its build record has them, unless the target GPUs have changed."""
    targets = [gpu.name for gpu in settings.target_gpus]
    due = [p.path for p in release.packages if not (p.built and p.built.audited_with == targets)]
    results = (
        audit(due, channels=channels, target_gpus=settings.target_gpus, deep=True, part_of_matrix=True)
        if due
        else ()
    )
    fresh = {path: result.findings for path, result in zip(due, results, strict=True)}
    for package in release.packages:
        file, built = package.contents.path, package.built
        if not built:
            yield NO_BUILD_RECORD.finding(f"{package.record} has no build record", file=file)
        found = (
            *(built.build_findings if built else ()),
            *fresh.get(package.path, built.findings if built else ()),
        )
        for finding in found:
            if finding.severity == "error":
                own = finding.file if built and finding in built.build_findings else None
                yield replace(finding, file=own or file, variants=package.variants)


def record_findings(release: Release) -> Iterator[Finding]:
    """What the build records say against the packages."""
    for package in release.packages:
        if (built := package.built) and built.source:
            message = f"{package.record} was built from {built.source}, and not from its recipe's source"
            yield GIVEN_SOURCE.finding(message, variants=package.variants)
        if built and (built.tests == "skipped" or built.skipped_tests):
            lines = [f"{package.record} had tests skipped when it was built", *built.skipped_tests]
            yield TEST_SKIPPED.finding("\n".join(lines), variants=package.variants, severity="warning")


def check_tag(tag: str, release: Release, solver: Solver) -> Iterator[Finding]:
    """A tag is a version, perhaps after a `v` or a name. Empty packages, like cpuonly, do not count."""
    packages = [package for package in release.packages if package.contents.files] or release.packages
    versions = list(dict.fromkeys(package.record.version for package in packages))
    named = re.sub(r"^(.*?[-_/])??[vV]?(?=\d)", "", tag.removeprefix("refs/tags/")).replace("-", "")
    with suppress(InputError):
        ranks = solver.version_ranks([named, *versions])
        if ranks[named] in map(ranks.get, versions):
            return
    yield TAG_MISMATCH.finding(f"the tag is {tag}, but the packages have version {join_words(versions)}")


def _read(package: BuiltPackage, record: PackageRecord | str, solver: Solver) -> ReleasePackage:
    file = display_path(package.path)
    if isinstance(record, str):
        raise InputError(f"is not a conda package: {record}", file=file, fix="Take it out of the folder.")
    if record.subdir != package.path.parent.name:
        raise InputError(f"is a package for {record.subdir}", file=file, fix="Move it to that subdir.")
    contents = replace(read_published(record, solver.worker), path=file)
    return ReleasePackage(path=package.path, record=record, contents=contents, built=package.record)
