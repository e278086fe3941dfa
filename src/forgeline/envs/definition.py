"""An environment before it is solved: its specs, and where its lock and prefix go."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from forgeline.conda.match_specs import parse_spec
from forgeline.conda.solver import Solver
from forgeline.envs.pip_section import PipSection
from forgeline.errors import InputError
from forgeline.feedstock import Variant
from forgeline.feedstock.build_machine import glibc_for, required_cuda
from forgeline.feedstock.implementations import Implementations
from forgeline.feedstock.spec_examples import example_of
from forgeline.findings import Finding
from forgeline.model.microarch import level_of_outputs
from forgeline.model.outputs import Output, Requirements
from forgeline.model.specs import spec_name
from forgeline.platforms import DEFAULT_PLATFORM, LOCK_GLIBC, virtual_packages
from forgeline.rules.env import REQUIREMENT_LEFT_OUT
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
    implementations: Implementations = field(default_factory=Implementations)
    findings: tuple[Finding, ...] = ()
    added: tuple[str, ...] = ()
    test_specs: tuple[str, ...] = ()
    with_tests: bool = False
    pip: PipSection | None = None
    """Never None for an environment file."""
    specs_in_version_1: tuple[str, ...] | None = None
    """An environment file's specs as a version 1 lock has them: selectors ignored, and `pip` not added."""

    @property
    def extra_specs(self) -> tuple[str, ...]:
        """The specs from `--with` and `--with-tests`. They are solved last, and change no other package."""
        return (*self.added, *(self.test_specs if self.with_tests else ()))


def definition_of_variant(variant: Variant, root: Path) -> EnvironmentDefinition:
    """The build, host and run requirements of all of a variant's outputs, for one prefix."""
    if variant.build_platform != variant.platform:
        message = f"{variant.id} is cross-compiled, and one environment cannot hold two platforms"
        fix = f"Work in the environment of {variant.build_platform}, and leave this platform to CI."
        raise InputError(message, file=files.display_path(variant.recipe.file), fix=fix)
    outputs = _compatible_outputs(variant)
    own = {output.name for output in variant.outputs}
    listed = [output.requirements for output in outputs]
    specs = dict.fromkeys(spec for output in outputs for spec in _specs(output) if spec_name(spec) not in own)
    tests = dict.fromkeys(
        spec for output in outputs for test in output.tests for spec in (*test.run, *test.build)
    )
    left_out = _staging_conflicts(outputs, list(specs))
    keys = {key: value for output in outputs for key, value in output.config.items()}
    keys |= {"target_platform": variant.platform, "build_platform": variant.build_platform}
    cuda, glibc = required_cuda(variant), glibc_for(variant, LOCK_GLIBC)
    return EnvironmentDefinition(
        location=EnvironmentPaths(id=variant.id, root=root, platform=variant.platform),
        source=variant.recipe.file,
        channels=variant.channels,
        specs=tuple(spec for spec in specs if spec not in left_out),
        virtual_packages=virtual_packages(
            variant.platform, glibc=glibc, cuda=cuda, cpu_level=level_of_outputs(outputs)
        ),
        variables={key: value for key, value in keys.items() if key not in _NOT_VARIABLES},
        tools=tuple(listed),
        avoid_cuda=cuda is None,
        test_specs=tuple(spec for spec in tests if spec_name(spec) not in own and not spec.startswith("__")),
        implementations=Implementations.named_by(variant, outputs),
        findings=tuple(
            REQUIREMENT_LEFT_OUT.finding(
                f"`{spec}` is left out, since a staging output needs `{kept}`",
                file=files.display_path(variant.recipe.file),
                variants=[variant.id],
            )
            for spec, kept in left_out.items()
        ),
    )


def _specs(output: Output) -> list[str]:
    listed = output.requirements
    return [spec for spec in (*listed.build, *listed.host, *listed.run) if not spec.startswith("__")]


def _staging_conflicts(outputs: Sequence[Output], specs: Sequence[str]) -> dict[str, str]:
    """Map each spec that conflicts with a staging output's to that spec, which wins: it builds the code."""
    staged = {spec for output in outputs if output.is_staging for spec in _specs(output)}
    first = {spec_name(spec): spec for spec in reversed(specs) if spec in staged and spec != spec_name(spec)}
    pairs = {
        spec: kept
        for spec in specs
        if (kept := first.get(spec_name(spec), spec)) != spec
        and parse_spec(spec).is_plain
        and parse_spec(kept).is_plain
    }
    if not pairs:
        return {}
    with Solver() as solver:
        return {spec: kept for spec, kept in pairs.items() if not example_of([kept, spec], solver)}


def _compatible_outputs(variant: Variant) -> list[Output]:
    """A .ci_support file may build for several Pythons, say. One prefix can only serve the first."""
    # A package that ignores a key may be rendered with a staging output for another value of it.
    chosen = {key: texts[0] for key in variant.config if len(texts := variant.pins.texts(key)) == 1}
    outputs = []
    for output in variant.parts:
        if all(chosen.get(key, value) == value for key, value in output.config.items()):
            chosen |= output.config
            outputs.append(output)
    return outputs
