"""Build a matrix: schedule its variants in dependency order."""

import itertools
import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

from forgeline.build.channel import LocalChannel
from forgeline.build.isolation import refuse_escapes
from forgeline.build.job_slots import default_jobs
from forgeline.build.matrix_file import write_matrix_file
from forgeline.build.plan import BuildPlan, make_plan
from forgeline.build.results import BuildResult, VariantResult
from forgeline.build.reuse import ReuseChannel
from forgeline.build.run_state import RunState
from forgeline.build.shards import Shard, waits_for
from forgeline.build.variant_builder import VariantBuilder
from forgeline.builders import sandbox
from forgeline.conda.credentials import redact
from forgeline.conda.worker import reusing_workers
from forgeline.errors import InputError
from forgeline.feedstock import Matrix, MatrixOptions, Selection
from forgeline.feedstock.cross_builds import load_to_build
from forgeline.feedstock.given_source import with_source
from forgeline.feedstock.options import as_arguments, as_channels
from forgeline.feedstock.sources import local_sources
from forgeline.findings import merge_findings
from forgeline.util import files, process

_log = logging.getLogger(__name__)


@reusing_workers()
def build_matrix(
    path: Path | str = ".",
    *,
    options: MatrixOptions | None = None,
    selection: Selection | None = None,
    output_dir: Path | str = "output",
    jobs: int | None = None,
    shard: str | None = None,
    force: bool = False,
    dry_run: bool = False,
    verify: bool = False,
    isolate: bool = False,
    source: Path | str | None = None,
    reuse: Path | str | None = None,
) -> BuildResult:
    """Build, test and audit the selected variants and their dependencies into the channel `output_dir`.

    A variant that is up to date is skipped, unless `force` is set. Up to `jobs` variants run at once, by
    default as many as suit the machine. A failure does not stop the other variants. `shard` is I/N.
    With `isolate`, scripts run in a sandbox, without the network, the home folder or the machine's tools.
    `source` is a folder or an archive to build from, in place of the recipe's first source.
    `reuse` is a channel from which to take the packages that were built from the same inputs.
    """
    options, part = options or MatrixOptions(), Shard.parse(shard) if shard else None
    matrix = matrix_to_build(path, options, source)
    channel = LocalChannel(Path(output_dir))
    _refuse_inputs_within(channel, matrix)
    if isolate and not dry_run:
        sandbox.require()
    if not dry_run:
        channel.publish()  # a folder that cannot be written shows now, not after an hour's compiling
    plan = replace(make_plan(matrix, selection or Selection(), part, channel), isolate=isolate)
    if isolate:
        refuse_escapes(plan.variants)
    if not dry_run:
        write_matrix_file(plan)
    builder = VariantBuilder(
        plan=plan,
        state=RunState(),
        reuse=ReuseChannel(*as_channels(reuse)) if reuse and not force else None,
        retry=_command_line(Path(path), options, Path(output_dir), source) + ("--isolate",) * isolate,
        force=force,
        dry_run=dry_run,
        verify=verify,
    )
    results = _build_all(plan, builder, default_jobs() if jobs is None else max(jobs, 1))
    findings = merge_findings(
        [*plan.findings, *(finding for result in results for finding in result.findings)]
    )
    return BuildResult(channel=channel.path, results=results, findings=findings)


def matrix_to_build(path: Path | str, options: MatrixOptions, source: Path | str | None) -> Matrix:
    matrix = load_to_build(path, options)
    return with_source(matrix, Path(source)) if source else matrix


def _refuse_inputs_within(channel: LocalChannel, matrix: Matrix) -> None:
    """Files in the channel are not tracked as inputs, so an edit there would never cause a rebuild."""
    for variant in matrix.variants:
        for path in (variant.recipe.file, *(source.path for source in local_sources(variant))):
            if path.is_relative_to(channel.path):
                fix = "Give the channel a folder of its own, such as --output-dir output."
                raise InputError("is inside the output folder", file=files.display_path(path), fix=fix)


def _build_all(plan: BuildPlan, builder: VariantBuilder, jobs: int) -> tuple[VariantResult, ...]:
    futures: dict[str, Future[VariantResult]] = {}
    ended, waits = itertools.count(1), waits_for(plan.variants, plan.order)

    def build_at(position: int) -> VariantResult:
        variant = plan.variants[position]
        # Variants start in order, so whatever this one waits for has started before it.
        earlier = [futures[id_].result() for id_ in waits[variant.id]]
        started = time.monotonic()
        result = builder.build(variant, earlier)
        if not (builder.dry_run or builder.state.cancelled.is_set()):
            _log.info("[%d/%d] %s: %s", next(ended), len(plan.variants), variant.id, result.status)
        return replace(result, seconds=time.monotonic() - started)

    with ThreadPoolExecutor(jobs) as pool:
        try:
            for position, variant in enumerate(plan.variants):
                futures[variant.id] = pool.submit(build_at, position)
            return tuple(future.result() for future in futures.values())
        except BaseException:
            builder.state.cancelled.set()
            pool.shutdown(wait=False, cancel_futures=True)
            while running := [future for future in futures.values() if not future.done()]:
                process.kill_all()
                wait(running, timeout=0.1)
            raise


def _command_line(
    path: Path, options: MatrixOptions, output_dir: Path, source: Path | str | None
) -> tuple[str, ...]:
    """The command that builds this matrix into this channel."""
    folder = [str(path)] if path != Path() else []
    channel = ["--output-dir", str(output_dir)] if output_dir != Path("output") else []
    return (
        "forgeline",
        "build",
        *folder,
        *map(redact, as_arguments(options)),
        *channel,
        *(["--source", str(source)] if source else []),
    )
