"""What every check of `check` is given."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from forgeline.check.outputs import VariantOutput
from forgeline.check.positions import RecipePositions, read_positions
from forgeline.conda.solver import Solver
from forgeline.feedstock import Matrix, Output, Recipe, Variant, build_order
from forgeline.feedstock.environments import SolvedVariant, solve_environments

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class CheckContext:
    matrix: Matrix
    variants: Sequence[Variant]
    """The selected ones."""
    solver: Solver | None = None
    """None to lint without solving."""
    already_solved: Sequence[SolvedVariant] | None = None
    may_render: bool = False
    """Whether a check may render a recipe again, which a build would have to wait for."""
    with_smithy: bool = False
    _positions: dict[Recipe, RecipePositions] = field(default_factory=dict)

    @cached_property
    def selected_outputs(self) -> list[VariantOutput]:
        """With staging outputs and the top level of a meta.yaml, which have requirements and scripts too."""
        return [self.output(variant, part) for variant in self.variants for part in variant.parts]

    @cached_property
    def all_outputs(self) -> list[VariantOutput]:
        """The packages of the whole matrix, selected or not."""
        return self.outputs_of(self.matrix.variants)

    @cached_property
    def solved(self) -> Sequence[SolvedVariant]:
        """The environments of the selected variants and of those that they need. Empty without a solver."""
        if self.solver is None:
            return ()
        if self.already_solved is not None:
            return self.already_solved
        _log.info("Solving the environments for %s", self.matrix.options.platform)
        order = build_order(self.matrix, self.solver)
        variants = order.with_needs(self.variants)
        siblings = {variant.id: order.needs_of(variant) for variant in variants}
        return solve_environments(variants, self.solver, siblings=siblings)

    def positions(self, recipe: Recipe) -> RecipePositions:
        if recipe not in self._positions:
            self._positions[recipe] = read_positions(recipe)
        return self._positions[recipe]

    def output(self, variant: Variant, output: Output) -> VariantOutput:
        return VariantOutput(variant=variant, output=output, positions=self.positions(variant.recipe))

    def outputs_of(self, variants: Iterable[Variant]) -> list[VariantOutput]:
        return [self.output(variant, output) for variant in variants for output in variant.outputs]
