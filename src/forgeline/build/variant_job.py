"""What the steps of building one variant share: its work folder, its log and its staging channel."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from forgeline.build import work_folders
from forgeline.build.build_log import BuildLog
from forgeline.build.channel import link_or_copy, package_name
from forgeline.build.failures import is_outage
from forgeline.build.plan import BuildPlan, foreign_packages
from forgeline.build.run_state import RunState
from forgeline.builders import ccache
from forgeline.builders.protocol import BuildContext
from forgeline.builders.sandbox import Sandbox
from forgeline.conda import condarc, downloads
from forgeline.conda.secret_values import Secret
from forgeline.errors import UnavailableError
from forgeline.feedstock import Matrix, Output, Variant
from forgeline.findings import Finding, Rule
from forgeline.rules.build import BUILD_FAILED
from forgeline.util import files


class StepFailedError(Exception):
    """Fails one variant. The others go on."""

    def __init__(self, *findings: Finding) -> None:
        self.findings = findings


def variant_folder(variant: Variant, matrix: Matrix) -> AbstractContextManager[Path]:
    """Lock the variant's work folder."""
    key = f"{variant.outputs[0].name} {variant.id}"
    if all(output.subdir == "noarch" for output in variant.outputs):  # many feedstocks have a cpuonly
        key += f" {matrix.feedstock.root}"
    return work_folders.work_folder(key, variant.id)


def origin_of(variant: Variant) -> str:
    return f"{variant.recipe.file} {variant.platform} {variant.given_source or ''}"


@dataclass(frozen=True, kw_only=True)
class VariantJob:
    variant: Variant
    plan: BuildPlan
    siblings: Sequence[Path]
    """The published packages of the variants that it needs."""
    folder: Path
    build_log: BuildLog
    state: RunState
    secrets: Sequence[Secret]

    def context(self, *, empty_cache: bool = False) -> BuildContext:
        return BuildContext(
            folder=self.folder,
            channels=self.variant.channels,
            cuda=self.plan.assumed_cuda(self.variant),
            on_line=self.build_log.add,
            on_heading=self.build_log.heading,
            script_variables=ccache.script_variables(self.folder, empty=empty_cache),
            sandbox=Sandbox() if self.plan.isolate else None,
        )

    def stage(self, context: BuildContext, own: Sequence[Path]) -> None:
        """Put what the build needs into the staging channel. `own` are its up-to-date packages."""
        if not self.variant.recipe.builder.quirks.skips_staged_outputs:
            own = ()  # it would build them again, and write through their links into the channel
        channel = self.plan.channel
        channel.stage([*foreign_packages(self.plan.matrix, channel), *self.siblings, *own], context.staging)
        for file, subdir in self._from_extra_channels():
            link_or_copy(file, context.staging / subdir / file.name)

    def find_package(self, output: Output, made: Sequence[Path]) -> Path:
        """Find an output's package.

        conda-build decides some build strings late, so the name may have to do.
        """
        named = [package for package in made if package_name(package) == output.name]
        exact = [package for package in named if package.name.startswith(f"{output.stem}.")]
        if len(found := exact or named) != 1:
            raise self.failure(BUILD_FAILED, f"the builder succeeded, but did not make {output.stem}")
        return found[0]

    def failure(self, rule: Rule, message: str) -> StepFailedError:
        file = files.display_path(self.variant.recipe.file)
        if is_outage(self.build_log.lines):
            return StepFailedError(Finding.from_error(UnavailableError(message, file=file)))
        return StepFailedError(rule.finding(message, file=file))

    def _from_extra_channels(self) -> Iterator[tuple[Path, str]]:
        """Packages from `-c` channels. With `channel_sources`, rattler-build accepts no other channel."""
        if not (self.variant.extra_channels and self.variant.channel_sources):
            return
        settings = condarc.load()
        sources = set(map(settings.name, settings.expand(self.variant.channel_sources)))
        environments = self.plan.solved[self.variant.id].environments
        for record in dict.fromkeys(record for environment in environments for record in environment.records):
            if record.file_name and record.channel not in sources:
                yield downloads.download(record), record.subdir
