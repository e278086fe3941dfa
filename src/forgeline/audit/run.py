"""The audit from end to end: read, find the dependencies, judge."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline.audit import checks
from forgeline.audit.context import AuditContext
from forgeline.audit.dependencies import find_dependencies
from forgeline.audit.gpu_support import Fit, grid
from forgeline.audit.inputs import enclosing_channels, read_inputs
from forgeline.binary import Package
from forgeline.cuda import Gpu
from forgeline.findings import Finding, merged
from forgeline.model.solutions import DEFAULT_CHANNELS


@dataclass(frozen=True, kw_only=True)
class Audited:
    package: Package
    gpus: Mapping[Gpu, Fit]
    """Empty for a package without GPU code."""
    findings: tuple[Finding, ...]
    """Gravest first. Their `file` is the package's path."""


def audit(
    paths: Iterable[Path],
    *,
    channels: Sequence[str] = DEFAULT_CHANNELS,
    target_gpus: Sequence[Gpu] = (),
    offline: bool = False,
    part_of_matrix: bool = False,
) -> tuple[Audited, ...]:
    """Audit packages, channels, installed environments and single binaries.

    Run dependencies are looked for among the packages themselves, then in the channel that a package lies
    in, then in `channels` (names, URLs or indexed folders). Each of `target_gpus` must be served. One that
    a package's toolkit cannot target may be left to another audited build of the package or, with
    `part_of_matrix`, to a build that is not audited here.
    """
    paths = list(paths)
    packages = read_inputs(paths)
    found = find_dependencies(packages, (*enclosing_channels(paths), *channels), offline=offline)
    grids = [grid(package, target_gpus) for package in packages]
    served = {
        (package.metadata.name, gpu)
        for package, fits in zip(packages, grids, strict=True)
        for gpu, fit in fits.items()
        if package.metadata.name and fit.verdict != "none"
    }
    audited = []
    for package, dependencies, fits in zip(packages, found, grids, strict=True):
        covered = [gpu for gpu in target_gpus if part_of_matrix or (package.metadata.name, gpu) in served]
        context = AuditContext(
            package=package,
            dependencies=dependencies,
            gpus=fits,
            target_gpus=target_gpus,
            served_elsewhere=covered,
        )
        findings = (finding for check in checks.ALL for finding in check(context))
        placed = merged(replace(finding, file=package.path) for finding in findings)
        audited.append(Audited(package=package, gpus=fits, findings=placed))
    return tuple(audited)
