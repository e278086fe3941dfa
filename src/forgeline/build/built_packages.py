"""Collect the packages that builds left in their channels, and check that they are the whole matrix."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from forgeline.build.package_info import differing_files
from forgeline.build.record import BuildRecord, read_record, record_path
from forgeline.build.staleness import current_matrices
from forgeline.conda.indexer import packages_in
from forgeline.errors import InputError
from forgeline.feedstock import Selection
from forgeline.findings import Finding
from forgeline.platforms import installs_on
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
        if not (self.record and other.record):
            return False
        is_alike = self.record.inputs == other.record.inputs
        if self.is_damaged or other.is_damaged:  # that is reported, and they may not be readable
            return is_alike
        if is_alike and self.record.inputs.is_certain:
            return True
        # Each platform's jobs build the noarch packages.
        return (is_alike or self.record.platform != other.record.platform) and all(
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
    channels = channels_in(results)
    found = [BuiltPackage.read(path) for folder in channels for path in packages_in(folder)]
    if not (records := {package.path: package.record for package in found if package.record}):
        fix = "Name the --output-dir of a build, with the .build.json files beside its packages."
        raise InputError(
            f"no package in {', '.join(map(files.display_path, results))} was built by forgeline", fix=fix
        )
    damaged = {package.path for package in found if package.is_damaged}
    matrices = current_matrices(channels, records, unreadable=damaged)
    is_qualified = len(matrices) > 1 or any(":" in name for name in selection.only)
    variants = {
        f"{platform}:{id_}" if is_qualified else id_: _Expected(platform, outputs)
        for platform, matrix in matrices.items()
        for id_, outputs in matrix.variants.items()
    }
    expected = {id_: variants[id_] for id_ in selection.among(variants)}
    stale = {path: why for matrix in matrices.values() for path, why in matrix.stale.items()}
    for path, why in stale.items():
        _log.info("%s is left out: it %s", files.display_path(path), why)
    found = [package for package in found if package.path not in stale]
    if selection != Selection():
        found = [package for package in found if any(one.includes(package) for one in expected.values())]
    return BuiltMatrix(
        packages=tuple(found),
        variants=tuple(expected),
        is_whole=len(expected) == len(variants),
        missing=tuple(_missing(expected, found, {records[path].output: why for path, why in stale.items()})),
    )


@dataclass(frozen=True)
class _Expected:
    """The packages of one variant."""

    platform: str
    outputs: set[str]

    def includes(self, package: BuiltPackage) -> bool:
        is_named = package.record is not None and package.record.output in self.outputs
        return is_named and installs_on(package.path.parent.name, self.platform)


def name_in_channel(package: Path) -> str:
    return f"{package.parent.name}/{package.name}"


def channels_in(results: Sequence[Path]) -> list[Path]:
    for result in results:
        if not result.is_dir():
            fix = "Name the --output-dir of a build."
            raise InputError("is not a folder", fix=fix, file=files.display_path(result))
    return [folder for result in results for folder in (result, *sorted(result.glob("[!.]*/")))]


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
    expected: Mapping[str, _Expected], found: Sequence[BuiltPackage], stale: Mapping[str, str]
) -> Iterator[Finding]:
    built = {(package.path.parent.name, package.record.output) for package in found if package.record}
    for id_, one in expected.items():
        if lacking := sorted(s for s in one.outputs if built.isdisjoint([(one.platform, s), ("noarch", s)])):
            lines = [f"{id_} is missing: no result holds {', '.join(lacking)}"]
            lines += (f"The {stem} that is there {stale[stem]}." for stem in lacking if stem in stale)
            yield MISSING_VARIANT.finding("\n".join(lines), variants=[id_])
