"""The public result of `doctor`, for both the JSON and the Python API."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

from forgeline.cuda import Machine
from forgeline.doctor.examination import Examination
from forgeline.findings import Finding
from forgeline.picks.host import Host
from forgeline.picks.model import Runs

_WORST_FIRST: tuple[Runs, ...] = ("none", "unknown", "jit", "native", "cpu")


@dataclass(frozen=True, kw_only=True)
class GpuResult:
    name: str
    capability: str


@dataclass(frozen=True, kw_only=True)
class HostResult:
    name: str
    platform: str
    cuda: str | None
    driver: str | None
    gpus: tuple[GpuResult, ...]
    glibc: str
    cpu_level: int | None

    @classmethod
    def of(cls, host: Host) -> Self:
        driver = host.driver
        return cls(
            name=host.name,
            platform=host.platform,
            cuda=str(driver.cuda) if driver.cuda else None,
            driver=driver.version,
            gpus=tuple(GpuResult(name=gpu.name, capability=str(gpu.capability)) for gpu in driver.devices),
            glibc=str(host.glibc),
            cpu_level=host.cpu_level,
        )


@dataclass(frozen=True, kw_only=True)
class PackageStatus:
    """How a package runs, together with its dependencies."""

    name: str
    version: str
    build: str
    runs: Runs
    """The worst of `gpus`, if the machine has any."""
    gpus: Mapping[str, Runs]
    """By compute capability."""
    limited_by: tuple[str, ...]
    """The binaries that cause `jit` or `none`, each as `PACKAGE: PATH`."""
    partial: tuple[str, ...]
    """The GPUs on which some kernels fail, although the rest runs."""
    indirect: bool
    """Whether it is only a dependency: of another GPU package or, for a CPU build, of anything."""


@dataclass(frozen=True, kw_only=True)
class DoctorResult:
    prefix: str
    machine: HostResult
    packages: tuple[PackageStatus, ...]
    commands: tuple[str, ...]
    findings: tuple[Finding, ...]
    """Sorted by severity."""


def package_statuses(examination: Examination) -> Iterator[PackageStatus]:
    """The GPU packages, then the CPU builds."""
    broken = {
        name for problem in examination.load_problems if problem.is_certain for name in problem.failures
    }
    requested = examination.environment.requested
    cpu_builds = [name for name in examination.cpu_builds if name not in examination.gpu_packages]
    for names in (examination.gpu_packages, cpu_builds):
        outermost = examination.outermost(names)
        for name in names:
            record, needed = examination.environment.records[name], examination.dependencies(name)
            found = {m: _runs(examination, needed, m, broken) for m in examination.host.machines}
            runs = min(found.values(), key=_WORST_FIRST.index)
            limits = (
                f"{other}: {path}"
                for verdicts in examination.verdicts.values()
                for other in needed
                if other in verdicts and verdicts[other].runs == runs
                for path in verdicts[other].paths
            )
            yield PackageStatus(
                name=name,
                version=record.version,
                build=record.build,
                runs=runs,
                gpus={str(machine.gpu.capability): found[machine] for machine in found if machine.gpu},
                limited_by=tuple(dict.fromkeys(limits)),
                partial=tuple(
                    str(machine.gpu.capability)
                    for machine, verdicts in examination.verdicts.items()
                    if machine.gpu and found[machine] != "none"
                    if any(verdicts[other].failing for other in needed if other in verdicts)
                ),
                indirect=name not in outermost or (names is cpu_builds and name not in requested),
            )


def _runs(examination: Examination, needed: list[str], machine: Machine, broken: Collection[str]) -> Runs:
    """For the first of `needed`. It may never load the part of a dependency that is `broken`."""
    if examination.is_foreign or any(examination.system_support[name].failing for name in needed):
        return "none"
    if needed[0] in broken:
        return "none"
    if needed[0] not in examination.gpu_packages:
        return "cpu"
    verdicts = [verdict.runs for name, verdict in examination.verdicts[machine].items() if name in needed]
    driver = examination.host.driver
    if driver.fault or not machine.cuda or "none" in verdicts or (driver.jit_disabled and "jit" in verdicts):
        return "none"
    return min(verdicts, key=_WORST_FIRST.index) if verdicts and not set(broken) & set(needed) else "unknown"
