"""Which of GitHub's runners builds each platform, and how."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os.path import relpath
from pathlib import Path

from forgeline.errors import InputError
from forgeline.feedstock import Matrix, MatrixOptions, Variant, load_matrix
from forgeline.feedstock.build_machine import driver_cuda
from forgeline.model.outputs import VariantConfig
from forgeline.platforms import DEFAULT_PLATFORM, system_of, validate_platform

_NATIVE = {DEFAULT_PLATFORM: "ubuntu-latest", "linux-aarch64": "ubuntu-24.04-arm", "win-64": "windows-latest"}


@dataclass(frozen=True, kw_only=True)
class PlainBuild:
    """One variant, for a runner on which forgeline does not run."""

    builder: str
    """The conda package to install."""
    command: Sequence[str]
    variant: VariantConfig
    """The content of the file to pass with `-m`."""
    variables: Mapping[str, str]


def runner_for(platform: str) -> str:
    """Other Linux platforms are cross-compiled. Empty where there is no runner."""
    return _NATIVE.get(platform, _NATIVE[DEFAULT_PLATFORM] if system_of(platform).has_glibc else "")


def require_runner(platform: str) -> None:
    validate_platform(platform)
    if not runner_for(platform):
        raise InputError(f"the workflow cannot build {platform}", fix="Name Linux platforms, or win-64.")


def uses_plain_builder(platform: str) -> bool:
    return not system_of(platform).is_unix


def load_for_runner(path: Path, options: MatrixOptions) -> Matrix:
    """The matrix as the platform's runner will render it."""
    if runner_for(platform := options.platform):
        options = replace(options, build_platform=platform if platform in _NATIVE else DEFAULT_PLATFORM)
    return load_matrix(path, options=options)


def plain_build(variant: Variant, needs: Sequence[Variant], builder_version: str) -> PlainBuild:
    recipe = Path(relpath(variant.recipe.file))
    plain = variant.recipe.builder.plain_command(recipe, variant.pins, variant.channels, variant.platform)
    return PlainBuild(
        builder="=".join(builder_version.split()),
        command=plain.arguments,
        variant=plain.variant,
        variables={"CONDA_OVERRIDE_CUDA": driver_cuda(variant, needs) or ""},
    )
