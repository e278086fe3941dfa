"""Turn the variant matrix into CI jobs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from math import ceil
from pathlib import Path

from forgeline.ci.changes import changed_variants
from forgeline.ci.runners import PlainBuild, load_for_runner, plain_build, runner_for, uses_plain_builder
from forgeline.conda.solver import Solver
from forgeline.feedstock import Matrix, MatrixOptions, Selection, Variant, build_order
from forgeline.feedstock.layout import find_feedstock
from forgeline.feedstock.platforms import Matrices, platforms_for

MAX_JOBS = 256
"""GitHub's limit on the jobs that matrices generate in one run."""


@dataclass(frozen=True, kw_only=True)
class CiJob:
    """One entry of a CI service's matrix."""

    id: str
    slug: str
    """The id with no slash, for the names of artifacts and caches."""
    stage: int
    """From 1. A job needs only jobs of earlier stages."""
    needs: tuple[str, ...]
    cuda: str
    """The CUDA version; empty for a CPU build."""
    platform: str
    runner: str = ""
    """The label of the GitHub runner that builds it."""
    plain: tuple[PlainBuild, ...] = ()
    """What a Windows runner does in place of `forgeline build`."""


def jobs_for_platforms(
    path: Path, options: MatrixOptions, selection: Selection, *, changed_since: str | None = None
) -> list[CiJob]:
    """With several platforms, each id begins with its own."""
    platforms = platforms_for(find_feedstock(path, options.builder), options, selection)
    each = tuple(load_for_runner(path, replace(options, platform=platform)) for platform in platforms)
    matrices = Matrices(each=each, is_qualified=len(each) > 1)
    chosen, planned = {variant.id for variant in matrices.selected(selection)}, list[CiJob]()
    for matrix in each:
        id_of = partial(matrices.id_of, matrix.options.platform)
        if own := [variant.id for variant in matrix.variants if id_of(variant.id) in chosen]:
            planned += (
                replace(job, id=id_of(job.id), slug=_slug(id_of(job.id)), needs=tuple(map(id_of, job.needs)))
                for job in jobs(matrix, Selection(only=own), changed_since=changed_since)
            )
    return sorted(planned, key=lambda job: job.stage)


def jobs(
    matrix: Matrix, selection: Selection | None = None, *, changed_since: str | None = None
) -> list[CiJob]:
    """A job for each selected variant and for each that it needs, stage by stage.

    `changed_since` is a git revision. It keeps the variants that differ from there, and those built on them.
    """
    chosen = (selection or Selection()).apply(matrix)
    with Solver() as solver:
        order = build_order(matrix, solver)
    if changed_since is not None:
        changed = changed_variants(matrix, changed_since)
        chosen = tuple(v for v in chosen if changed.intersection((v.id, *order.needs.get(v.id, ()))))
    builders = {v.recipe.builder for v in order.variants if uses_plain_builder(v.platform)}
    versions = {builder: builder.version() for builder in builders}

    def plain(variant: Variant) -> PlainBuild:
        return plain_build(variant, order.needs_of(variant), versions[variant.recipe.builder])

    return [
        CiJob(
            id=variant.id,
            slug=_slug(variant.id),
            stage=number,
            needs=order.needs[variant.id],
            cuda=variant.cuda or "",
            platform=variant.platform,
            runner=runner_for(variant.platform),
            plain=(plain(variant),) if uses_plain_builder(variant.platform) else (),
        )
        for number, stage in enumerate(order.stages(chosen), start=1)
        for variant in stage
    ]


def _slug(id_: str) -> str:
    return re.sub("[/:]", "~", id_)


@dataclass(frozen=True, kw_only=True)
class WorkflowJob(CiJob):
    """A job of a workflow that has a fixed number of stages. Its `needs` are what earlier stages build."""

    ids: tuple[str, ...]
    """The variants that it builds: more than one if its stage would have too many jobs."""
    artifacts: str
    """A glob for the artifacts that hold its `needs`. Empty if it has none."""


def fit_workflow(planned: Sequence[CiJob], stages: int, *, limit: int = MAX_JOBS) -> list[WorkflowJob]:
    """Fit the jobs into `stages` stages, with at most `limit` jobs together.

    Later stages join the last one, whose jobs then build what they need of one another. Neighbours of one
    stage and platform share a job where there are too many.
    """
    kinds: dict[tuple[int, str], list[CiJob]] = {}
    for job in sorted(planned, key=lambda job: job.stage):
        kinds.setdefault((min(job.stage, stages), job.platform), []).append(job)
    size = next(
        n for n in count(1) if sum(ceil(len(k) / n) for k in kinds.values()) <= max(limit, len(kinds))
    )
    fitted, slug_of = [], dict[str, str]()
    for (number, _), stage in kinds.items():
        groups = [stage[start : start + size] for start in range(0, len(stage), size)]
        for group in groups:
            to_build = {id_ for job in group for id_ in (job.id, *job.needs)} - slug_of.keys()
            first, *others = group
            needs = tuple(dict.fromkeys(id_ for job in group for id_ in job.needs if id_ in slug_of))
            slugs = ",".join(dict.fromkeys(slug_of[id_] for id_ in needs))
            fitted.append(
                WorkflowJob(
                    id=f"{first.id} and {len(others)} more" if others else first.id,
                    slug=first.slug,
                    stage=number,
                    needs=needs,
                    cuda=next((job.cuda for job in group if job.cuda), ""),
                    platform=first.platform,
                    runner=first.runner,
                    plain=tuple(build for job in stage if job.id in to_build for build in job.plain),
                    ids=tuple(job.id for job in group),
                    artifacts=slugs and (f"packages-{{{slugs}}}" if "," in slugs else f"packages-{slugs}"),
                )
            )
        slug_of |= {job.id: group[0].slug for group in groups for job in group}
    return fitted
