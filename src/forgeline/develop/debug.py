"""Find a variant's build as it stopped, or have its builder set one up as far as a script."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from forgeline.build import stopped_script, work_folders
from forgeline.build.build_log import open_log
from forgeline.build.cache_status import cache_statuses, up_to_date
from forgeline.build.channel import LocalChannel, package_name
from forgeline.build.failures import OUTAGE_ADVICE, advice_for, log_excerpt
from forgeline.build.package_build import run_builder
from forgeline.build.package_tests import run_staged_tests
from forgeline.build.plan import BuildPlan, make_plan
from forgeline.build.run import matrix_to_build
from forgeline.build.run_state import RunState
from forgeline.build.scrub import scrub
from forgeline.build.stopped_script import StoppedScript
from forgeline.build.variant_job import StepFailedError, VariantJob, origin_of, variant_folder
from forgeline.build.variant_secrets import secrets_of
from forgeline.builders.runner.last_script import ANY_SCRIPT
from forgeline.conda import indexer
from forgeline.errors import ForgelineError, InputError, UnavailableError
from forgeline.feedstock import Matrix, MatrixOptions, Selection, Variant
from forgeline.rules.build import BUILD_FAILED

_log = logging.getLogger(__name__)


class SetUpError(ForgelineError):
    rule = BUILD_FAILED.name


@dataclass(frozen=True, kw_only=True)
class DebugRequest:
    path: Path
    options: MatrixOptions = field(default_factory=MatrixOptions)
    selection: Selection = field(default_factory=Selection)
    output_dir: Path = Path("output")
    """It is only read."""
    source: Path | None = None
    package: str | None = None
    """Whose script to stop at. By default the one that failed, or else the first."""
    test: bool = False
    fresh: bool = False


@dataclass(frozen=True, kw_only=True)
class StoppedBuild:
    variant: Variant
    folder: Path
    script: StoppedScript
    is_kept: bool
    """Whether it is from an earlier command."""


@contextmanager
def stopped_build(request: DebugRequest) -> Iterator[StoppedBuild]:
    """No build of the variant starts while this is open."""
    matrix = matrix_to_build(request.path, request.options, request.source)
    variant = _one_variant(matrix, request)
    with variant_folder(variant, matrix) as folder:
        kept = None if request.fresh or request.package else stopped_script.read(folder)
        if kept and kept.origin == origin_of(variant) and (kept.is_test or not request.test):
            yield StoppedBuild(variant=variant, folder=folder, script=kept, is_kept=True)
        else:
            script = _set_up(variant, matrix, folder, request)
            yield StoppedBuild(variant=variant, folder=folder, script=script, is_kept=False)


def _one_variant(matrix: Matrix, request: DebugRequest) -> Variant:
    variant, *others = request.selection.apply(matrix)
    if others:
        ids = ", ".join(one.id for one in (variant, *others))
        raise InputError("this needs one variant", fix=f"Name one with --only: {ids}.")
    names = list(dict.fromkeys(output.name for output in variant.outputs))
    if request.package and request.package not in names:
        raise InputError(
            f"{variant.id} has no package {request.package}", fix=f"Name one of: {', '.join(names)}."
        )
    return variant


def _set_up(variant: Variant, matrix: Matrix, folder: Path, request: DebugRequest) -> StoppedScript:
    plan = make_plan(matrix, Selection(only=variant.id), None, LocalChannel(request.output_dir))
    siblings = [package for need in plan.needs(variant) for package in _built(need, plan)]
    packages = _built(variant, plan) if request.test else []
    secrets, started = secrets_of(variant), time.time()
    _log.info("Setting up %s", variant.id)
    work_folders.empty(folder)
    with open_log(variant.id, folder / "set-up.log") as build_log:
        job = VariantJob(
            variant=variant,
            plan=plan,
            siblings=siblings,
            folder=folder,
            build_log=build_log,
            state=RunState(),
            secrets=secrets,
        )
        try:
            has_ended = (
                _start_test(job, packages, request.package)
                if request.test
                else _start_build(job, request.package)
            )
        except StepFailedError as failure:
            cause = failure.findings[0].message
            raise UnavailableError(cause, fix=f"{advice_for(cause, OUTAGE_ADVICE)}.") from None
        finally:
            stopped_script.keep(folder, secrets, origin=origin_of(variant), is_test=request.test)
            scrub(folder, secrets, since=started)
    if script := stopped_script.read(folder):
        return script
    if has_ended:
        kind = "test" if request.test else "build"
        fix = "For an environment with its requirements, use `forgeline env run`."
        raise InputError(f"{request.package or variant.id} has no {kind} script", fix=fix)
    cause = log_excerpt(build_log.lines)
    message = f"the builder failed before it came to a script\n{cause}\nlog: {folder / 'set-up.log'}"
    raise SetUpError(message, fix=f"{advice_for(cause)}.")


def _start_build(job: VariantJob, package: str | None) -> bool:
    """Returns whether the builder came to its end, and so to no such script."""
    context = replace(job.context(), stop_before=package or ANY_SCRIPT)
    job.stage(context, ())
    statuses = cache_statuses(job.variant, job.plan, job.siblings)
    return run_builder(job, statuses, context, job.variant.recipe.builder.build).succeeded


def _start_test(job: VariantJob, packages: Sequence[Path], name: str | None) -> bool:
    context = replace(job.context(), stop_before=ANY_SCRIPT)
    job.stage(context, ())
    job.plan.channel.stage(packages, context.staging)
    indexer.index(context.staging)
    staged = (context.staging / p.parent.name / p.name for p in packages if name in (None, package_name(p)))
    return all(run_staged_tests(package, context, job.build_log).status != "failed" for package in staged)


def _built(variant: Variant, plan: BuildPlan) -> list[Path]:
    """Its packages in the channel, which `debug` does not build."""
    statuses = cache_statuses(variant, plan, [p for need in plan.needs(variant) for p in _built(need, plan)])
    if reasons := [reason for one in statuses for reason in one.reasons]:
        fix = f"First run `forgeline build --only {variant.id}`, with the same options."
        raise InputError(f"this needs the packages of {variant.id}, but {reasons[0]}", fix=fix)
    return up_to_date(statuses)
