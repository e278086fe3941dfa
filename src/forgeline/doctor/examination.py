"""How each package of an environment fares on a machine. None of this needs the network."""

from dataclasses import dataclass
from functools import cached_property

from forgeline.audit.glibc_versions import glibc_needed
from forgeline.binary import Binary
from forgeline.conda.match_specs import build_of
from forgeline.cuda import Machine, Version, is_toolkit_package, package_of_soname
from forgeline.doctor.environment import Environment, closure
from forgeline.doctor.load_problems import LoadProblem, load_problems
from forgeline.doctor.verdicts import GpuVerdict, gpu_verdict, level_needed, toolkit_in
from forgeline.model.flavors import is_gpu_package, says_cpu
from forgeline.model.specs import spec_name
from forgeline.picks.host import Host
from forgeline.picks.system_support import SystemSupport, system_support


@dataclass(frozen=True, kw_only=True)
class Examination:
    """Packages are given by name."""

    environment: Environment
    host: Host

    @cached_property
    def verdicts(self) -> dict[Machine, dict[str, GpuVerdict]]:
        """For each kind of GPU in the machine, the verdicts on the packages' own code."""
        environment = self.environment
        found: dict[Machine, dict[str, GpuVerdict]] = {machine: {} for machine in self.host.machines}
        for name in {*self.gpu_packages, *self.dependencies(*self.gpu_packages)}:
            toolkit = toolkit_in({n: environment.records[n] for n in self.dependencies(name)})
            for machine, verdicts in found.items():
                if verdict := gpu_verdict(environment.packages[name], machine, toolkit):
                    verdicts[name] = verdict
        return {machine: dict(sorted(verdicts.items())) for machine, verdicts in found.items()}

    @cached_property
    def gpu_packages(self) -> list[str]:
        """The GPU builds, and other packages with GPU code. The toolkit counts only through them.

        Code that links a part of the toolkit which is not installed is an optional plug-in, as in UCX.
        """
        installed = self.environment.file_names

        def is_in_use(binary: Binary) -> bool:
            return all(name in installed for name in binary.linkage.needed if package_of_soname(name))

        return [
            name
            for name, package in self.environment.packages.items()
            if is_gpu_package(package.metadata)
            or (not is_toolkit_package(name) and any(b.images and is_in_use(b) for b in package.binaries))
        ]

    @cached_property
    def cpu_builds(self) -> list[str]:
        """The builds that say that they are for the CPU."""
        return [name for name, record in self.environment.records.items() if says_cpu(record.build)]

    @cached_property
    def wanted(self) -> set[str]:
        """The packages that the user is known to use. A mere doubt about any other is not reported."""
        return {*self.environment.requested, *self.gpu_packages}

    @cached_property
    def load_problems(self) -> list[LoadProblem]:
        return load_problems(self.environment, self.wanted, is_local=self.host.is_local)

    @cached_property
    def system_support(self) -> dict[str, SystemSupport]:
        machine = self.host.machines[0]
        return {name: system_support(package, machine) for name, package in self.environment.packages.items()}

    @cached_property
    def newer_glibc(self) -> dict[str, Version]:
        """The packages that need a newer glibc than the machine has."""
        too_new = {name: support.beyond_glibc for name, support in self.system_support.items()}
        return {name: glibc_needed(binaries[0]) for name, binaries in too_new.items() if binaries}

    @cached_property
    def newer_processor(self) -> dict[str, int]:
        """The packages that need a higher x86-64 level than the machine has."""
        machine, packages = self.host.machines[0], self.environment.packages
        needed = {name: level for name in packages if (level := level_needed(packages[name], machine))}
        doubts = {
            n
            for n, support in self.system_support.items()
            if support.beyond_processor and not support.failing_on_processor
        }
        return {name: level for name, level in needed.items() if name in self.wanted or name not in doubts}

    @property
    def is_foreign(self) -> bool:
        return self.environment.platform != self.host.platform

    def with_verdict(self, runs: str) -> list[str]:
        found = (name for each in self.verdicts.values() for name in each if each[name].runs == runs)
        return list(dict.fromkeys(found))

    @property
    def with_failing_kernels(self) -> list[str]:
        return list(dict.fromkeys(n for each in self.verdicts.values() for n in each if each[n].failing))

    def dependencies(self, *names: str) -> list[str]:
        """These packages, and all that they depend on."""
        return closure(names, self.environment.records)

    def outermost(self, names: list[str]) -> list[str]:
        """Those of the packages that were asked for, or on which none of the others depends."""
        below = {name: self.dependencies(name)[1:] for name in names}
        return [
            name
            for name in names
            if name in self.environment.history.specs
            or not any(name in below[other] and other not in below[name] for other in names)
        ]

    def forcing_cpu(self, name: str) -> list[str]:
        """The requested specs that select the CPU build of a package, or lead to something that does."""
        records, requested = self.environment.records, self.environment.requested
        family = [member for member in self.dependencies(name) if member == name or member in self.cpu_builds]
        switches = {
            other
            for other, record in records.items()
            if other == "cpuonly"
            or (says_cpu(other) and other not in family and name in self.dependencies(other))  # pytorch-cpu
            or (
                other not in (*family, *self.cpu_builds)
                and any(spec_name(s) in family and says_cpu(build_of(s)) for s in record.depends)
            )
        }
        return [
            spec
            for other, spec in requested.items()
            if (
                says_cpu(build_of(spec))
                if other in family
                else switches.intersection(self.dependencies(other))
            )
        ]
