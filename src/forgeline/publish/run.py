"""Run `publish`: read the release, plan, upload, and verify."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from forgeline.build.record import record_path
from forgeline.conda import condarc
from forgeline.conda.credentials import without_credentials
from forgeline.conda.solver import Solver
from forgeline.errors import InputError
from forgeline.feedstock import Selection
from forgeline.findings import Finding, has_errors, merge_findings
from forgeline.model.solutions import DEFAULT_CHANNELS
from forgeline.publish import transfer
from forgeline.publish.forecast import Outcomes, regressions
from forgeline.publish.install_lines import install_lines
from forgeline.publish.plan import Plan, clash, make_plan, read_index
from forgeline.publish.release import Release, audit_findings, check_tag, read_release, record_findings
from forgeline.publish.results import MachineChange, PublishedPackage, PublishResult, Status
from forgeline.publish.targets import Attestation, Target, parse_target
from forgeline.rules.publish import RELEASE_REGRESSION
from forgeline.settings import Settings


def publish(
    directory: Path,
    to: Path | str,
    *,
    settings: Settings,
    selection: Selection,
    channels: Sequence[str] = DEFAULT_CHANNELS,
    channel_url: str | None = None,
    tag: str | None = None,
    attestation: Attestation | None = None,
    dry_run: bool = False,
    records: bool = False,
) -> PublishResult:
    """Release the channel `directory`. If there is an error that is not ignored, nothing is uploaded.

    `channels` are those that users name after the target. `records` also uploads the build records.
    """
    target = parse_target(to, channel_url=channel_url, attestation=attestation)
    if target.channel == directory.resolve().as_uri():
        raise InputError(
            "is both the built channel and the target", file=directory, fix="Publish to another."
        )
    if records and target.indexes_itself:
        raise InputError(
            "this service keeps only packages", fix="Leave out --records, or use a folder or S3."
        )
    configured = replace(condarc.load(), logins=target.logins)
    if configured.offline and not condarc.is_local(target.channel):
        raise InputError("conda is set to be offline", fix="Unset `offline` in .condarc, or CONDA_OFFLINE.")
    public = without_credentials(channel_url or target.channel)
    with Solver(settings=configured) as solver:
        release = read_release(directory, selection, solver)
        if release.faults:
            findings = merge_findings(release.faults)
            return PublishResult(
                channel=public, published=False, packages=(), machines=(), install=(), findings=findings
            )
        publisher = _Publisher(release, target, channels, settings, solver)
        return publisher.run(public, tag=tag, dry_run=dry_run, records=records)


class _Publisher:
    def __init__(
        self, release: Release, target: Target, channels: Sequence[str], settings: Settings, solver: Solver
    ) -> None:
        self._release, self._target, self._channels = release, target, channels
        self._settings, self._solver = settings, solver

    def run(self, public: str, *, tag: str | None, dry_run: bool, records: bool) -> PublishResult:
        release, target, solver = self._release, self._target, self._solver
        own = [*audit_findings(release, self._channels, self._settings), *record_findings(release)]
        own += check_tag(tag, release, solver) if tag is not None else ()
        plan = self._plan()
        statuses, after, faults, is_served = plan.statuses, plan.after, [], False
        if not dry_run and not has_errors(self._findings(own, plan, statuses)):
            with target.lock():
                if read_index(target, release, solver) != plan.published:  # another release came first
                    plan = self._plan()
                    statuses, after = plan.statuses, plan.after
                if not has_errors(self._findings(own, plan, statuses)):
                    statuses = transfer.upload(plan, target, solver)
                    if "clash" not in statuses.values():
                        faults = list(transfer.verify(plan, release, target, solver))
                        is_served = not faults
                    if is_served and records:
                        built = [record_path(package.path) for package in release.packages if package.built]
                        target.upload_records(built, solver.worker)
                if is_served:
                    after = plan.forecaster.with_channel(target.channel)
                    own += regressions(plan.before, after)
        findings = merge_findings([*faults, *self._findings(own, plan, statuses)])
        return PublishResult(
            channel=public,
            published=is_served,
            packages=_packages(plan, statuses),
            machines=_machines(plan.before, after),
            install=tuple(install_lines(release, [public, *self._channels])),
            findings=tuple(map(_with_ignore, findings)),
        )

    def _plan(self) -> Plan:
        return make_plan(self._release, self._target, self._channels, self._settings, self._solver)

    def _findings(self, own: Sequence[Finding], plan: Plan, statuses: Mapping[str, Status]) -> list[Finding]:
        """A clash cannot be ignored."""
        clashes = [clash(package) for package in plan.packages if statuses[package.name] == "clash"]
        return [*clashes, *self._settings.apply([*own, *plan.findings])]


def _with_ignore(finding: Finding) -> Finding:
    """Spell out the entry that accepts a regression on just these machines."""
    if (finding.rule, finding.severity) != (RELEASE_REGRESSION.name, "error"):
        return finding
    entry = [
        "[[ignore]]",
        f'rule = "{finding.rule}"',
        f"variants = {json.dumps(finding.variants)}",
        'reason = "..."',
    ]
    lead = "After the file's `version = 1`, that is:"
    return replace(finding, fix="\n  ".join([f"{finding.fix} {lead}", *entry]))


def _packages(plan: Plan, statuses: Mapping[str, Status]) -> tuple[PublishedPackage, ...]:
    return tuple(
        PublishedPackage(
            file=package.name,
            sha256=package.record.sha256,
            size=package.record.size,
            status=statuses[package.name],
            tests=package.built.tests if package.built else None,
            skipped_tests=tuple(package.built.skipped_tests) if package.built else (),
            emulator=package.built.emulator if package.built else "",
        )
        for package in plan.packages
    )


def _machines(before: Outcomes, after: Outcomes) -> tuple[MachineChange, ...]:
    return tuple(
        MachineChange(
            machine=machine.name,
            platform=request.platform,
            specs=request.specs,
            before=old.record.file_name if old.record else None,
            after=new.record.file_name if new.record else None,
            runs_before=old.runs,
            runs_after=new.runs,
        )
        for (request, machine), old in before.items()
        for new in [after[request, machine]]
    )
