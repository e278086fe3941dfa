"""Stage, build, test, audit and publish one variant."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline import __version__
from forgeline.build import machine_tools, work_folders
from forgeline.build.build_log import BuildLog
from forgeline.build.cache_status import CacheStatus
from forgeline.build.channel import link_or_copy, package_name
from forgeline.build.compile_commands import CompileCommands
from forgeline.build.dependents import dependents_of
from forgeline.build.failures import is_outage, log_excerpt
from forgeline.build.isolation import readable_inputs
from forgeline.build.package_audit import audited, findings_in
from forgeline.build.package_secrets import remove_recorded_secrets, secret_findings
from forgeline.build.package_tests import TestRun, run_staged_tests
from forgeline.build.plan import BuildPlan, foreign_packages
from forgeline.build.record import BuildRecord, read_record, record_path, write_record
from forgeline.build.run_state import RunState
from forgeline.build.snapshot_build import Attempt, SnapshotBuild, with_unpinned
from forgeline.builders import ccache
from forgeline.builders.protocol import BuildContext, BuildRequest
from forgeline.builders.sandbox import Sandbox
from forgeline.conda import condarc, downloads, indexer, installer
from forgeline.conda.indexer import packages_in
from forgeline.conda.secret_values import Secret
from forgeline.conda.worker import Worker
from forgeline.errors import InputError, UnavailableError
from forgeline.feedstock import Output, Variant
from forgeline.findings import Finding, Rule, has_errors
from forgeline.rules.build import BUILD_FAILED, TEST_FAILED
from forgeline.util import files
from forgeline.util.text import join_words

_MAX_ATTEMPTS = 4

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
    state: RunState
    secrets: Sequence[Secret]

    def run(self, statuses: Sequence[CacheStatus], *, may_reuse: bool) -> tuple[Finding, ...]:
        """Build and publish the outputs that are not up to date. Returns the warnings and notes."""
        context = self.context()
        new = (may_reuse and self._left_untested(statuses, context)) or self._build(statuses, context)
        if leaks := self.plan.settings.apply(secret_findings(new, self.secrets, self.variant.id)):
            raise StepFailedError(*leaks)
        self.plan.channel.stage(_up_to_date(statuses), context.staging)
        indexer.index(context.staging)

        _log.info("%s: testing", self.variant.id)
        for package, record in new.items():
            run = self._test(package, context)
            assert run.status != "failed"
            new[package] = replace(record, tests=run.status, skipped_tests=run.skipped)
        new = audited(new, self.variant, self.plan)
        if has_errors(findings := findings_in(list(new.values()), self.variant, self.plan)):
            raise StepFailedError(*findings)
        with self.state.publishing:
            self._test_dependents({record.output: package for package, record in new.items()})
            for package, record in new.items():
                write_record(record, package)
            self.state.built.update(self.plan.channel.publish(list(new)))
            self.state.finished.add(self.variant.id)
        return findings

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

    def run_builder(
        self,
        statuses: Sequence[CacheStatus],
        context: BuildContext,
        step: Callable[[BuildRequest, BuildContext], bool],
        also_read: frozenset[str] = frozenset(),
    ) -> Attempt:
        """Take a snapshot of the inputs, and run `step` of the builder on it."""
        build = SnapshotBuild(self.variant, self.plan, statuses, self.folder, also_read)
        commands = CompileCommands(self.variant)
        context = ccache.prepare(context)
        if context.sandbox:
            inputs = readable_inputs(build.listings, self.plan.matrix.feedstock.root)
            context = replace(context, sandbox=context.sandbox.also(readable=inputs))

        def on_line(line: str) -> None:
            commands.add(line)
            context.on_line(build.as_original(line))

        def run(request: BuildRequest) -> bool:
            succeeded = step(request, replace(context, on_line=on_line))
            if not succeeded and is_outage(self.build_log.lines):  # a source may be half fetched
                raise self._build_failure()
            return succeeded

        with self.state.compile_slots:
            attempt = build.run(run)
        for line in ccache.read_commands(self.folder):
            commands.add(line)
        flags = (
            replace(finding, file=None, variants=()) for finding in commands.findings(self.plan.findings)
        )
        return replace(attempt, findings=(*attempt.findings, *flags))

    def _build(self, statuses: Sequence[CacheStatus], context: BuildContext) -> dict[Path, BuildRecord]:
        """Build the outputs that are not up to date. Their records say nothing of tests yet."""
        builder, also_read = self.variant.recipe.builder, frozenset[str]()
        self._fetch()

        def step(request: BuildRequest, context: BuildContext) -> bool:
            _log.info("%s: building", self.variant.id)
            self.build_log.heading(f"Building {self.variant.id} with {self.plan.builder_versions[builder]}")
            return builder.build(request, context)

        tool_log, privileged = self.folder / "tools.log", list[str]()
        for _ in range(_MAX_ATTEMPTS):
            work_folders.empty(self.folder)
            self.stage(context, _up_to_date(statuses))
            staged = set(packages_in(context.staging))
            watched = context if context.sandbox or privileged else replace(context, tool_log=tool_log)
            attempt = self.run_builder(statuses, watched, step, also_read)
            lacked = attempt.lacked - also_read
            if found := machine_tools.privileged_programs(tool_log):
                privileged = found
                continue
            if not lacked:
                break
            _log.info("%s: it also reads %s", self.variant.id, join_words(sorted(lacked)))
            also_read |= lacked
        if not attempt.succeeded:
            raise self._build_failure()
        made = [package for package in packages_in(context.staging) if package not in staged]
        findings = (*attempt.findings, *machine_tools.findings(tool_log, self.variant, privileged))
        records = {}
        for one in (one for one in with_unpinned(attempt.statuses, lacked) if one.reasons):
            package = self.find_package(one.output, made)
            remove_recorded_secrets(package, self.secrets)
            records[package] = self._record(package, one, findings)
            write_record(records[package], package)
        return records

    def _build_failure(self) -> StepFailedError:
        return self.failure(
            BUILD_FAILED, f"{self.variant.id} did not build\n{log_excerpt(self.build_log.lines)}"
        )

    def _left_untested(
        self, statuses: Sequence[CacheStatus], context: BuildContext
    ) -> dict[Path, BuildRecord]:
        """The packages of an earlier run that failed later on, if they were built from the same inputs."""
        left = {}
        for package in packages_in(context.staging):
            with suppress(InputError):
                record = read_record(package)
                left[package.parent.name, record.output] = package, record
        kept = {}
        for one in (one for one in statuses if one.reasons):
            if (key := (one.output.subdir, one.output.stem)) not in left:
                return {}
            package, record = left[key]
            if self.plan.isolate and not record.isolated:
                return {}
            now = self.plan.fingerprints.inputs(self.variant, one.output, record.inputs.also_read)
            inputs = replace(one.inputs, also_read=now.also_read, other_files=now.other_files)
            if inputs != record.inputs or inputs.unpinned or files.sha256(package) != record.sha256:
                return {}
            kept[package] = self._record(package, replace(one, inputs=inputs), record.build_findings)
        _log.info("%s: nothing has changed since it was built, so it is only tested", self.variant.id)
        work_folders.empty(self.folder, keep=[*kept, *map(record_path, kept)])
        self.stage(context, ())
        return kept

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

    def _test(self, package: Path, context: BuildContext, circumstance: str = "") -> TestRun:
        run = run_staged_tests(package, context, self.build_log)
        if run.status == "failed":
            raise self.failure(TEST_FAILED, f"{package.name} failed its tests{circumstance}\n{run.cause}")
        return run

    def _test_dependents(self, new: Mapping[str, Path]) -> None:
        """Test the published packages that need the new ones, in a channel as it is about to be."""
        channel, tested = self.plan.channel, set[Path]()
        circumstance = f" with the new {join_words(map(package_name, new.values()))}"
        for dependents in dependents_of(self.variant, new, self.plan, self.state.finished):
            variant = dependents.variant
            context = replace(
                self.context(),
                folder=self.folder / "dependents",
                channels=variant.channels,
                cuda=self.plan.assumed_cuda(variant),
            )
            for package in (package for package in dependents.to_test if package not in tested):
                _log.info("%s: testing %s again", self.variant.id, package.name)
                work_folders.empty(context.folder)
                channel.stage(
                    [*foreign_packages(self.plan.matrix, channel), *dependents.published, *new.values()],
                    context.staging,
                )
                indexer.index(context.staging)
                self._test(context.staging / package.parent.name / package.name, context, circumstance)
                tested.add(package)

    def _record(self, package: Path, status: CacheStatus, findings: Sequence[Finding]) -> BuildRecord:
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
            inputs=status.inputs,
            environments={kind: sorted(stems) for kind, stems in environments.items()},
            tests="none",
            skipped_tests=(),
            build_findings=findings,
            isolated=self.plan.isolate,
        )


def _up_to_date(statuses: Sequence[CacheStatus]) -> list[Path]:
    return [one.package for one in statuses if one.package and not one.reasons]
