"""Find the binaries of a package that need a newer glibc or processor than a machine has."""

from dataclasses import dataclass

from forgeline.audit.cpu_levels import unguarded_binaries
from forgeline.audit.glibc_versions import beyond_glibc
from forgeline.audit.libraries import is_meant_to_run
from forgeline.binary import Binary, Package
from forgeline.cuda import Machine


@dataclass(frozen=True, kw_only=True)
class SystemSupport:
    """Each list has the most demanding binary first."""

    beyond_glibc: list[Binary]
    beyond_processor: list[Binary]

    @property
    def failing_on_processor(self) -> list[Binary]:
        """Those that certainly fail there. The newer part of a mixed binary may never be run."""
        return [binary for binary in self.beyond_processor if binary.cpu.is_marked or not binary.cpu.is_mixed]

    @property
    def failing(self) -> list[Binary]:
        return [*self.beyond_glibc, *self.failing_on_processor]


def system_support(package: Package, machine: Machine) -> SystemSupport:
    level = machine.cpu_level
    newer = (b for b in unguarded_binaries(package) if level and b.cpu.required_level > level)
    return SystemSupport(
        beyond_glibc=[b for b in beyond_glibc(package, machine.glibc) if is_meant_to_run(package, b)],
        beyond_processor=sorted(
            (b for b in newer if is_meant_to_run(package, b)), key=lambda binary: -binary.cpu.required_level
        ),
    )
