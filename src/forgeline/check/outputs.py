"""One output of one variant, with the facts that the checks need about it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from forgeline.check.positions import Position, RecipePositions, spec_position
from forgeline.check.scripts import Script, scripts_of
from forgeline.conda.match_specs import pinned_version
from forgeline.cuda import TOOLKITS, Toolkit, find_toolkit
from forgeline.feedstock import Output, Variant
from forgeline.feedstock.variant_ids import cuda_version
from forgeline.model import flavors
from forgeline.model.specs import specs_named

_NVCC = r"(cuda-)?nvcc(-impl)?(_[a-z]+-\w+)?|cuda(-compiler|-toolkit)?|cudatoolkit-dev"


@dataclass(frozen=True, kw_only=True, eq=False)
class VariantOutput:
    variant: Variant
    output: Output
    positions: RecipePositions

    @property
    def sections(self) -> dict[str, tuple[str, ...]]:
        listed = self.output.requirements
        return {
            "build": listed.build,
            "host": listed.host,
            "run": listed.run,
            "run_constraints": listed.constraints,
        }

    @property
    def requirements(self) -> list[str]:
        return [spec for section in self.sections.values() for spec in section]

    @cached_property
    def with_staging(self) -> list["VariantOutput"]:
        """Itself, then the staging output that it inherits from."""
        return [self, *([replace(self, output=self.output.staging)] if self.output.staging else [])]

    @cached_property
    def nvcc(self) -> list[str]:
        """The requirements that bring nvcc."""
        return specs_named((*self.output.requirements.build, *self.output.requirements.host), _NVCC)

    @cached_property
    def cuda(self) -> str | None:
        """The CUDA version of its variant, or else the one that the recipe names outright."""
        named = (
            spec
            for part in self.with_staging
            for spec in (*part.nvcc, *specs_named(part.output.requirements.host, "cuda-version|cudatoolkit"))
        )
        return cuda_version(self.output.config) or next(filter(None, map(pinned_version, named)), None)

    @cached_property
    def toolkit(self) -> Toolkit | None:
        """Its toolkit. A bare major version means its newest release, as it does for a solver."""
        if self.cuda is None:
            return None
        of_major = [toolkit for toolkit in TOOLKITS if str(toolkit.version.major) == self.cuda]
        return of_major[-1] if of_major else find_toolkit(self.cuda)

    @property
    def needs_toolkit(self) -> bool:
        """Whether it needs any toolkit package. A CUDA variant's metapackage or data package does not."""
        listed = self.output.requirements
        return flavors.needs_toolkit((*listed.build, *listed.host, *listed.run))

    @cached_property
    def scripts(self) -> list[Script]:
        return list(scripts_of(self.variant, self.output, self.positions))

    def position_of(self, spec: str, section: str = "") -> Position:
        section = section or next((name for name, listed in self.sections.items() if spec in listed), "run")
        return spec_position(self.positions, self.variant, self.output, spec, section)

    def find(self, *keys: str, text: str = "") -> Position:
        return self.positions.find(*keys, text=text, output=self.output)


def groups_of(
    packages: Iterable[VariantOutput], key: Callable[[VariantOutput], Hashable]
) -> list[list[VariantOutput]]:
    """The packages that share their key with another."""
    groups = defaultdict(list)
    for package in packages:
        groups[key(package)].append(package)
    return [group for group in groups.values() if len(group) > 1]
