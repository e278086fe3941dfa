"""Deciding what one variant needs, having that done, and saying what came of it."""

import shlex
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline.build import build_log, work_folders
from forgeline.build.cache_status import Standing, assess, republished
from forgeline.build.failures import advice
from forgeline.build.pipeline import Job, StepFailedError, audited
from forgeline.build.plan import Plan
from forgeline.build.reproducibility import verify
from forgeline.build.results import VariantResult
from forgeline.builders import ccache
from forgeline.errors import ForgelineError, UnavailableError, from_os_error
from forgeline.feedstock import Variant
from forgeline.findings import Finding, has_errors
from forgeline.rules.build import BLOCKED, BUILD_FAILED, TEST_FAILED, TEST_SKIPPED
from forgeline.util import files


class CompileTurns:
    """Lets so many builders run at once, and none after an interrupt."""

    def __init__(self, count: int) -> None:
        self._free = threading.Semaphore(count)
        self.are_over = False

    def __enter__(self) -> None:
        self._free.acquire()
        if self.are_over:
            self._free.release()
            raise CancelledError

    def __exit__(self, *exception: object) -> None:
        self._free.release()


@dataclass(frozen=True, kw_only=True)
class Settler:
    plan: Plan
    turns: CompileTurns
    retry: tuple[str, ...]
    """The command line to which a failed variant's id is added."""
    force: bool
    dry_run: bool
    verify: bool

    def settle(self, variant: Variant, earlier: Sequence[VariantResult]) -> VariantResult:
        """`earlier` are the results of the variants that it needs or shares an output with."""
        result = self._settle(variant, earlier)
        findings = [replace(finding, variants=(variant.id,)) for finding in result.findings]
        notes = (TEST_SKIPPED.finding(line, variants=[variant.id]) for line in result.skipped_tests)
        return replace(result, findings=(*findings, *self.plan.settings.apply(notes)))

    def _settle(self, variant: Variant, earlier: Sequence[VariantResult]) -> VariantResult:
        needs = [result for result in earlier if result.id in self.plan.order.needs[variant.id]]
        if errors := self.plan.errors(variant):
            reasons = tuple(dict.fromkeys(f"check found {finding.rule}" for finding in errors))
            return VariantResult(id=variant.id, status="blocked", reasons=reasons)
        if lost := sorted(need.id for need in needs if need.status in ("failed", "blocked")):
            reason = f"it needs {', '.join(lost)}"
            finding = BLOCKED.finding(f"not built: {reason}", file=files.shown(variant.recipe.file))
            return VariantResult(id=variant.id, status="blocked", reasons=(reason,), findings=(finding,))
        if pending := sorted(need.id for need in needs if need.status == "pending"):
            reason = f"it is built against {', '.join(pending)}, whose headers may change"
            return VariantResult(id=variant.id, status="pending", reasons=(reason,))

        siblings = [package for need in needs for package in need.packages]
        new = {package for result in earlier if result.status == "built" for package in result.packages}
        if self.dry_run:
            standings = self._assess(variant, siblings, new)
            if reasons := _reasons(standings):
                return VariantResult(id=variant.id, status="pending", reasons=reasons)
            return self._standing(variant, standings)
        try:
            return self._work(variant, siblings, new)
        except (ForgelineError, OSError) as error:
            cause = error if isinstance(error, ForgelineError) else from_os_error(error)
            return VariantResult(id=variant.id, status="failed", findings=(Finding.from_error(cause),))

    def _work(self, variant: Variant, siblings: Sequence[Path], new: set[Path]) -> VariantResult:
        # Assessed only once the folder is ours: whoever held it may just have published this very variant.
        with work_folders.work_folder(f"{variant.outputs[0].name} {variant.id}", variant.id) as folder:
            has_failed = False
            try:
                standings = self._assess(variant, siblings, new)
                if not (_reasons(standings) or self.verify):
                    return self._standing(variant, standings)
                log = self._log_path(variant)
                with build_log.transcript(variant.id, log, append=not _reasons(standings)) as transcript:
                    job = Job(
                        variant=variant,
                        plan=self.plan,
                        siblings=siblings,
                        folder=folder,
                        transcript=transcript,
                        turn_to_compile=self.turns,
                    )
                    result = self._carry_out(job, standings)
                has_failed = result.status == "failed" and not self.turns.are_over
                return result
            finally:
                if not has_failed:  # what is left of a failure helps to find its cause
                    work_folders.remove(folder)

    def _carry_out(self, job: Job, standings: Sequence[Standing]) -> VariantResult:
        variant, reasons = job.variant, _reasons(standings)
        try:
            if reasons:
                findings = job.run(standings)
                standings = republished(standings, self.plan.channel)
                result = replace(
                    self._published(variant, standings),
                    status="built",
                    reasons=reasons,
                    findings=findings,
                    compiler_cache=ccache.use(job.folder),
                )
            else:
                result = self._standing(variant, standings)
            if self.verify:
                work_folders.remove(job.folder)
                job.folder.mkdir()
                differences = verify(job, standings)
                result = replace(result, verified=not differences, findings=(*result.findings, *differences))
        except StepFailedError as failure:
            findings = tuple(self._with_advice(finding, job) for finding in failure.findings)
            log = self._log_path(variant)
            return VariantResult(id=variant.id, status="failed", log=log, reasons=reasons, findings=findings)
        return result

    def _assess(self, variant: Variant, siblings: Sequence[Path], new: set[Path]) -> list[Standing]:
        """What another variant has built in this run stands, whatever speaks for building it."""
        forced = ("it was forced",) * self.force
        return [
            replace(one, reasons=() if one.package in new else one.reasons or forced)
            for one in assess(variant, self.plan, siblings)
        ]

    def _standing(self, variant: Variant, standings: Sequence[Standing]) -> VariantResult:
        result = self._published(variant, standings)
        if not self.plan.settings.target_gpus:
            return result
        # The targets may be newer than the packages.
        findings = audited(variant, self.plan, result.packages)
        return replace(result, findings=findings if has_errors(findings) else ())

    def _published(self, variant: Variant, standings: Sequence[Standing]) -> VariantResult:
        records = [one.record for one in standings if one.record]
        statuses = {record.tests for record in records}
        log = self._log_path(variant)
        return VariantResult(
            id=variant.id,
            status="cached",
            packages=tuple(one.package for one in standings if one.package),
            log=log if log.exists() else None,
            tests="passed" if "passed" in statuses else "skipped" if "skipped" in statuses else "none",
            skipped_tests=tuple(line for record in records for line in record.skipped_tests),
        )

    def _log_path(self, variant: Variant) -> Path:
        return self.plan.channel.path / "logs" / f"{variant.id}.log"

    def _with_advice(self, finding: Finding, job: Job) -> Finding:
        is_outage = finding.rule == UnavailableError.rule
        if not (is_outage or finding.rule in (BUILD_FAILED.name, TEST_FAILED.name)):
            return finding
        where = [f"log: {files.shown(self._log_path(job.variant))}", f"work folder: {job.folder}"]
        retry = shlex.join([*self.retry, "--only", job.variant.id])
        step = "Check the network and the disk" if is_outage else advice(finding.message)
        return replace(
            finding, message="\n".join([finding.message, *where]), fix=f"{step}, then run: {retry}"
        )


def _reasons(standings: Sequence[Standing]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(reason for one in standings for reason in one.reasons))
