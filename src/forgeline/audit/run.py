"""Run an audit: read the packages, find their dependencies, and run the checks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline.audit import checks, releases
from forgeline.audit.context import AuditContext
from forgeline.audit.dependencies import ChannelDependencies
from forgeline.audit.environments import environments_of
from forgeline.audit.gpu_support import GpuSupport, support_table
from forgeline.audit.inputs import enclosing_channels, read_inputs
from forgeline.audit.published import locate_inputs
from forgeline.binary import Package
from forgeline.conda.solver import Solver
from forgeline.cuda import Gpu
from forgeline.findings import Finding, merge_findings
from forgeline.model.solutions import DEFAULT_CHANNELS


@dataclass(frozen=True, kw_only=True)
class PackageAudit:
    package: Package
    gpus: Mapping[Gpu, GpuSupport]
    """Empty for a package without GPU code."""
    findings: tuple[Finding, ...]
    """Sorted by severity. Their `file` is the package's path."""


def audit(
    inputs: Iterable[Path | str],
    *,
    channels: Sequence[str] = DEFAULT_CHANNELS,
    target_gpus: Sequence[Gpu] = (),
    offline: bool = False,
    deep: bool = False,
    part_of_matrix: bool = False,
    against: str | None = None,
) -> tuple[PackageAudit, ...]:
    """Audit packages, channels, installed environments and single binaries.

    A string that is not a path is a match spec. `deep` downloads the dependencies whose symbols are needed.
    Run dependencies are looked for among the packages themselves, then in the channel that a package is
    in, then in `channels` (names, URLs or indexed folders). Each of `target_gpus` must be served. One that
    a package's toolkit cannot target may be left to another audited build of the package or, with
    `part_of_matrix`, to a build that is not audited here. The channel `against` has the release before.
    """
    with Solver(offline=offline) as solver:
        paths = locate_inputs(inputs, channels, solver)
        packages = read_inputs(paths)
        uninstalled = [package for package in packages if not package.installed]
        published = ChannelDependencies(
            solver, (*enclosing_channels(paths), *channels), uninstalled, deep=deep
        )
        tables = [support_table(package, target_gpus) for package in packages]
        served = {
            (package.metadata.name, gpu)
            for package, table in zip(packages, tables, strict=True)
            for gpu, support in table.items()
            if package.metadata.name and support.verdict != "none"
        }
        contexts = (
            AuditContext(
                package=package,
                environment=environment,
                gpus=table,
                target_gpus=target_gpus,
                served_elsewhere=[
                    gpu for gpu in target_gpus if part_of_matrix or (package.metadata.name, gpu) in served
                ],
            )
            for package, environment, table in zip(
                packages, environments_of(packages, published), tables, strict=True
            )
        )
        changes = [*releases.compare_versions(uninstalled, solver)]
        if against:
            is_whole = any(path.is_dir() for path in paths)
            changes += releases.compare_with_channel(packages, against, solver, is_whole=is_whole)
        return tuple(_run_checks(context, changes) for context in contexts)


def _run_checks(context: AuditContext, changes: Sequence[Finding]) -> PackageAudit:
    package = context.package
    findings = (replace(finding, file=package.path) for check in checks.ALL for finding in check(context))
    own = (finding for finding in changes if finding.file == package.path)
    return PackageAudit(package=package, gpus=context.gpus, findings=merge_findings((*findings, *own)))
