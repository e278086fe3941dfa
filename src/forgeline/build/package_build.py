"""Build a variant's outdated packages, or take those that a failed run left."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from forgeline import __version__
from forgeline.build import machine_tools, version_check, work_folders
from forgeline.build.cache_status import CacheStatus, inputs_to_compare, up_to_date
from forgeline.build.compile_commands import CompileCommands
from forgeline.build.failures import is_outage, log_excerpt
from forgeline.build.isolation import readable_inputs
from forgeline.build.package_info import packaged_files
from forgeline.build.package_secrets import remove_recorded_secrets
from forgeline.build.record import BuildRecord, read_record, record_path, write_record
from forgeline.build.snapshot_build import Attempt, SnapshotBuild, with_missing_files
from forgeline.build.variant_job import StepFailedError, VariantJob
from forgeline.builders import ccache
from forgeline.builders.protocol import BuildContext, BuildRequest
from forgeline.builders.runner import compiler_wrappers
from forgeline.conda import installer
from forgeline.conda.indexer import packages_in
from forgeline.conda.worker import Worker
from forgeline.errors import InputError
from forgeline.findings import Finding
from forgeline.rules.build import BUILD_FAILED
from forgeline.util import files
from forgeline.util.text import join_words

_MAX_ATTEMPTS = 5
_SLOTS = "job-slots"

_log = logging.getLogger(__name__)


def build_packages(
    job: VariantJob, statuses: Sequence[CacheStatus], context: BuildContext
) -> dict[Path, BuildRecord]:
    """Build the outputs that are not up to date. Their records say nothing of tests yet."""
    builder, also_read = job.variant.recipe.builder, frozenset[str]()
    _fetch(job)

    def step(request: BuildRequest, context: BuildContext) -> bool:
        _log.info("%s: building", job.variant.id)
        job.build_log.heading(f"Building {job.variant.id} with {job.plan.builder_versions[builder]}")
        return builder.build(request, context)

    tool_log, privileged, wraps = job.folder / "tools.log", list[str](), True
    for _ in range(_MAX_ATTEMPTS):
        work_folders.empty(job.folder)
        job.stage(context, up_to_date(statuses))
        staged = set(packages_in(context.staging))
        watched = context if context.sandbox or privileged else replace(context, tool_log=tool_log)
        attempt = run_builder(job, statuses, watched, step, also_read, wraps_compilers=wraps)
        made = [package for package in packages_in(context.staging) if package not in staged]
        if attempt.succeeded and _has_wrapper(made, job.folder):
            _log.info("%s: it packages a compiler, so those are left unwrapped", job.variant.id)
            wraps = False
            continue
        missing = attempt.missing - also_read
        if found := machine_tools.privileged_programs(tool_log):
            privileged = found
            continue
        if not missing:
            break
        _log.info("%s: it also reads %s", job.variant.id, join_words(sorted(missing)))
        also_read |= missing
    if not attempt.succeeded:
        raise _build_failure(job)
    findings = (
        *attempt.findings,
        *machine_tools.findings(tool_log, job.variant, privileged),
        *version_check.findings(job.variant, made, job.folder),
    )
    records = {}
    for one in (one for one in with_missing_files(attempt.statuses, missing) if one.reasons):
        package = job.find_package(one.output, made)
        remove_recorded_secrets(package, job.secrets)
        records[package] = replace(_record(job, package, one, findings), packages_compiler=not wraps)
        write_record(records[package], package)
    return records


def packages_left_untested(
    job: VariantJob, statuses: Sequence[CacheStatus], context: BuildContext
) -> dict[Path, BuildRecord]:
    """The packages of an earlier run that failed later on, if they were built from the same inputs."""
    left = {}
    for package in packages_in(context.staging):
        with suppress(InputError):
            record = read_record(package)
            left[package.parent.name, record.output] = package, record
    kept = {}
    for one in (one for one in statuses if one.reasons):
        if (key := (one.output.subdir, one.output.stem)) not in left:
            return {}
        package, record = left[key]
        if job.plan.isolate and not record.isolated:
            return {}
        inputs = inputs_to_compare(record, one, job.variant, job.plan)
        if inputs != record.inputs or inputs.unpinned or files.sha256(package) != record.sha256:
            return {}
        fresh = _record(job, package, replace(one, inputs=inputs), record.build_findings)
        kept[package] = replace(fresh, packages_compiler=record.packages_compiler)
    _log.info("%s: nothing has changed since it was built, so it is only tested", job.variant.id)
    work_folders.empty(job.folder, keep=[*kept, *map(record_path, kept)])
    job.stage(context, ())
    return kept


def run_builder(
    job: VariantJob,
    statuses: Sequence[CacheStatus],
    context: BuildContext,
    step: Callable[[BuildRequest, BuildContext], bool],
    also_read: frozenset[str] = frozenset(),
    *,
    wraps_compilers: bool = True,
) -> Attempt:
    """Take a snapshot of the inputs, and run `step` of the builder on it."""
    build = SnapshotBuild(job.variant, job.plan, statuses, job.folder, also_read)
    commands = CompileCommands(job.variant)
    context = ccache.prepare(context)
    if wraps_compilers:
        slots = {compiler_wrappers.SLOTS_VARIABLE: str(job.folder / _SLOTS)}
        context = replace(context, script_variables={**context.script_variables, **slots})
    if context.sandbox:
        inputs = readable_inputs(build.listings, job.plan.matrix.feedstock.root)
        context = replace(context, sandbox=context.sandbox.also(readable=inputs))

    def on_line(line: str) -> None:
        commands.add(line)
        context.on_line(build.as_original(line))

    def run(request: BuildRequest) -> bool:
        succeeded = step(request, replace(context, on_line=on_line))
        if not succeeded and is_outage(job.build_log.lines):  # a source may be half fetched
            raise _build_failure(job)
        return succeeded

    if job.state.cancelled.is_set():
        raise CancelledError
    with job.state.slots.serving(job.folder / _SLOTS):
        attempt = build.run(run)
    for line in ccache.read_commands(job.folder):
        commands.add(line)
    flags = (replace(finding, file=None, variants=()) for finding in commands.findings(job.plan.findings))
    return replace(attempt, findings=(*attempt.findings, *flags))


def _has_wrapper(packages: Sequence[Path], folder: Path) -> bool:
    """Whether a recipe copied what it took for a compiler into a package."""
    if not (listing := folder / compiler_wrappers.DIGESTS).exists():
        return False
    digests = {entry.get("sha256") for package in packages for entry in packaged_files(package)}
    return not digests.isdisjoint(listing.read_text(encoding="ascii").split())


def _build_failure(job: VariantJob) -> StepFailedError:
    return job.failure(BUILD_FAILED, f"{job.variant.id} did not build\n{log_excerpt(job.build_log.lines)}")


def _fetch(job: VariantJob) -> None:
    """Download while another variant compiles, and repair damaged entries of the package cache."""
    if job.variant.recipe.builder.quirks.shares_package_cache:
        with Worker() as worker:
            for environment in job.plan.solved[job.variant.id].environments:
                installer.prefetch(environment.records, worker=worker)


def _record(job: VariantJob, package: Path, status: CacheStatus, findings: Sequence[Finding]) -> BuildRecord:
    environments: dict[str, set[str]] = {}
    for environment in job.plan.solved[job.variant.id].environments:
        if environment.output == status.output:
            environments.setdefault(environment.kind, set()).update(map(str, environment.records))
    return BuildRecord(
        package=package.name,
        sha256=files.sha256(package),
        output=status.output.stem,
        variant=job.variant.id,
        matrix=job.plan.order.outputs,
        forgeline=__version__,
        inputs=status.inputs,
        environments={kind: sorted(stems) for kind, stems in environments.items()},
        tests="none",
        skipped_tests=(),
        build_findings=findings,
        isolated=job.plan.isolate,
        platform=job.variant.platform,
        source=job.variant.given_source.name if job.variant.given_source else None,
    )
