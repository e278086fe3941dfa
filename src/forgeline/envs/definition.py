"""An environment before it is solved: its specs, and where its lock and prefix go."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from forgeline.errors import InputError
from forgeline.feedstock import Variant
from forgeline.feedstock.build_machine import assumed_packages, driver_cuda, shared_builds
from forgeline.findings import Finding
from forgeline.model.outputs import Output, Requirements
from forgeline.model.specs import spec_name
from forgeline.platforms import DEFAULT_PLATFORM, LOCK_GLIBC
from forgeline.util import files


@dataclass(frozen=True, kw_only=True)
class EnvironmentPaths:
    id: str
    root: Path
    platform: str

    @classmethod
    def of_file(cls, environment_file: Path, platform: str) -> "EnvironmentPaths":
        return cls(id=environment_file.stem, root=environment_file.absolute().parent, platform=platform)

    @property
    def lock_file(self) -> Path:
        suffix = ".lock" if self.platform == DEFAULT_PLATFORM else f".{self.platform}.lock"
        return self.root / "locks" / f"{self.id}{suffix}"

    @property
    def state_folder(self) -> Path:
        return self.root / ".forgeline"

    @property
    def prefix(self) -> Path:
        return self.state_folder / "envs" / self.id.replace("/", "-")


_NOT_VARIABLES = ("channel_sources", "channel_targets", "docker_image")  # they may name hosts


@dataclass(frozen=True, kw_only=True)
class EnvironmentDefinition:
    location: EnvironmentPaths
    source: Path
    channels: tuple[str, ...]
    """As the user gave them: names, URLs or folders."""
    specs: tuple[str, ...]
    virtual_packages: tuple[str, ...]
    variables: Mapping[str, str]
    tools: tuple[Requirements, ...] = ()
    """A recipe's requirements, whose `build` packages add their strong run_exports."""
    avoid_cuda: bool = False
    findings: tuple[Finding, ...] = ()


def definition_of_variant(variant: Variant, root: Path) -> EnvironmentDefinition:
    """The build, host and run requirements of all of a variant's outputs, for one prefix."""
    if variant.build_platform != variant.platform:
        message = f"{variant.id} is cross-compiled, and one environment cannot hold two platforms"
        fix = f"Work in the environment of {variant.build_platform}, and leave this platform to CI."
        raise InputError(message, file=files.display_path(variant.recipe.file), fix=fix)
    outputs = _compatible_outputs(variant)
    own = {output.name for output in variant.outputs}
    listed = [output.requirements for output in outputs]
    specs = (
        spec for each in listed for spec in (*each.build, *each.host, *each.run) if not spec.startswith("__")
    )
    keys = {key: value for output in outputs for key, value in output.config.items()}
    keys |= {"target_platform": variant.platform, "build_platform": variant.build_platform}
    cuda = driver_cuda(variant)
    return EnvironmentDefinition(
        location=EnvironmentPaths(id=variant.id, root=root, platform=variant.platform),
        source=variant.recipe.file,
        channels=variant.channels,
        specs=tuple(dict.fromkeys(spec for spec in specs if spec_name(spec) not in own)),
        virtual_packages=assumed_packages(variant, variant.platform, glibc=LOCK_GLIBC, cuda=cuda),
        variables={key: value for key, value in keys.items() if key not in _NOT_VARIABLES},
        tools=tuple(listed),
        avoid_cuda=cuda is None,
    )


def _compatible_outputs(variant: Variant) -> list[Output]:
    """A .ci_support file may build for several Pythons, say. One prefix can only serve the first."""
    chosen: dict[str, str] = {}
    outputs = []
    for output in (*shared_builds(variant.outputs), *variant.outputs):
        if all(chosen.get(key, value) == value for key, value in output.config.items()):
            chosen |= output.config
            outputs.append(output)
    return outputs
