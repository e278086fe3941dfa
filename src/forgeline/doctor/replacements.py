"""Search the channels for builds that work on the machine, in place of installed ones that do not."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Literal

from forgeline.audit.package_contents import read_published
from forgeline.audit.toolkit import pinned_toolkit
from forgeline.binary import Package
from forgeline.conda import downloads
from forgeline.conda.solver import Solver
from forgeline.cuda import TOOLKIT_PINS, TOOLKITS, Arch, is_toolkit_package
from forgeline.doctor.environment import Records, closure
from forgeline.doctor.examination import Examination
from forgeline.doctor.verdicts import gpu_verdict, level_needed, toolkit_in
from forgeline.errors import UnavailableError
from forgeline.model.flavors import is_cuda_build, is_gpu_package, is_placeholder
from forgeline.model.records import PackageRecord
from forgeline.model.solutions import Solution, SolveRequest
from forgeline.model.specs import spec_name
from forgeline.picks.deep import loaded_binaries
from forgeline.picks.gpu_builds import suits
from forgeline.picks.query import SolveQuery
from forgeline.picks.system_support import system_support
from forgeline.platforms import virtual_packages

Goal = Literal["same", "gpu", "native", "cpu"]
"""What a replacement must be: of the installed build's kind, a GPU build, or a CPU build.

`native` is a GPU build of which every kernel runs without JIT.
"""

DOWNLOAD_BYTES = 400_000_000
_BUILDS_TRIED = 200
_BATCH = 8


@dataclass(frozen=True, kw_only=True)
class Change:
    install: tuple[str, ...]
    remove: tuple[str, ...]
    unread: tuple[str, ...]
    """The new builds that were judged by their metadata alone."""
    reinstall: tuple[str, ...] = ()
    """The builds that share files with a replaced one, and lose them when the client removes that."""


class Replacements:
    """Solves for the machine with what was asked for, keeping the installed builds wherever possible."""

    def __init__(self, examination: Examination, solver: Solver, channels: tuple[str, ...]) -> None:
        self._examination = examination
        self._environment = examination.environment
        self._installed = examination.environment.records
        self._machines = examination.host.machines
        self._solver = solver
        self._read: dict[PackageRecord, Package | None] = {}
        self._budget = DOWNLOAD_BYTES
        specs, platform = tuple(self._environment.requested.values()), self._environment.platform
        self.query = SolveQuery(
            solver=solver, specs=specs, channels=channels, platform=platform, cuda_arch=True
        )

    def builds(self, name: str) -> list[PackageRecord]:
        """Every published build of a package, best first."""
        return list(replace(self.query, specs=()).builds(name))

    def published(self, specs: Iterable[str]) -> list[PackageRecord]:
        return self._solver.search(specs, self.query.channels, self.query.platform)

    def find(self, names: Sequence[str], goal: Goal, *, remove: Collection[str] = ()) -> Change | None:
        """A change after which each of these packages is replaced as the goal says, or no longer needed."""
        goals: dict[str, Goal] = dict.fromkeys(names, goal)
        goals |= {name: "same" for name in self._working(goal) if name not in (*names, *remove)}
        pins: list[str] = []
        found: Records | None = None
        for index, (name, own) in enumerate(goals.items(), 1):
            if found and self._is_good(found, name, own):
                continue
            for pin, found in self._trials(name, own, pins, self._kept_specs(names, remove)):
                if all(self._is_good(found, *earlier) for earlier in islice(goals.items(), index)):
                    pins.append(pin)
                    break
            else:
                return None
        return self._as_change(found, goals, pins, goal, remove) if found else None

    def _working(self, goal: Goal) -> list[str]:
        """The GPU packages that must still run after a change. A repair fixes their dependencies too."""
        examination = self._examination
        faulty = set() if goal == "same" else self._faulty("same")
        names = examination.outermost(examination.gpu_packages) if goal != "cpu" else []
        return [name for name in names if faulty.isdisjoint(examination.dependencies(name))]

    def _kept_specs(self, names: Collection[str], remove: Collection[str]) -> list[str]:
        """What was asked for, less the versions and builds of whatever must change together."""
        loose = {*names, *self._examination.gpu_packages, *self._examination.cpu_builds, *TOOLKIT_PINS}
        return [
            name if name in loose or is_toolkit_package(name) else spec
            for name, spec in self._environment.requested.items()
            if name not in remove
        ]

    def _trials(
        self, name: str, goal: Goal, pins: list[str], specs: list[str]
    ) -> Iterator[tuple[str, Records]]:
        """The solution with each build that may do, those of the installed version first."""
        installed = self._installed[name]
        builds = [b for b in self.builds(name) if self._may_do(b, goal)]
        builds.sort(key=lambda build: build.version != installed.version)
        untried = map(install_argument, builds[:_BUILDS_TRIED])
        while batch := list(islice(untried, _BATCH)):
            answers = self.solve([[*specs, *pins, pin] for pin in batch], avoid_dropped=goal != "cpu")
            yield from ((pin, found) for pin, found in zip(batch, answers, strict=True) if found)

    def _may_do(self, build: PackageRecord, goal: Goal) -> bool:
        installed = self._installed.get(build.name)
        if is_placeholder(build):
            return False
        if goal == "cpu" or (goal == "same" and not (installed and is_gpu_package(installed))):
            return goal == "same" or not is_cuda_build(build)
        return all(suits(build, machine) for machine in self._machines)

    def _is_good(self, found: Records, name: str, goal: Goal) -> bool:
        if name not in found:
            return True
        if not self._may_do(found[name], goal):
            return False
        needed = {n: found[n] for n in closure([name], found)}
        toolkit = toolkit_in(needed) or pinned_toolkit(found[name])
        if goal != "cpu" and is_cuda_build(found[name]) and toolkit and toolkit.known:
            gpus = [machine.gpu.capability for machine in self._machines if machine.gpu]
            if not all(any(arch.runs_on(gpu) for arch in toolkit.archs) for gpu in gpus):
                return False
        if self._faulty(goal).intersection(
            n for n in needed if is_toolkit_package(n) and self.is_kept(found[n])
        ):
            return False
        return all(self._works(record, found, goal) for record in self._to_read(found, name, goal))

    def _to_read(self, found: Records, name: str, goal: Goal) -> list[PackageRecord]:
        """The package and, since its GPU code may be in those, the GPU builds that it depends on."""
        below = (found[n] for n in closure([name], found)[1:])
        return [found[name], *(r for r in below if goal != "cpu" and is_gpu_package(r))]

    def _works(self, record: PackageRecord, found: Records, goal: Goal) -> bool:
        if self.is_kept(record):
            package = self._environment.packages[record.name]
        elif (read := self.package(record)) is not None:
            toolkit_too = [record.name] if is_toolkit_package(record.name) else []
            package = loaded_binaries({record: read}, toolkit_too)[record]
        else:
            # Unread, it is worth naming in place of a faulty build only if it is made with another toolkit.
            old = self._installed.get(record.name)
            has_gpu_fault = old and record.name in self._faulty(goal) and goal != "cpu"
            return not (old and has_gpu_fault and pinned_toolkit(old) == pinned_toolkit(record))
        machine = self._machines[0]
        if package.damage or system_support(package, machine).failing or level_needed(package, machine):
            return False
        toolkit = toolkit_in({name: found[name] for name in closure([record.name], found)})
        verdicts = filter(None, (gpu_verdict(package, machine, toolkit) for machine in self._machines))
        return not any(
            v.runs == "none" or (goal == "native" and (v.runs != "native" or v.failing)) for v in verdicts
        )

    def _faulty(self, goal: Goal) -> set[str]:
        examination = self._examination
        flawed = (*examination.with_verdict("jit"), *examination.with_failing_kernels)
        return {*examination.with_verdict("none"), *(flawed if goal == "native" else ())}

    def is_kept(self, record: PackageRecord) -> bool:
        return str(record) == str(self._installed.get(record.name))

    def package(self, record: PackageRecord) -> Package | None:
        """Its contents, unless that takes too large a download."""
        if record not in self._read:
            self._read[record] = None
            if (size := 0 if downloads.local_path(record) else record.size) <= self._budget:
                self._budget -= size
                with suppress(UnavailableError):
                    self._read[record] = read_published(record, self._solver.worker)
        return self._read[record]

    def _as_change(
        self, found: Records, goals: Mapping[str, Goal], pins: list[str], goal: Goal, remove: Collection[str]
    ) -> Change | None:
        """Name all that the user's client must not keep, and confirm that this is enough."""
        asked = {name: spec for name, spec in self._environment.requested.items() if name not in remove}
        overridden = self.overridden(asked, found)
        implied = closure(map(spec_name, pins), found) if goal != "same" else []
        changed = [n for n in goals if n in found and n not in implied and not self.is_kept(found[n])]
        # A client keeps a package that is installed, so the ones that needed a dropped one must be named.
        dropped = goals.keys() - found.keys()
        users = (n for n in asked if dropped.intersection(closure([n], self._installed)))
        changed += [n for n in users if n not in implied and not self.is_kept(found[n])]
        install = {
            spec_name(pin): pin
            for pin in (*pins, *(install_argument(found[n]) for n in (*changed, *overridden)))
        }
        if (
            toolkit_in(found)
            and (pin := found.get("cuda-version"))
            and not self.is_kept(pin)
            and goal != "cpu"
        ):
            install[pin.name] = f"{pin.name}={pin.version}"
        [final] = self.solve([(asked | install).values()])
        if not final or any(name in final for name in remove):
            return None
        if not all(self._is_good(final, name, own) for name, own in goals.items()):
            return None
        new = (r for name, own in goals.items() if name in final for r in self._to_read(final, name, own))
        unread = dict.fromkeys(r.name for r in new if not self.is_kept(r) and self.package(r) is None)
        return Change(install=tuple(install.values()), remove=tuple(remove), unread=tuple(unread))

    def overridden(self, asked: Mapping[str, str], found: Records) -> list[str]:
        """The packages whose requested specs a solution does not meet."""
        met = self._solver.matches((spec, found[name]) for name, spec in asked.items())
        return [name for name, is_met in zip(asked, met, strict=True) if not is_met]

    def solve(
        self, requests: Iterable[Iterable[str]], *, avoid_dropped: bool = False
    ) -> list[Records | None]:
        """`avoid_dropped` rules out the toolkits that no longer support the machine's GPU."""
        machine, platform = self._machines[0], self._environment.platform
        cuda = str(machine.cuda) if machine.cuda else None
        constraints = list(self._environment.history.pins)
        if python := self._installed.get("python"):  # which the clients keep at its minor version
            constraints.append(f"python {'.'.join(python.version.split('.')[:2])}.*")
        if avoid_dropped and (gpu := machine.gpu):
            too_new = [toolkit.version for toolkit in TOOLKITS if toolkit.dropped(Arch.of(gpu.capability))]
            constraints += [f"{pin} <{version}" for pin in TOOLKIT_PINS for version in too_new[:1]]
        base = SolveRequest(
            specs=(),
            constraints=tuple(constraints),
            channels=self.query.channels,
            platform=platform,
            virtual_packages=virtual_packages(
                platform, glibc=str(machine.glibc), cuda=cuda, cpu_level=machine.cpu_level
            ),
            preferred=self._preferred,
        )
        answers = self._solver.solve([replace(base, specs=tuple(specs)) for specs in requests])
        return [{r.name: r for r in a.records} if isinstance(a, Solution) else None for a in answers]

    @cached_property
    def _preferred(self) -> tuple[PackageRecord, ...]:
        """The channels' records of the installed builds, whose requirements may have been patched since."""
        specs = (record.exact_spec for record in self._installed.values())
        return tuple({record.name: record for record in reversed(self.published(specs))}.values())


def install_argument(record: PackageRecord) -> str:
    """Its exact spec, in the form that needs no quotes in a shell."""
    return f"{record.name}={record.version}={record.build}"
