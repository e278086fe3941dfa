"""Defines `InitOptions`: what the user asks of `forgeline init`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from forgeline.cuda import TOOLKITS, parse_archs
from forgeline.scaffold.axes import blas_axis, cuda_axis, python_axis
from forgeline.scaffold.project import FeedstockSpec, RecipeFormat
from forgeline.scaffold.windows import validate_recipe_platform


@dataclass(frozen=True, kw_only=True)
class InitOptions:
    """Whatever is empty is detected, or takes its default."""

    name: str = ""
    version: str = ""
    cuda: tuple[str, ...] = ()
    """As typed, so it may hold `none`."""
    architectures: str = ""
    blas: tuple[str, ...] = ()
    python: tuple[str, ...] = ()
    platforms: tuple[str, ...] = ()
    definitions: Mapping[str, str] = field(default_factory=dict)
    project_tests: bool = False
    recipe_format: RecipeFormat = "recipe.yaml"

    def __post_init__(self) -> None:
        FeedstockSpec(name=self.name or "a", version=self.version or "1")
        cuda_axis(self.cuda)
        parse_archs(self.architectures, TOOLKITS[-1])
        blas_axis(self.blas)
        python_axis(self.python)
        for platform in self.platforms:
            validate_recipe_platform(platform)

    def extended_by(self, more: "InitOptions") -> "InitOptions":
        """Add to the axes and settings, and replace the other options that `more` gives."""
        return replace(
            self,
            name=more.name or self.name,
            version=more.version or self.version,
            architectures=more.architectures or self.architectures,
            cuda=tuple(dict.fromkeys(self.cuda + more.cuda)),
            blas=tuple(dict.fromkeys(self.blas + more.blas)),
            python=tuple(dict.fromkeys(self.python + more.python)),
            platforms=tuple(dict.fromkeys(self.platforms + more.platforms)),
            definitions={**self.definitions, **more.definitions},
            project_tests=more.project_tests or self.project_tests,
        )
