"""Collect the packages that builds left in their channels, and check that they are the whole matrix."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from forgeline.build.package_info import differing_files
from forgeline.build.record import BuildRecord, read_record, record_path
from forgeline.build.staleness import PresentMatrix
from forgeline.conda.indexer import packages_in
from forgeline.errors import InputError
from forgeline.feedstock import Selection
from forgeline.findings import Finding
from forgeline.rules.ci import DAMAGED_PACKAGE, MISSING_VARIANT, PACKAGE_CLASH
from forgeline.util import files

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class BuiltPackage:
    path: Path
    sha256: str
    record: BuildRecord | None
    """None for a package that forgeline did not build."""

    @classmethod
    def read(cls, path: Path) -> "BuiltPackage":
        record = read_record(path) if record_path(path).exists() else None
        return cls(path=path, sha256=files.sha256(path), record=record)

    @property
    def name(self) -> str:
        return name_in_channel(self.path)

    @property
    def is_damaged(self) -> bool:
        return self.record is not None and self.record.sha256 != self.sha256

    def equals(self, other: "BuiltPackage") -> bool:
        """Two builds from the same inputs count as one. Where the inputs are in doubt, the files decide."""
        if self.sha256 == other.sha256:
            return True
        if self.is_damaged or other.is_damaged:  # that is reported, and they may not be readable
            return (
                self.record is not None
                and other.record is not None
                and self.record.inputs == other.record.inputs
            )
        if not (self.record and other.record and self.record.inputs == other.record.inputs):
            return False
        return self.record.inputs.is_certain or all(
            name.startswith("info/") for name in differing_files(self.path, other.path)
        )


@dataclass(frozen=True, kw_only=True)
class BuiltMatrix:
    packages: tuple[BuiltPackage, ...]
    """Those of the selected variants that are not stale. Several results may hold the same one."""
    variants: tuple[str, ...]
    is_whole: bool
    """Whether the selection left no variant out."""
    missing: tuple[Finding, ...]


def collect(results: Sequence[Path], selection: Selection) -> BuiltMatrix:
    """Each result is a channel that `build` wrote, or a folder of such. They tell what the matrix was."""
    channels = [folder for result in results for folder in _channels_in(result)]
    found = [BuiltPackage.read(path) for folder in channels for path in packages_in(folder)]
    if not (records := {package.path: package.record for package in found if package.record}):
        fix = "Name the --output-dir of a build, with the .build.json files beside its packages."
        raise InputError(
            f"no package in {', '.join(map(files.display_path, results))} was built by forgeline", fix=fix
        )
    damaged = {package.path for package in found if package.is_damaged}
    present = PresentMatrix(channels, records, unreadable=damaged)
    expected = {id_: present.variants[id_] for id_ in selection.among(present.variants)}
    for path, why in present.stale.items():
        _log.info("%s is left out: it %s", files.display_path(path), why)
    stale = {records[path].output: why for path, why in present.stale.items()}
    found = [package for package in found if package.path not in present.stale]
    if selection != Selection():
        wanted = set().union(*expected.values())
        found = [package for package in found if package.record and package.record.output in wanted]
    return BuiltMatrix(
        packages=tuple(found),
        variants=tuple(expected),
        is_whole=len(expected) == len(present.variants),
        missing=tuple(_missing(expected, found, stale)),
    )


def name_in_channel(package: Path) -> str:
    return f"{package.parent.name}/{package.name}"


def _channels_in(result: Path) -> list[Path]:
    if not result.is_dir():
        raise InputError(
            "is not a folder", fix="Name the --output-dir of a build.", file=files.display_path(result)
        )
    return [result, *sorted(result.glob("[!.]*/"))]


def damage_in(packages: Sequence[BuiltPackage], *, fix: str | None = None) -> Iterator[Finding]:
    for package in packages:
        if package.record and package.is_damaged:
            yield DAMAGED_PACKAGE.finding(
                "its SHA-256 is not the one in its build record",
                fix=fix,
                file=files.display_path(package.path),
                variants=[package.record.variant],
            )


def clashes_in(packages: Sequence[BuiltPackage]) -> Iterator[Finding]:
    first: dict[str, BuiltPackage] = {}
    for package in packages:
        if not package.equals(other := first.setdefault(package.name, package)):
            yield PACKAGE_CLASH.finding(
                f"differs from {files.display_path(other.path)}, which has the same name",
                file=files.display_path(package.path),
                variants=dict.fromkeys(each.record.variant for each in (other, package) if each.record),
            )


def _missing(
    expected: dict[str, set[str]], found: Sequence[BuiltPackage], stale: Mapping[str, str]
) -> Iterator[Finding]:
    built = {package.record.output for package in found if package.record}
    for id_, outputs in expected.items():
        if lacking := sorted(outputs - built):
            lines = [f"{id_} is missing: no result holds {', '.join(lacking)}"]
            lines += (f"The {stem} that is there {stale[stem]}." for stem in lacking if stem in stale)
            yield MISSING_VARIANT.finding("\n".join(lines), variants=[id_])
