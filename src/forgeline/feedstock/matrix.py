"""A rendered matrix and its variants."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from forgeline.feedstock.layout import Feedstock, Recipe
from forgeline.feedstock.options import MatrixOptions
from forgeline.feedstock.variant_ids import cuda_version
from forgeline.model.outputs import Output
from forgeline.model.pins import Pins, VariantFile, VariantKey
from forgeline.model.solutions import DEFAULT_CHANNELS


@dataclass(frozen=True, kw_only=True)
class Variant:
    """One run of a builder: one recipe with one pinned configuration."""

    id: str
    recipe: Recipe
    config: Mapping[str, str]
    """The keys that the recipe uses. Several values in one .ci_support file are joined."""
    outputs: tuple[Output, ...]
    pins: Pins = field(repr=False)
    """The pins that make the builder build just this variant, with each value's position."""
    platform: str
    build_platform: str
    extra_channels: tuple[str, ...] = ()
    axes: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    """The keys that its id is made of, each with a readable form of its value."""
    ci_files: tuple[Path, ...] = field(default=(), repr=False, compare=False)
    """The files of .ci_support that define it."""
    given_source: Path | None = None
    """The folder or archive that `--source` has put in place of the recipe's first source."""
    recipe_text: str | None = field(default=None, repr=False)
    """What the builder is to read in place of the recipe's file, which still names the other source."""

    @property
    def shared_parts(self) -> tuple[Output, ...]:
        """The staging outputs, or the top-level builds of a meta.yaml, each once."""
        return tuple({repr(part): part for output in self.outputs for part in output.parts[:-1]}.values())

    @property
    def parts(self) -> tuple[Output, ...]:
        """Everything that the variant builds: its `shared_parts`, then its packages."""
        return (*self.shared_parts, *self.outputs)

    @property
    def cuda(self) -> str | None:
        """The CUDA version, such as 12.8. None for a CPU build, or a recipe that has no such key."""
        return cuda_version(self.config)

    @property
    def channel_sources(self) -> tuple[str, ...]:
        return _channel_sources(self.pins)

    @property
    def channels(self) -> tuple[str, ...]:
        """Where its dependencies come from, in order of priority."""
        return channels_of(self.pins, self.extra_channels)

    @property
    def is_fallback(self) -> bool:
        """Whether it is built only when the channels lack its packages."""
        extras = ((output.recipe.get("extra") or {}).get("forgeline") for output in self.outputs)
        return any(isinstance(ours, dict) and str(ours.get("fallback")).lower() == "true" for ours in extras)


@dataclass(frozen=True, kw_only=True)
class Matrix:
    feedstock: Feedstock
    options: MatrixOptions
    variants: tuple[Variant, ...]
    """Recipe by recipe. Empty if every variant is skipped on this platform."""
    pins: Mapping[Recipe, tuple[Pins, ...]] = field(repr=False)
    """What each recipe was rendered with: one configuration, or one for each .ci_support file."""
    own_files: Mapping[Path, VariantFile] = field(repr=False)
    """The feedstock's own variant files, also where .ci_support takes their place."""
    left_out: tuple[Variant, ...] = ()
    """The variants that this machine cannot build, if the matrix is for a build."""

    def own_keys(self, recipe: Recipe) -> dict[str, VariantKey]:
        """The keys that the feedstock's own variant files set for a recipe."""
        return {key.name: key for path in recipe.variant_files for key in self.own_files[path].keys}


def channels_of(pins: Pins, extra_channels: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(extra_channels + _channel_sources(pins))) or DEFAULT_CHANNELS


def _channel_sources(pins: Pins) -> tuple[str, ...]:
    key = pins.keys.get("channel_sources")
    return tuple(name.strip() for name in key.values[0].text.split(",")) if key and key.values else ()
