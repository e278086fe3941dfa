"""Compare a release with its target: what is there already, and what the rest would change."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from forgeline.audit.package_contents import read_published
from forgeline.audit.releases import compare_with_records
from forgeline.conda.operations import Operations
from forgeline.conda.solver import MissingChannelError, Solver
from forgeline.errors import UnavailableError
from forgeline.findings import Finding
from forgeline.model.records import PackageRecord
from forgeline.publish.forecast import Forecaster, Outcomes, platforms_of, regressions, unreached
from forgeline.publish.order import upload_order
from forgeline.publish.release import Release, ReleasePackage
from forgeline.publish.results import Status
from forgeline.publish.targets import Target
from forgeline.publish.targets.errors import plain_cause
from forgeline.rules.audit import UNCHECKED_RELEASE
from forgeline.rules.ci import PACKAGE_CLASH
from forgeline.settings import Settings

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Plan:
    published: frozenset[PackageRecord]
    """The target's index, when the plan was made."""
    packages: Sequence[ReleasePackage]
    """In the order of their upload."""
    statuses: Mapping[str, Status]
    """By SUBDIR/NAME."""
    unlisted: Sequence[ReleasePackage]
    """Those that the index lacks: the pending ones, and those that an interrupted publish has uploaded."""
    forecaster: Forecaster
    before: Outcomes
    after: Outcomes
    findings: Sequence[Finding]
    """Without the clashes, and before any is ignored."""


def read_index(target: Target, release: Release, solver: Solver) -> frozenset[PackageRecord]:
    """What the target lists at this moment, for the release's platforms. Nothing, if it is new."""
    solver.worker.call(Operations.read_afresh, target.channel)
    found: set[PackageRecord] = set()
    try:
        for platform in platforms_of(package.record for package in release.packages):
            if names := solver.names([target.channel], platform):
                found.update(solver.search(names, [target.channel], platform))
    except MissingChannelError:
        return frozenset()
    except UnavailableError as error:
        cause = plain_cause(error.message)
        message = f"cannot read the target: {cause}" if cause else error.message
        raise UnavailableError(message, fix=target.access_advice) from error
    return frozenset(found)


def make_plan(
    release: Release, target: Target, channels: Sequence[str], settings: Settings, solver: Solver
) -> Plan:
    published = read_index(target, release, solver)
    listed = {(r.subdir, str(r)): r for r in sorted(published, key=lambda r: r.file_name, reverse=True)}
    by_record = {package.record: package for package in release.packages}
    packages = [by_record[record] for record in upload_order(list(by_record), solver)]
    statuses = {
        p.name: _status(p, listed.get((p.record.subdir, str(p.record))), target, solver) for p in packages
    }
    unlisted = [package for package in packages if (package.record.subdir, str(package.record)) not in listed]
    old, new = list(listed.values()), [package.record for package in unlisted]
    _log.info("Solving for each machine, before and after")
    forecaster = Forecaster(solver, channels, settings.machines, old, list(by_record))
    before = forecaster.with_records(old)
    after = forecaster.with_records([*old, *new]) if new else before
    findings = [*regressions(before, after), *unreached(after, new, solver)]
    findings += _changes_since_last_release(release, unlisted, old, solver)
    return Plan(
        published=published,
        packages=packages,
        statuses=statuses,
        unlisted=unlisted,
        forecaster=forecaster,
        before=before,
        after=after,
        findings=findings,
    )


def clash(package: ReleasePackage) -> Finding:
    return PACKAGE_CLASH.finding(
        f"the target has another {package.record}, and a published file is never replaced",
        fix="Raise the build number and build again. If this package is unchanged, use --skip for it.",
        file=package.contents.path,
        variants=package.variants,
    )


def _status(package: ReleasePackage, listed: PackageRecord | None, target: Target, solver: Solver) -> Status:
    sha256 = listed.sha256 if listed else None
    if not sha256:
        name = f"{listed.subdir}/{listed.file_name}" if listed else package.name
        sha256 = target.sha256_of(name, solver.worker)
    if sha256 is None and not listed:
        return "pending"
    is_same = sha256 == package.record.sha256 or (listed and _is_same_metapackage(package, listed, solver))
    return "skipped" if is_same else "clash"


def _is_same_metapackage(package: ReleasePackage, listed: PackageRecord, solver: Solver) -> bool:
    """Each release builds cpuonly and its like again. They have no files; only their timestamps differ."""
    if package.contents.files or package.record.track_features != listed.track_features:
        return False
    theirs = read_published(listed, solver.worker)
    ours = replace(package.contents.metadata, variant=theirs.metadata.variant)
    return not theirs.files and ours == theirs.metadata


def _changes_since_last_release(
    release: Release, unlisted: Sequence[ReleasePackage], published: Sequence[PackageRecord], solver: Solver
) -> Iterator[Finding]:
    variants = {package.contents.path: package.variants for package in release.packages}
    if not published:
        yield UNCHECKED_RELEASE.finding("the target is new or empty, so there is no release to compare with")
    elif changed := {package.record.name for package in unlisted}:
        contents = [package.contents for package in release.packages]
        names = {package.contents.path: package.record.name for package in release.packages}
        for finding in compare_with_records(contents, published, solver, is_whole=release.is_whole):
            if names[str(finding.file)] in changed:
                yield replace(finding, variants=variants[str(finding.file)])
