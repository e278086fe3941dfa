"""Building a matrix: which variant goes when."""

import itertools
import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

from forgeline.build.channel import Channel
from forgeline.build.plan import Plan, make_plan
from forgeline.build.results import BuildResult, VariantResult
from forgeline.build.shards import Shard, waits_for
from forgeline.build.variant_builder import CompileTurns, Settler
from forgeline.errors import InputError
from forgeline.feedstock import Matrix, MatrixOptions, Selection, load_matrix
from forgeline.feedstock.options import as_arguments
from forgeline.feedstock.sources import local_sources
from forgeline.findings import merged
from forgeline.platforms import current_platform
from forgeline.util import files, process

_log = logging.getLogger(__name__)


def build_matrix(
    path: Path | str = ".",
    *,
    options: MatrixOptions | None = None,
    selection: Selection | None = None,
    output_dir: Path | str = "output",
    jobs: int = 2,
    shard: str | None = None,
    force: bool = False,
    dry_run: bool = False,
    verify: bool = False,
) -> BuildResult:
    """Build, test and audit the selected variants and what they need, and publish them in `output_dir`.

    A variant whose published packages still stand is not built, unless `force` is set. Up to `jobs` variants
    are under way at once, of which all but one may be compiling. One that fails does not stop the others.
    `shard` is I/N.
    """
    options, part = options or MatrixOptions(), Shard.parse(shard) if shard else None
    matrix = load_matrix(path, options=replace(options, build_platform=current_platform()))
    channel = Channel(Path(output_dir))
    _refuse_inputs_within(channel, matrix)
    if not dry_run:
        channel.publish()  # a folder that cannot be written shows now, not after an hour's compiling
    plan = make_plan(matrix, selection or Selection(), part, channel)
    settler = Settler(
        plan=plan,
        turns=CompileTurns(max(jobs - 1, 1)),
        retry=_command_line(Path(path), options, Path(output_dir)),
        force=force,
        dry_run=dry_run,
        verify=verify,
    )
    results = _settle_all(plan, settler, max(jobs, 1))
    findings = merged([*plan.findings, *(finding for result in results for finding in result.findings)])
    return BuildResult(channel=channel.path, results=results, findings=findings)


def _refuse_inputs_within(channel: Channel, matrix: Matrix) -> None:
    """Nothing in the channel counts as an input, so no edit there would ever be built."""
    for variant in matrix.variants:
        for path in (variant.recipe.file, *(source.path for source in local_sources(variant))):
            if path.is_relative_to(channel.path):
                fix = "Give the channel a folder of its own, such as --output-dir output."
                raise InputError("lies in the output folder", file=files.shown(path), fix=fix)


def _settle_all(plan: Plan, settler: Settler, jobs: int) -> tuple[VariantResult, ...]:
    futures: dict[str, Future[VariantResult]] = {}
    ended = itertools.count(1)

    def in_turn(position: int) -> VariantResult:
        variant = plan.variants[position]
        # Variants start in order, so whatever this one waits for has started before it.
        earlier = [futures[id_].result() for id_ in waits_for(variant, plan.variants[:position], plan.order)]
        started = time.monotonic()
        result = settler.settle(variant, earlier)
        if not (settler.dry_run or settler.turns.are_over):
            _log.info("[%d/%d] %s: %s", next(ended), len(plan.variants), variant.id, result.status)
        return replace(result, seconds=time.monotonic() - started)

    with ThreadPoolExecutor(jobs) as pool:
        try:
            for position, variant in enumerate(plan.variants):
                futures[variant.id] = pool.submit(in_turn, position)
            return tuple(future.result() for future in futures.values())
        except BaseException:
            settler.turns.are_over = True
            pool.shutdown(wait=False, cancel_futures=True)
            while running := [future for future in futures.values() if not future.done()]:
                process.kill_all()
                wait(running, timeout=0.1)
            raise


def _command_line(path: Path, options: MatrixOptions, output_dir: Path) -> tuple[str, ...]:
    """The command that builds this matrix into this channel."""
    folder = [str(path)] if path != Path() else []
    channel = ["--output-dir", str(output_dir)] if output_dir != Path("output") else []
    return ("forgeline", "build", *folder, *as_arguments(options), *channel)
