"""Build, test, audit and publish one variant."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from forgeline.build import work_folders
from forgeline.build.cache_status import CacheStatus, up_to_date
from forgeline.build.channel import package_name
from forgeline.build.dependents import dependents_of
from forgeline.build.package_audit import audited, findings_in, is_audited
from forgeline.build.package_build import build_packages, packages_left_untested
from forgeline.build.package_secrets import secret_findings
from forgeline.build.package_tests import TestRun, run_staged_tests
from forgeline.build.plan import foreign_packages
from forgeline.build.record import BuildRecord, write_record
from forgeline.build.reuse import ReuseChannel
from forgeline.build.variant_job import StepFailedError, VariantJob
from forgeline.builders.protocol import BuildContext
from forgeline.conda import indexer
from forgeline.findings import Finding, has_errors
from forgeline.rules.build import TEST_FAILED
from forgeline.util.text import join_words

_log = logging.getLogger(__name__)


def run_pipeline(job: VariantJob, statuses: Sequence[CacheStatus], *, force: bool) -> tuple[Finding, ...]:
    """Build and publish the outputs that are not up to date. Returns the warnings and notes."""
    context = job.context()
    new = (not force and packages_left_untested(job, statuses, context)) or build_packages(
        job, statuses, context
    )
    if leaks := job.plan.settings.apply(secret_findings(new, job.secrets, job.variant.id)):
        raise StepFailedError(*leaks)
    return _finish(job, statuses, new, test=True)


def run_reuse(
    job: VariantJob, statuses: Sequence[CacheStatus], channel: ReuseChannel
) -> tuple[Finding, ...] | None:
    """As `run_pipeline`, with the packages of another channel. None if it does not have them."""
    if not (reusable := channel.find(job.variant, statuses, job.siblings, job.plan)):
        return None
    _log.info("%s: taking its packages from the other channel", job.variant.id)
    work_folders.empty(job.folder)
    if not (new := channel.fetch(reusable, job.context().staging)):
        return None
    job.stage(job.context(), ())
    return _finish(job, statuses, new, test=reusable.needs_testing)


def _finish(
    job: VariantJob, statuses: Sequence[CacheStatus], new: dict[Path, BuildRecord], *, test: bool
) -> tuple[Finding, ...]:
    """Test, audit and publish staged packages."""
    context = job.context()
    job.plan.channel.stage(up_to_date(statuses), context.staging)
    if test or not all(is_audited(record, job.plan.settings) for record in new.values()):
        indexer.index(context.staging)
    if test:
        _log.info("%s: testing", job.variant.id)
        for package, record in new.items():
            run = _test(job, package, context)
            assert run.status != "failed"
            new[package] = replace(record, tests=run.status, skipped_tests=run.skipped, emulator=run.emulator)
    new = audited(new, job.variant, job.plan.settings)
    if has_errors(findings := findings_in(list(new.values()), job.variant, job.plan.settings)):
        raise StepFailedError(*findings)
    with job.state.publishing:
        _test_dependents(job, {record.output: package for package, record in new.items()})
        for package, record in new.items():
            write_record(record, package)
        job.state.built.update(job.plan.channel.publish(list(new)))
        job.state.finished.add(job.variant.id)
    return findings


def _test(job: VariantJob, package: Path, context: BuildContext, circumstance: str = "") -> TestRun:
    run = run_staged_tests(package, context, job.build_log)
    if run.status == "failed":
        raise job.failure(TEST_FAILED, f"{package.name} failed its tests{circumstance}\n{run.cause}")
    return run


def _test_dependents(job: VariantJob, new: Mapping[str, Path]) -> None:
    """Test the published packages that need the new ones, in a channel as it is about to be."""
    channel, tested = job.plan.channel, set[Path]()
    circumstance = f" with the new {join_words(map(package_name, new.values()))}"
    for dependents in dependents_of(job.variant, new, job.plan, job.state.finished):
        variant = dependents.variant
        context = replace(
            job.context(),
            folder=job.folder / "dependents",
            channels=variant.channels,
            cuda=job.plan.assumed_cuda(variant),
        )
        for package in (package for package in dependents.to_test if package not in tested):
            _log.info("%s: testing %s again", job.variant.id, package.name)
            work_folders.empty(context.folder)
            channel.stage(
                [*foreign_packages(job.plan.matrix, channel), *dependents.published, *new.values()],
                context.staging,
            )
            indexer.index(context.staging)
            _test(job, context.staging / package.parent.name / package.name, context, circumstance)
            tested.add(package)
