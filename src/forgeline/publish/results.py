"""The public result of `publish`, for both the JSON and the Python API."""

from dataclasses import dataclass
from typing import Literal

from forgeline.build.record import TestStatus
from forgeline.findings import Finding
from forgeline.picks.model import Runs

Status = Literal["pending", "uploaded", "skipped", "clash"]


@dataclass(frozen=True, kw_only=True)
class PublishedPackage:
    file: str
    """SUBDIR/NAME."""
    sha256: str
    size: int
    status: Status
    """`pending` if it would be uploaded, and `skipped` if the target has it already."""
    tests: TestStatus | None
    """None for a package without a build record."""
    skipped_tests: tuple[str, ...]
    emulator: str = ""


@dataclass(frozen=True, kw_only=True)
class MachineChange:
    """What a machine gets when it asks for `specs`: the package's file name, or None for nothing."""

    machine: str
    platform: str
    specs: tuple[str, ...]
    before: str | None
    after: str | None
    runs_before: Runs
    runs_after: Runs


@dataclass(frozen=True, kw_only=True)
class PublishResult:
    channel: str
    """As its users name it."""
    published: bool
    """Whether the target now serves the release. False after a dry run."""
    packages: tuple[PublishedPackage, ...]
    """In the order of their upload."""
    machines: tuple[MachineChange, ...]
    install: tuple[str, ...]
    """The commands for the project's README."""
    findings: tuple[Finding, ...]
    """Sorted by severity. Their `variants` are machine names, or the ids of variants."""
