"""Turn the variant matrix into CI jobs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from math import ceil

from forgeline.ci.changes import changed_variants
from forgeline.conda.solver import Solver
from forgeline.feedstock import Matrix, Selection, build_order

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
    return [
        CiJob(
            id=variant.id,
            slug=variant.id.replace("/", "~"),
            stage=number,
            needs=order.needs[variant.id],
            cuda=variant.cuda or "",
            platform=variant.platform,
        )
        for number, stage in enumerate(order.stages(chosen), start=1)
        for variant in stage
    ]


@dataclass(frozen=True, kw_only=True)
class WorkflowJob(CiJob):
    """A job of a workflow that has a fixed number of stages. Its `needs` are what earlier stages build."""

    ids: tuple[str, ...]
    """The variants that it builds: more than one if its stage would have too many jobs."""
    artifacts: str
    """A glob for the artifacts that hold its `needs`. Empty if it has none."""


def fit_workflow(planned: Sequence[CiJob], stages: int, *, limit: int = MAX_JOBS) -> list[WorkflowJob]:
    """Fit the jobs into `stages` stages, with at most `limit` jobs together.

    Later stages join the last one, whose jobs then build what they need of one another. Neighbours in a stage
    share a job where there are too many.
    """
    by_stage = [[job for job in planned if min(job.stage, stages) == n] for n in range(1, stages + 1)]
    size = next(n for n in count(1) if sum(ceil(len(stage) / n) for stage in by_stage) <= max(limit, stages))
    fitted, slug_of = [], dict[str, str]()
    for number, stage in enumerate(by_stage, start=1):
        groups = [stage[start : start + size] for start in range(0, len(stage), size)]
        for group in groups:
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
                    ids=tuple(job.id for job in group),
                    artifacts=slugs and (f"packages-{{{slugs}}}" if "," in slugs else f"packages-{slugs}"),
                )
            )
        slug_of |= {job.id: group[0].slug for group in groups for job in group}
    return fitted
