"""Build one variant unless it is cached or blocked."""

import shlex
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline.build import stopped_script, work_folders
from forgeline.build.build_log import open_log
from forgeline.build.cache_status import CacheStatus, after_publishing, cache_statuses
from forgeline.build.failures import OUTAGE_ADVICE, advice_for
from forgeline.build.machine_tools import isolation_advice
from forgeline.build.package_audit import audited, findings_in
from forgeline.build.pipeline import run_pipeline, run_reuse
from forgeline.build.plan import BuildPlan
from forgeline.build.reproducibility import verify
from forgeline.build.results import VariantResult
from forgeline.build.reuse import ReuseChannel
from forgeline.build.run_state import RunState
from forgeline.build.scrub import scrub
from forgeline.build.variant_job import StepFailedError, VariantJob, origin_of, variant_folder
from forgeline.build.variant_secrets import secrets_of
from forgeline.builders import ccache
from forgeline.errors import ForgelineError, UnavailableError, from_os_error
from forgeline.feedstock import Variant
from forgeline.findings import Finding
from forgeline.rules.build import BLOCKED, BUILD_FAILED, TEST_FAILED, TEST_SKIPPED
from forgeline.util import files


@dataclass(frozen=True, kw_only=True)
class VariantBuilder:
    plan: BuildPlan
    state: RunState
    retry: tuple[str, ...]
    """The command that retries a failed variant, without its `--only`."""
    reuse: ReuseChannel | None
    force: bool
    dry_run: bool
    verify: bool

    def build(self, variant: Variant, earlier: Sequence[VariantResult]) -> VariantResult:
        """`earlier` are the results of the variants that it needs or shares an output with."""
        result = self._build_unless_blocked(variant, earlier)
        self.state.finished.add(variant.id)
        findings = [replace(finding, variants=(variant.id,)) for finding in result.findings]
        notes = (TEST_SKIPPED.finding(line, variants=[variant.id]) for line in result.skipped_tests)
        return replace(result, findings=(*findings, *self.plan.settings.apply(notes)))

    def _build_unless_blocked(self, variant: Variant, earlier: Sequence[VariantResult]) -> VariantResult:
        needs = [result for result in earlier if result.id in self.plan.order.needs[variant.id]]
        if errors := self.plan.errors(variant):
            reasons = tuple(dict.fromkeys(f"check found {finding.rule}" for finding in errors))
            return VariantResult(id=variant.id, status="blocked", reasons=reasons)
        if lost := sorted(need.id for need in needs if need.status in ("failed", "blocked")):
            reason = f"it needs {', '.join(lost)}"
            finding = BLOCKED.finding(f"not built: {reason}", file=files.display_path(variant.recipe.file))
            return VariantResult(id=variant.id, status="blocked", reasons=(reason,), findings=(finding,))
        if pending := sorted(need.id for need in needs if need.status == "pending"):
            reason = f"it is built against {', '.join(pending)}, whose headers may change"
            return VariantResult(id=variant.id, status="pending", reasons=(reason,))

        siblings = [package for need in needs for package in need.packages]
        if self.dry_run:
            statuses = self._cache_statuses(variant, siblings)
            if reasons := _reasons(statuses):
                if self.reuse and self.reuse.find(variant, statuses, siblings, self.plan):
                    reasons += ("it can be reused",)
                return VariantResult(id=variant.id, status="pending", reasons=reasons)
            return self._cached_result(variant, statuses)
        try:
            return self._build_unless_cached(variant, siblings)
        except (ForgelineError, OSError) as error:
            cause = error if isinstance(error, ForgelineError) else from_os_error(error)
            return VariantResult(id=variant.id, status="failed", findings=(Finding.from_error(cause),))

    def _build_unless_cached(self, variant: Variant, siblings: Sequence[Path]) -> VariantResult:
        # Check the cache only once the folder is locked: its last holder may have just built this variant.
        with variant_folder(variant, self.plan.matrix) as folder:
            has_failed = False
            try:
                statuses = self._cache_statuses(variant, siblings)
                if not (_reasons(statuses) or self.verify):
                    return self._cached_result(variant, statuses)
                log, secrets, started = self._log_path(variant), secrets_of(variant), time.time()
                with open_log(variant.id, log, append=not _reasons(statuses)) as build_log:
                    job = VariantJob(
                        variant=variant,
                        plan=self.plan,
                        siblings=siblings,
                        folder=folder,
                        build_log=build_log,
                        state=self.state,
                        secrets=secrets,
                    )
                    result = self._run_pipeline(job, statuses)
                if has_failed := result.status == "failed" and not self.state.cancelled.is_set():
                    is_test = any(finding.rule == TEST_FAILED.name for finding in result.findings)
                    stopped_script.keep(folder, secrets, origin=origin_of(variant), is_test=is_test)
                    scrub(folder, secrets, since=started)
                return result
            finally:
                if not has_failed:  # what is left of a failure helps to find its cause
                    work_folders.remove(folder)

    def _run_pipeline(self, job: VariantJob, statuses: Sequence[CacheStatus]) -> VariantResult:
        variant, reasons = job.variant, _reasons(statuses)
        try:
            if reasons:
                reused = run_reuse(job, statuses, self.reuse) if self.reuse else None
                findings = run_pipeline(job, statuses, force=self.force) if reused is None else reused
                kept = self._findings_of(variant, [one for one in statuses if not one.reasons])
                statuses = after_publishing(statuses, self.plan.channel)
                result = replace(
                    self._result_from_records(variant, statuses),
                    status="built" if reused is None else "reused",
                    reasons=reasons,
                    findings=(*findings, *kept),
                    compiler_cache=ccache.read_statistics(job.folder),
                )
            else:
                result = self._cached_result(variant, statuses)
            if self.verify:
                work_folders.empty(job.folder)
                differences = verify(job, statuses)
                result = replace(result, verified=not differences, findings=(*result.findings, *differences))
        except StepFailedError as failure:
            findings = tuple(self._with_advice(finding, job) for finding in failure.findings)
            log = self._log_path(variant)
            return VariantResult(id=variant.id, status="failed", log=log, reasons=reasons, findings=findings)
        return result

    def _cache_statuses(self, variant: Variant, siblings: Sequence[Path]) -> list[CacheStatus]:
        """A package that another variant built in this run is up to date, even with `--force`."""
        forced = ("it was forced",) * self.force
        statuses = cache_statuses(variant, self.plan, siblings)
        return [
            replace(one, reasons=() if one.package in self.state.built else one.reasons or forced)
            for one in statuses
        ]

    def _cached_result(self, variant: Variant, statuses: Sequence[CacheStatus]) -> VariantResult:
        return replace(
            self._result_from_records(variant, statuses), findings=self._findings_of(variant, statuses)
        )

    def _findings_of(self, variant: Variant, statuses: Sequence[CacheStatus]) -> tuple[Finding, ...]:
        records = {one.package: one.record for one in statuses if one.package and one.record}
        settings = self.plan.settings
        return findings_in(list(audited(records, variant, settings).values()), variant, settings)

    def _result_from_records(self, variant: Variant, statuses: Sequence[CacheStatus]) -> VariantResult:
        records = [one.record for one in statuses if one.record]
        tests = {record.tests for record in records}
        log = self._log_path(variant)
        return VariantResult(
            id=variant.id,
            status="cached",
            packages=tuple(one.package for one in statuses if one.package),
            log=log if log.exists() else None,
            tests="passed" if "passed" in tests else "skipped" if "skipped" in tests else "none",
            skipped_tests=tuple(line for record in records for line in record.skipped_tests),
            emulator=next((record.emulator for record in records if record.emulator), ""),
        )

    def _log_path(self, variant: Variant) -> Path:
        return self.plan.channel.path / "logs" / f"{variant.id}.log"

    def _with_advice(self, finding: Finding, job: VariantJob) -> Finding:
        is_outage = finding.rule == UnavailableError.rule
        if not (is_outage or finding.rule in (BUILD_FAILED.name, TEST_FAILED.name)):
            return finding
        where = [
            f"log: {files.display_path(self._log_path(job.variant))}",
            f"work folder: {job.folder}",
        ]
        retry = shlex.join([*self.retry, "--only", job.variant.id])
        if not is_outage:
            debug = ["forgeline", "debug", *(word for word in self.retry[2:] if word != "--isolate")]
            where.append(f"to work in it: {shlex.join([*debug, '--only', job.variant.id])}")
        step = advice_for(finding.message, OUTAGE_ADVICE) if is_outage else advice_for(finding.message)
        if self.plan.isolate and not is_outage:
            is_test = finding.rule == TEST_FAILED.name
            step = isolation_advice(finding.message, job.variant, is_test=is_test) or step
        return replace(
            finding, message="\n".join([finding.message, *where]), fix=f"{step}, then run: {retry}"
        )


def _reasons(statuses: Sequence[CacheStatus]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(reason for one in statuses for reason in one.reasons))
