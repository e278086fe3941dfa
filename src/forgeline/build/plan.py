"""Plan a build: order the variants, solve their environments, and run `check`."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from forgeline import settings
from forgeline.build.channel import LocalChannel, package_name
from forgeline.build.fingerprints import Fingerprinter
from forgeline.build.shards import Shard
from forgeline.builders.protocol import Builder
from forgeline.check import check_matrix
from forgeline.conda.match_specs import parsing_with
from forgeline.conda.solver import Solver
from forgeline.feedstock import BuildOrder, Matrix, Selection, Variant, build_order
from forgeline.feedstock.build_machine import driver_cuda
from forgeline.feedstock.environments import SolvedVariant, solve_environments
from forgeline.findings import Finding
from forgeline.util.cache import cache_root

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class BuildPlan:
    matrix: Matrix
    channel: LocalChannel
    settings: settings.Settings
    order: BuildOrder
    variants: tuple[Variant, ...]
    """The selected variants and those that they need, in build order."""
    solved: Mapping[str, SolvedVariant]
    findings: tuple[Finding, ...]
    builder_versions: Mapping[Builder, str]
    fingerprints: Fingerprinter
    """The inputs as they were when each was first asked for."""
    isolate: bool = False

    def new_fingerprints(self) -> Fingerprinter:
        return Fingerprinter(self.matrix.feedstock, self.not_inputs)

    @property
    def not_inputs(self) -> tuple[Path, ...]:
        return _not_inputs(self.channel)

    def needs(self, variant: Variant) -> list[Variant]:
        return self.order.needs_of(variant)

    def assumed_cuda(self, variant: Variant) -> str:
        """The driver to assume, whatever this machine has. Empty for none."""
        return driver_cuda(variant, self.needs(variant)) or ""

    def errors(self, variant: Variant) -> list[Finding]:
        return [*self._errors.get("", ()), *self._errors.get(variant.id, ())]

    @cached_property
    def _errors(self) -> dict[str, list[Finding]]:
        by_id: dict[str, list[Finding]] = {}
        for finding in (finding for finding in self.findings if finding.severity == "error"):
            for id_ in finding.variants or [""]:
                by_id.setdefault(id_, []).append(finding)
        return by_id


def make_plan(matrix: Matrix, selection: Selection, shard: Shard | None, channel: LocalChannel) -> BuildPlan:
    selected = selection.apply(matrix)
    with Solver() as solver, parsing_with(solver.worker):
        order = build_order(matrix, solver)
        for variant in selected:
            if variant.id not in order.needs:
                _log.info("%s: left out, since the channels have its packages", variant.id)
        variants = order.with_needs(selected)
        variants = shard.of(variants, order) if shard else variants
        _log.info("Checking %s", variants[0].id if len(variants) == 1 else f"{len(variants)} variants")
        has_others = (
            any(foreign_packages(matrix, channel)) and (channel.path / "noarch/repodata.json").exists()
        )
        solved = solve_environments(
            variants,
            solver,
            siblings={variant.id: order.needs_of(variant) for variant in variants},
            channels=[str(channel.path)] if has_others else [],
        )
        findings = check_matrix(matrix, variants, solver=solver, solved=solved)
    return BuildPlan(
        matrix=matrix,
        channel=channel,
        settings=settings.load(matrix.feedstock.root),
        order=order,
        variants=variants,
        solved={one.variant.id: one for one in solved},
        findings=findings,
        builder_versions={builder: builder.version() for builder in {v.recipe.builder for v in variants}},
        fingerprints=Fingerprinter(matrix.feedstock, _not_inputs(channel)),
    )


def foreign_packages(matrix: Matrix, channel: LocalChannel) -> list[Path]:
    """Other feedstocks' packages in the channel. As with the plain builders, a recipe may use them."""
    own = {output.name for variant in matrix.variants for output in variant.outputs}
    return [package for package in channel.packages() if package_name(package) not in own]


def _not_inputs(channel: LocalChannel) -> tuple[Path, ...]:
    return channel.path, cache_root().resolve()
