"""Stage, build, test, audit and publish one variant."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline import __version__
from forgeline.audit import audit
from forgeline.build.build_log import BuildLog
from forgeline.build.cache_status import CacheStatus, file_digests
from forgeline.build.channel import link_or_copy, package_name
from forgeline.build.compile_commands import CompileCommands
from forgeline.build.failures import is_outage, log_excerpt
from forgeline.build.package_tests import TestRun, run_staged_tests
from forgeline.build.plan import BuildPlan, foreign_packages
from forgeline.build.record import BuildRecord, write_record
from forgeline.builders import ccache
from forgeline.builders.protocol import BuildContext, BuildRequest
from forgeline.conda import condarc, downloads, indexer, installer
from forgeline.conda.indexer import packages_in
from forgeline.conda.worker import Worker
from forgeline.errors import UnavailableError
from forgeline.feedstock import Output, Variant
from forgeline.feedstock.sources import local_sources
from forgeline.findings import Finding, Rule, has_errors
from forgeline.rules.build import BUILD_FAILED, TEST_FAILED
from forgeline.util import files

_log = logging.getLogger(__name__)


class StepFailedError(Exception):
    """Fails one variant. The others go on."""

    def __init__(self, *findings: Finding) -> None:
        self.findings = findings


@dataclass(frozen=True, kw_only=True)
class BuildPipeline:
    variant: Variant
    plan: BuildPlan
    siblings: Sequence[Path]
    """The published packages of the variants that it needs."""
    folder: Path
    build_log: BuildLog
    compile_slot: AbstractContextManager[object]

    def run(self, statuses: Sequence[CacheStatus]) -> tuple[Finding, ...]:
        """Build and publish the outputs that are not up to date. Returns the warnings and notes."""
        context = self.context()
        up_to_date = [one.package for one in statuses if one.package and not one.reasons]
        self._fetch()
        self.stage(context, up_to_date)
        made, flag_findings = self._build(context)
        new = {self.find_package(one.output, made): one for one in statuses if one.reasons}
        self.plan.channel.stage(up_to_date, context.staging)
        indexer.index(context.staging)

        _log.info("%s: testing", self.variant.id)
        runs = {package: self._test(package, context) for package in new}
        findings = (*flag_findings, *audit_variant(self.variant, self.plan, list(new)))
        if has_errors(findings):
            raise StepFailedError(*findings)
        for package, one in new.items():
            write_record(self._record(package, one, runs[package]), package)
        self.plan.channel.publish(list(new))
        return findings

    def context(self, *, empty_cache: bool = False) -> BuildContext:
        return BuildContext(
            folder=self.folder,
            channels=self.variant.channels,
            cuda=self.plan.assumed_cuda(self.variant),
            on_line=self.build_log.add,
            on_heading=self.build_log.heading,
            script_variables=ccache.script_variables(self.folder, empty=empty_cache),
        )

    def stage(self, context: BuildContext, own: Sequence[Path]) -> None:
        """Put what the build needs into the staging channel. `own` are its up-to-date packages."""
        if not self.variant.recipe.builder.quirks.skips_staged_outputs:
            own = ()  # it would build them again, and write through their links into the channel
        channel = self.plan.channel
        channel.stage([*foreign_packages(self.plan.matrix, channel), *self.siblings, *own], context.staging)
        for file, subdir in self._from_extra_channels():
            link_or_copy(file, context.staging / subdir / file.name)

    @property
    def request(self) -> BuildRequest:
        variant = self.variant
        return BuildRequest(
            recipe=variant.recipe.file,
            pins=variant.pins,
            platform=variant.platform,
            build_platform=variant.build_platform,
            sources=tuple(source.path for source in local_sources(variant)),
        )

    def _build(self, context: BuildContext) -> tuple[list[Path], tuple[Finding, ...]]:
        """Run the builder. Returns the packages that it made, and the findings about its compiler flags."""
        id_, builder = self.variant.id, self.variant.recipe.builder
        staged = set(packages_in(context.staging))
        commands = CompileCommands(self.variant)

        def on_line(line: str) -> None:
            commands.add(line)
            context.on_line(line)

        with self.compile_slot:
            _log.info("%s: building", id_)
            self.build_log.heading(f"Building {id_} with {self.plan.builder_versions[builder]}")
            if not builder.build(self.request, replace(context, on_line=on_line)):
                raise self.failure(BUILD_FAILED, f"{id_} did not build\n{log_excerpt(self.build_log.lines)}")
        for line in ccache.read_commands(self.folder):
            commands.add(line)
        made = [package for package in packages_in(context.staging) if package not in staged]
        return made, self.plan.settings.apply(commands.findings(self.plan.findings))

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

    def _fetch(self) -> None:
        """Download while another variant compiles, and repair damaged entries of the package cache."""
        if self.variant.recipe.builder.quirks.shares_package_cache:
            with Worker() as worker:
                for environment in self.plan.solved[self.variant.id].environments:
                    installer.prefetch(environment.records, worker=worker)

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

    def _test(self, package: Path, context: BuildContext) -> TestRun:
        run = run_staged_tests(package, context, self.build_log)
        if run.status == "failed":
            raise self.failure(TEST_FAILED, f"{package.name} failed its tests\n{run.cause}")
        return run

    def _record(self, package: Path, status: CacheStatus, run: TestRun) -> BuildRecord:
        assert run.status != "failed"
        # A file that was edited during the build may or may not be in the package.
        now = file_digests(replace(self.variant, outputs=(status.output,)), self.plan)
        before = status.inputs.files
        certain = {
            name: now[name] if now.get(name) == before.get(name) else "unknown" for name in {**before, **now}
        }
        environments: dict[str, set[str]] = {}
        for environment in self.plan.solved[self.variant.id].environments:
            if environment.output == status.output:
                environments.setdefault(environment.kind, set()).update(map(str, environment.records))
        return BuildRecord(
            package=package.name,
            sha256=files.sha256(package),
            output=status.output.stem,
            variant=self.variant.id,
            matrix={v.id: [output.stem for output in v.outputs] for v in self.plan.order.variants},
            forgeline=__version__,
            inputs=replace(status.inputs, files=certain),
            environments={kind: sorted(stems) for kind, stems in environments.items()},
            tests=run.status,
            skipped_tests=run.skipped,
        )


def audit_variant(variant: Variant, plan: BuildPlan, packages: Sequence[Path]) -> tuple[Finding, ...]:
    """Audit packages in an indexed channel, and drop the findings that forgeline.toml ignores."""
    audits = audit(
        packages,
        channels=variant.channels,
        target_gpus=plan.settings.target_gpus,
        deep=True,
        part_of_matrix=True,
    )
    return plan.settings.apply(
        replace(finding, file=package.name, variants=(variant.id,))
        for package, one in zip(packages, audits, strict=True)
        for finding in one.findings
    )
