"""Carry a plan out, and verify what the target serves afterwards."""

import logging
import time
from collections.abc import Iterator

from forgeline.conda.solver import Solver
from forgeline.errors import UnavailableError
from forgeline.findings import Finding
from forgeline.publish.order import index_order
from forgeline.publish.plan import Plan, read_index
from forgeline.publish.release import Release, ReleasePackage
from forgeline.publish.results import Status
from forgeline.publish.targets import Target
from forgeline.rules.publish import NOT_SERVED
from forgeline.util.text import format_size

INDEXING_SECONDS = 600
"""How long a service may take to list what was uploaded."""

_log = logging.getLogger(__name__)


def upload(plan: Plan, target: Target, solver: Solver) -> dict[str, Status]:
    """Upload one at a time, and then index. At a clash with another publisher, stop and index nothing."""
    statuses = dict(plan.statuses)
    for package in plan.packages:
        if statuses[package.name] == "pending":
            statuses[package.name] = _upload(package, target, solver)
        if statuses[package.name] == "clash":
            return statuses
    # Also when nothing was uploaded: the run before may have ended between two of the index's files.
    for subdir in index_order([package.record for package in plan.packages]):
        added = [package.path.name for package in plan.unlisted if package.record.subdir == subdir]
        target.index(subdir, added, solver.worker)
    return statuses


def verify(plan: Plan, release: Release, target: Target, solver: Solver) -> Iterator[Finding]:
    """Check that the index lists each new package, and download each again."""
    _log.info("Verifying what the target serves")
    patience = INDEXING_SECONDS if target.indexes_itself else 0
    deadline, pause = time.monotonic() + patience, 0.25
    while True:
        listed = {f"{r.subdir}/{r.file_name}": r for r in read_index(target, release, solver)}
        absent = [package for package in plan.unlisted if package.name not in listed]
        if not absent or time.monotonic() + pause > deadline:
            break
        if pause > 2:
            _log.info("Waiting for the server to list %s", absent[0].record)
        time.sleep(pause)
        pause = min(2 * pause, 20)
    for package in plan.unlisted:
        ours = package.record.sha256
        if package in absent:
            problem = "is not in the target's index"
        elif listed[package.name].sha256 not in ("", ours):
            problem = "is in the target's index with another SHA-256"
        elif (served := target.sha256_of(package.name, solver.worker)) != ours:
            problem = "is in the target's index, but " + (
                "other bytes are served" if served else "is not served"
            )
        else:
            continue
        yield NOT_SERVED.finding(
            f"{package.record} {problem}", file=package.contents.path, variants=package.variants
        )


def _upload(package: ReleasePackage, target: Target, solver: Solver) -> Status:
    """Another publisher may get there first. Some servers would let us overwrite that, so look again."""
    if (there := target.sha256_of(package.name, solver.worker)) is None:
        _log.info("Uploading %s (%s)", package.name, format_size(package.record.size))
        try:
            target.upload(package.path, solver.worker)
        except UnavailableError:
            if (there := target.sha256_of(package.name, solver.worker)) is None:
                raise
        else:
            return "uploaded"
    return "skipped" if there == package.record.sha256 else "clash"
