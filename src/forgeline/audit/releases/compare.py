"""Read the release before, and run the comparisons."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from forgeline.audit.package_contents import read_published
from forgeline.audit.published import MAX_DOWNLOAD_BYTES
from forgeline.audit.releases import abi, requirements
from forgeline.audit.releases.pairs import Upgrade, pairs_of, release_before
from forgeline.binary import Package
from forgeline.conda import downloads
from forgeline.conda.solver import Solver
from forgeline.errors import InputError
from forgeline.findings import Finding
from forgeline.model.records import PackageRecord
from forgeline.model.specs import spec_name
from forgeline.rules.audit import UNCHECKED_RELEASE
from forgeline.util.text import format_size

_CHECKS: tuple[Callable[[Upgrade], Iterator[Finding]], ...] = (
    abi.loose_run_export,
    requirements.gpus_lost,
    requirements.glibc_raised,
    requirements.driver_raised,
    requirements.size_jump,
)

_Groups = dict[tuple[str, str], list[Package]]
"""Packages by name and subdir."""


def compare_versions(packages: Sequence[Package], solver: Solver) -> Iterator[Finding]:
    """Report `loose-run-export` between successive versions among the packages."""
    for (name, subdir), builds in _grouped(packages).items():
        if len({build.metadata.version for build in builds}) == 1:
            continue
        for old, new in pairwise(_by_version(builds, solver)):
            others = [
                p for p in packages if p.metadata.name != name and p.metadata.subdir in (subdir, "noarch")
            ]
            exporters = [p for p in others if p.metadata.version == old[0].metadata.version]
            siblings = [p for p in others if p.metadata.version == new[0].metadata.version]
            yield from abi.loose_run_export(_upgrade(old, new, exporters, siblings, solver))


def compare_with_channel(
    packages: Sequence[Package], channel: str, solver: Solver, *, is_whole: bool
) -> Iterator[Finding]:
    """`is_whole` says that the packages are all the variants, so that one that is missing was dropped."""
    names_by_subdir: dict[str, list[str]] = {}
    for name, subdir in _grouped(packages):
        names_by_subdir.setdefault(subdir, []).append(name)
    if not names_by_subdir:
        fix = "Audit packages or a channel: a single binary has no name and version to look up."
        raise InputError("there is no package to compare with the release before", fix=fix)
    published = [
        r for subdir, names in names_by_subdir.items() for r in solver.search(names, [channel], subdir)
    ]
    return compare_with_records(packages, published, solver, is_whole=is_whole)


def compare_with_records(
    packages: Sequence[Package], published: Sequence[PackageRecord], solver: Solver, *, is_whole: bool
) -> Iterator[Finding]:
    """Compare the newest version of each package with the release before it among `published`."""
    newest = {key: _by_version(builds, solver)[-1] for key, builds in _grouped(packages).items()}
    earlier: _Groups = {}
    for key, new in newest.items():
        records = [record for record in published if (record.name, record.subdir) == key]
        ranks = solver.version_ranks({new[0].metadata.version, *(record.version for record in records)})
        records = release_before([one.metadata for one in new], records, ranks, is_whole=is_whole)
        earlier[key], why_not = _read(records, solver)
        if why_not:
            yield UNCHECKED_RELEASE.finding(f"{key[0]} was not compared: {why_not}", file=new[0].path)
    for key, old in earlier.items():
        if old:
            upgrade = _upgrade(old, newest[key], _others(earlier, key), _others(newest, key), solver)
            yield from (finding for check in _CHECKS for finding in check(upgrade))


def _read(records: Sequence[PackageRecord], solver: Solver) -> tuple[list[Package], str]:
    """The packages, or why they cannot be had."""
    if not records:
        return [], "the channel has no earlier release of it"
    if (size := sum(record.size for record in records)) > MAX_DOWNLOAD_BYTES:
        return (
            [],
            f"the release before has {format_size(size)}; the limit is {format_size(MAX_DOWNLOAD_BYTES)}",
        )
    packages = []
    for record in records:
        if (package := read_published(record, solver.worker)).damage:
            return [], f"{record.file_name} cannot be read: {package.damage}"
        # What is cached may have been read from another copy.
        packages.append(replace(package, path=str(downloads.download(record, worker=solver.worker))))
    return packages, ""


def _upgrade(
    old: Sequence[Package],
    new: Sequence[Package],
    exporters: Sequence[Package],
    siblings: Sequence[Package],
    solver: Solver,
) -> Upgrade:
    """`exporters` are the rest of the old release: a `-devel` package often exports the library's range."""
    exports = {}
    for one, successor in pairs_of(old, new):
        offered = (spec for package in (one, *exporters) for spec in package.metadata.run_exports)
        specs = dict.fromkeys(spec for spec in offered if spec_name(spec) == one.metadata.name)
        both = [one.metadata.record, successor.metadata.record]
        exports[one.path] = [spec for spec in specs if all(solver.matches((spec, r) for r in both))]
    return Upgrade(old=old, new=new, exports=exports, siblings=siblings)


def _grouped(packages: Iterable[Package]) -> _Groups:
    groups: _Groups = {}
    for package in packages:
        if package.metadata.name and not package.damage:
            groups.setdefault((package.metadata.name, package.metadata.subdir), []).append(package)
    return groups


def _by_version(builds: Sequence[Package], solver: Solver) -> list[list[Package]]:
    """The builds of each version, oldest first."""
    ranks = solver.version_ranks({build.metadata.version for build in builds})
    return [[b for b in builds if ranks[b.metadata.version] == rank] for rank in sorted({*ranks.values()})]


def _others(groups: _Groups, key: tuple[str, str]) -> list[Package]:
    return [
        p
        for other, builds in groups.items()
        if other != key and other[1] in (key[1], "noarch")
        for p in builds
    ]
