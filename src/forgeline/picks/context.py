"""What every check of `picks` is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from forgeline.audit.gpu_support import GpuSupport, support_for
from forgeline.binary import Package
from forgeline.cuda import Machine, worst
from forgeline.model.flavors import is_gpu_package
from forgeline.model.records import PackageRecord
from forgeline.picks.candidates import Candidates
from forgeline.picks.loading import LoadResult
from forgeline.picks.model import Runs
from forgeline.picks.query import SolveQuery
from forgeline.picks.system_support import SystemSupport, system_support


@dataclass(frozen=True, kw_only=True)
class PickContext:
    """One machine, and what the solver gave it."""

    query: SolveQuery
    machine: Machine
    is_named: bool
    """Whether the user asked for this machine. Findings are milder for the built-in ones."""
    records: tuple[PackageRecord, ...] = ()
    """The whole environment."""
    unsolvable: str = ""
    """Why it gets nothing, if so."""
    advice: str = ""
    """What to try if no machine at all gets anything. Otherwise empty."""
    candidates: Sequence[Candidates] = ()
    """For the requested packages, then for their dependencies that have both CPU and GPU builds."""
    packages: Mapping[PackageRecord, Package] = field(default_factory=dict)
    """With --deep, the packages that were read, reduced to the binaries that get loaded."""
    loading: Mapping[PackageRecord, LoadResult] = field(default_factory=dict)
    """With --deep, how they load, apart from the toolkit's."""

    @cached_property
    def system_support(self) -> dict[PackageRecord, SystemSupport]:
        return {record: system_support(package, self.machine) for record, package in self.packages.items()}

    @cached_property
    def failing(self) -> list[tuple[PackageRecord, str]]:
        """The binaries that certainly do not start here, whatever the GPU."""
        too_new = ((r, b.path) for r, support in self.system_support.items() for b in support.failing)
        return [*too_new, *((r, path) for r, result in self.loading.items() for path in result.failing)]

    @cached_property
    def gpu_support(self) -> dict[PackageRecord, GpuSupport]:
        """How each package with GPU code runs here. Empty if any package is unreadable."""
        if not (gpu := self.machine.gpu) or any(package.damage for package in self.packages.values()):
            return {}
        found = {
            r: support_for(package, gpu.capability, driver=self.machine.cuda)
            for r, package in self.packages.items()
        }
        return {record: support for record, support in found.items() if support}

    @property
    def runs(self) -> Runs:
        if self.unsolvable or self.failing:
            return "none"
        if any(package.damage for package in self.packages.values()):
            return "unknown"
        if self.gpu_support:
            return worst(support.verdict for support in self.gpu_support.values())
        if any(map(is_gpu_package, self.records)) or self.query.is_for_toolkit:
            return "unknown" if self.machine.cuda else "none"
        return "cpu"
