"""The public API. These wrappers take strings and paths where the internal functions take our own types."""

from collections.abc import Iterable
from pathlib import Path

from forgeline import settings
from forgeline.audit import AuditResult, PackageResult, audit
from forgeline.build import build_matrix, run_package_tests
from forgeline.bump import BumpResult, bump
from forgeline.check import check_feedstock
from forgeline.cuda import find_gpus
from forgeline.diff import diff as diff_matrices
from forgeline.doctor import DoctorResult, diagnose
from forgeline.envs import activated, create_environment, lock_environments
from forgeline.errors import InputError
from forgeline.feedstock import MatrixOptions, Selection, load_matrix
from forgeline.feedstock.options import as_channels, one_or_many
from forgeline.findings import merge_findings
from forgeline.model.solutions import DEFAULT_CHANNELS
from forgeline.picks import MachineResult, PicksResult, default_platform, find_picks, select_machines
from forgeline.publish import PublishResult, publish
from forgeline.publish.targets import Attestation

__all__ = [
    "MatrixOptions",
    "Selection",
    "activated",
    "audit_packages",
    "build_matrix",
    "bump_version",
    "check_feedstock",
    "create_environment",
    "diagnose_environment",
    "diff_matrices",
    "load_matrix",
    "lock_environments",
    "pick_builds",
    "publish_channel",
    "run_package_tests",
]


def audit_packages(
    paths: Path | str | Iterable[Path | str],
    *,
    channels: Path | str | Iterable[Path | str] = DEFAULT_CHANNELS,
    target_gpus: str | Iterable[str] = (),
    offline: bool = False,
    deep: bool = False,
    against: Path | str | None = None,
) -> AuditResult:
    """Audit packages, channels, environments or binaries. No forgeline.toml is read.

    A string that is not a path is a match spec for published builds. `deep` downloads dependencies to read
    their symbols.
    `channels` hold their run dependencies. Each of `target_gpus`, written as `7.0` or `V100`, must be served.
    `against` is a channel that has the release before, to compare with.
    """
    if not (given := [path if isinstance(path, str) else Path(path) for path in one_or_many(paths)]):
        raise InputError("there is nothing to audit", fix="Give at least one path.")
    earlier = as_channels(against)[0] if against else None
    gpus = find_gpus(one_or_many(target_gpus))
    audited = audit(
        given,
        channels=as_channels(channels),
        target_gpus=gpus,
        offline=offline,
        deep=deep,
        against=earlier,
    )
    return AuditResult(
        packages=tuple(map(PackageResult.of, audited)),
        findings=merge_findings(finding for one in audited for finding in one.findings),
    )


def pick_builds(
    specs: str | Iterable[str],
    *,
    channels: Path | str | Iterable[Path | str] = DEFAULT_CHANNELS,
    machines: str | Iterable[str] = (),
    platform: str | None = None,
    cuda_arch: bool = False,
    deep: bool = False,
    offline: bool = False,
) -> PicksResult:
    """Solve the specs on just these channels for each machine. No forgeline.toml is read.

    `machines` are written as for `picks --machine`, and are by default the built-in ones. `cuda_arch` tells
    the solver of each GPU. `deep` downloads the packages, to say whether they run. `platform` is by
    default linux-64 or, with the machine `this`, its own.
    """
    machines = one_or_many(machines)
    found = find_picks(
        one_or_many(specs),
        channels=as_channels(channels),
        machines=select_machines(machines),
        platform=platform or default_platform(machines),
        cuda_arch=cuda_arch,
        deep=deep,
        offline=offline,
    )
    return PicksResult(machines=tuple(map(MachineResult.of, found.machines)), findings=found.findings)


def diagnose_environment(
    prefix: Path | str | None = None, *, machine: str = "this", offline: bool = False
) -> DoctorResult:
    """Say whether an installed environment, by default the active one, works. No forgeline.toml is read.

    `machine` is written as for `picks --machine`. The network is used only to find the commands that fix it.
    """
    return diagnose(None if prefix is None else Path(prefix), machine=machine, offline=offline)


def bump_version(
    version: str,
    path: Path | str = ".",
    *,
    options: MatrixOptions | None = None,
    sha256: str | None = None,
    dry_run: bool = False,
) -> BumpResult:
    """Move a feedstock to a new version. Without `sha256`, the new archive is downloaded to get it."""
    return bump(version, Path(path), options=options or MatrixOptions(), sha256=sha256, dry_run=dry_run)


def publish_channel(
    directory: Path | str,
    to: Path | str,
    *,
    feedstock: Path | str = ".",
    selection: Selection | None = None,
    channels: Path | str | Iterable[Path | str] = DEFAULT_CHANNELS,
    channel_url: str | None = None,
    tag: str | None = None,
    attestation: Path | str | None = None,
    generate_attestation: bool = False,
    store_github_attestation: bool = False,
    dry_run: bool = False,
    records: bool = False,
) -> PublishResult:
    """Release a built channel. If there is an error, nothing is uploaded.

    `to` is written as for `publish --to`. The forgeline.toml of `feedstock` has the ignores and the machines.
    `channels` are all those that users name after the target.
    """
    return publish(
        Path(directory),
        to,
        settings=settings.load(Path(feedstock)),
        selection=selection or Selection(),
        channels=as_channels(channels),
        channel_url=channel_url,
        tag=tag,
        attestation=Attestation(
            file=Path(attestation) if attestation else None,
            generate=generate_attestation,
            store_on_github=store_github_attestation,
        ),
        dry_run=dry_run,
        records=records,
    )
