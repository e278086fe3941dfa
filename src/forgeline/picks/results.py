"""The public result of `picks`, for both the JSON and the Python API."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from forgeline.findings import Finding
from forgeline.picks.model import Pick, Runs


@dataclass(frozen=True, kw_only=True)
class RunnerUp:
    file: str
    lost_because: str


@dataclass(frozen=True, kw_only=True)
class MachineResult:
    name: str
    cuda: str | None
    gpu: str | None
    glibc: str
    cpu_level: int | None
    packages: Mapping[str, str]
    """The whole environment: file names by package name."""
    download_bytes: int
    runs: Runs
    limited_by: tuple[str, ...]
    runners_up: Mapping[str, RunnerUp]
    unsolvable: str | None

    @classmethod
    def of(cls, pick: Pick) -> Self:
        machine = pick.machine
        return cls(
            name=machine.name,
            cuda=str(machine.cuda) if machine.cuda else None,
            gpu=str(machine.gpu.capability) if machine.gpu else None,
            glibc=str(machine.glibc),
            cpu_level=machine.cpu_level,
            packages={record.name: record.file_name for record in pick.records},
            download_bytes=pick.download_bytes,
            runs=pick.runs,
            limited_by=pick.limited_by,
            runners_up={
                name: RunnerUp(file=choice.runner_up.file_name, lost_because=choice.lost_because)
                for name, choice in pick.choices.items()
                if choice.runner_up
            },
            unsolvable=pick.unsolvable or None,
        )


@dataclass(frozen=True, kw_only=True)
class PicksResult:
    machines: tuple[MachineResult, ...]
    findings: tuple[Finding, ...]
    """Sorted by severity. Their `variants` are machine names."""
