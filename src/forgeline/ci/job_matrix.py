"""Turn the variant matrix into CI jobs."""

from dataclasses import dataclass

from forgeline.ci.changes import changed_variants
from forgeline.conda.solver import Solver
from forgeline.feedstock import Matrix, Selection, build_order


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
