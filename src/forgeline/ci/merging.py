"""Merge the channels that CI jobs built into one, if they cover the whole matrix."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from forgeline.build.channel import LocalChannel
from forgeline.build.record import BuildRecord, read_record, record_path
from forgeline.conda.indexer import packages_in
from forgeline.errors import InputError
from forgeline.feedstock import Selection
from forgeline.findings import Finding
from forgeline.rules.ci import DAMAGED_PACKAGE, MISSING_VARIANT, PACKAGE_CLASH
from forgeline.util import files


@dataclass(frozen=True, kw_only=True)
class MergeResult:
    packages: tuple[Path, ...]
    """In the channel. If there are findings, nothing was added to it."""
    variants: tuple[str, ...]
    findings: tuple[Finding, ...]


@dataclass(frozen=True, kw_only=True)
class _Artifact:
    path: Path
    sha256: str
    record: BuildRecord | None
    """None for a package that forgeline did not build."""

    @classmethod
    def read(cls, path: Path) -> "_Artifact":
        record = read_record(path) if record_path(path).exists() else None
        return cls(path=path, sha256=files.sha256(path), record=record)

    @property
    def name(self) -> str:
        return _name_in_channel(self.path)

    def equals(self, other: "_Artifact") -> bool:
        """Two builds from the same inputs differ in their time stamps alone."""
        same_inputs = self.record and other.record and self.record.inputs == other.record.inputs
        return self.sha256 == other.sha256 or bool(same_inputs)


def merge(results: Sequence[Path], channel: Path, *, only: Sequence[str] = ()) -> MergeResult:
    """Publish the packages of `results` into `channel`: all of them, or none if there is an error.

    Each result is a channel that `build` wrote, or a folder of such. They tell what the matrix was; `only`
    names the variants, or recipes, to take in place of all.
    """
    found = [_Artifact.read(path) for result in results for path in _package_files(result)]
    expected = _expected([package.record for package in found if package.record], only, results)
    if only:
        wanted = set().union(*expected.values())
        found = [package for package in found if package.record and package.record.output in wanted]
    names = {package.name for package in found}
    held = [_Artifact.read(path) for path in packages_in(channel) if _name_in_channel(path) in names]
    findings = (
        *_damaged(found),
        *_damaged(held, fix="Delete it from the channel, and merge again."),
        *_clashes([*held, *found]),
        *_missing(expected, found),
    )
    if findings:
        return MergeResult(packages=(), variants=tuple(expected), findings=findings)
    chosen = {package.name: package.path for package in reversed(found)}
    there = {package.name for package in held}
    LocalChannel(channel).publish([path for name, path in chosen.items() if name not in there])
    return MergeResult(
        packages=tuple(channel / name for name in sorted(chosen)), variants=tuple(expected), findings=()
    )


def _name_in_channel(package: Path) -> str:
    return f"{package.parent.name}/{package.name}"


def _package_files(result: Path) -> list[Path]:
    if not result.is_dir():
        raise InputError(
            "is not a folder", fix="Name the --output-dir of a build.", file=files.display_path(result)
        )
    return [path for folder in (result, *sorted(result.glob("[!.]*/"))) for path in packages_in(folder)]


def _expected(
    records: Sequence[BuildRecord], only: Sequence[str], results: Sequence[Path]
) -> dict[str, set[str]]:
    """The packages of each variant, as NAME-VERSION-BUILD."""
    if not records:
        fix = "Name the --output-dir of each job, with the .build.json files beside its packages."
        raise InputError(
            f"no package in {', '.join(map(files.display_path, results))} was built by forgeline", fix=fix
        )
    matrix: dict[str, set[str]] = {}
    for record in records:
        for id_, outputs in record.matrix.items():
            matrix.setdefault(id_, set()).update(outputs)
    return {id_: matrix[id_] for id_ in Selection(only=only).among(matrix)}


def _damaged(packages: Sequence[_Artifact], *, fix: str | None = None) -> Iterator[Finding]:
    for package in packages:
        if package.record and package.record.sha256 != package.sha256:
            yield DAMAGED_PACKAGE.finding(
                "its SHA-256 is not the one in its build record",
                fix=fix,
                file=files.display_path(package.path),
                variants=[package.record.variant],
            )


def _clashes(packages: Sequence[_Artifact]) -> Iterator[Finding]:
    first: dict[str, _Artifact] = {}
    for package in packages:
        if not package.equals(other := first.setdefault(package.name, package)):
            yield PACKAGE_CLASH.finding(
                f"differs from {files.display_path(other.path)}, which has the same name",
                file=files.display_path(package.path),
                variants=dict.fromkeys(each.record.variant for each in (other, package) if each.record),
            )


def _missing(expected: dict[str, set[str]], found: Sequence[_Artifact]) -> Iterator[Finding]:
    built = {package.record.output for package in found if package.record}
    for id_, outputs in expected.items():
        if lacking := sorted(outputs - built):
            yield MISSING_VARIANT.finding(
                f"{id_} is missing: no result holds {', '.join(lacking)}", variants=[id_]
            )
