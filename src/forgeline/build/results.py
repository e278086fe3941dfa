"""The public result of a build."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from forgeline.build.record import TestStatus
from forgeline.builders.ccache import CacheStatistics
from forgeline.findings import Finding

Status = Literal["built", "reused", "cached", "failed", "blocked", "pending"]


@dataclass(frozen=True, kw_only=True)
class VariantResult:
    id: str
    status: Status
    """`pending` only in a dry run: it would be built."""
    packages: tuple[Path, ...] = ()
    """Its packages in the channel. Empty unless it is built, reused or cached."""
    log: Path | None = None
    reasons: tuple[str, ...] = ()
    """Why it was not up to date."""
    tests: TestStatus = "none"
    skipped_tests: tuple[str, ...] = ()
    emulator: str = ""
    """`qemu` or `Wine`, if the tests ran in one."""
    verified: bool | None = None
    """Whether a second build came out the same; None if there was none."""
    compiler_cache: CacheStatistics | None = None
    seconds: float = 0.0
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True, kw_only=True)
class BuildResult:
    channel: Path
    results: tuple[VariantResult, ...]
    """In the order of building."""
    findings: tuple[Finding, ...]
    """The findings of `check` and of every variant, sorted by severity."""
