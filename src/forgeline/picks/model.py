"""The internal results of `picks`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from forgeline.cuda import Machine
from forgeline.findings import Finding, merge_findings
from forgeline.model.records import PackageRecord

Runs = Literal["cpu", "native", "jit", "none", "unknown"]


@dataclass(frozen=True, kw_only=True)
class Choice:
    """The build of one package that a machine gets, and the best of those that it does not."""

    record: PackageRecord
    runner_up: PackageRecord | None = None
    lost_because: str = ""


@dataclass(frozen=True, kw_only=True)
class Pick:
    """What one machine gets."""

    machine: Machine
    records: tuple[PackageRecord, ...] = ()
    """The whole environment. Empty if there is none, and `unsolvable` then says why."""
    unsolvable: str = ""
    choices: Mapping[str, Choice] = field(default_factory=dict)
    """For the packages asked for, then for their dependencies that have both CPU and GPU builds."""
    runs: Runs = "none"
    limited_by: tuple[str, ...] = ()
    """The binaries that cannot run or must be compiled first, each as `PACKAGE: PATH`."""
    is_partial: bool = False
    """Whether some kernels fail, although `runs` is `native` or `jit`."""
    findings: tuple[Finding, ...] = ()

    @property
    def download_bytes(self) -> int:
        return sum(record.size for record in self.records)


@dataclass(frozen=True, kw_only=True)
class Picks:
    machines: tuple[Pick, ...]

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The findings of all machines. Their `variants` are machine names."""
        return merge_findings(
            replace(finding, variants=(pick.machine.name,))
            for pick in self.machines
            for finding in pick.findings
        )
