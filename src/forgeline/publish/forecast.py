"""Solve every machine against two states of a channel, and report what gets worse."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from forgeline.audit.package_contents import read_published
from forgeline.audit.toolkit import pinned_toolkit
from forgeline.binary import Package
from forgeline.conda.match_specs import build_of
from forgeline.conda.solver import Solver
from forgeline.cuda import Arch, Machine
from forgeline.cuda.machines import on_platform, usual_machines
from forgeline.findings import Finding, Severity
from forgeline.model.flavors import is_gpu_package
from forgeline.model.records import PackageRecord
from forgeline.model.solutions import Solution, Unsolvable
from forgeline.model.specs import spec_name
from forgeline.picks.context import PickContext
from forgeline.picks.deep import loaded_binaries
from forgeline.picks.model import Runs
from forgeline.picks.query import SolveQuery
from forgeline.platforms import DEFAULT_PLATFORM
from forgeline.rules.picks import NOT_INSTALLABLE
from forgeline.rules.publish import RELEASE_NOT_PICKED, RELEASE_REGRESSION
from forgeline.util.text import join_words


@dataclass(frozen=True, kw_only=True)
class Request:
    """What a user may ask for: a package, perhaps for one Python."""

    platform: str
    specs: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.specs[0]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    record: PackageRecord | None = None
    runs: Runs = "none"
    gpu_builds: tuple[PackageRecord, ...] = ()
    """Those of the channel's own packages in the environment that are built for a GPU."""
    names: frozenset[str] = frozenset()
    why_not: str = ""
    """Why it gets nothing, or why that cannot run."""
    is_partial: bool = False


Outcomes = Mapping[tuple[Request, Machine], Outcome]


class Forecaster:
    """The channel's own packages are read. Of other channels' packages, only the index entries are."""

    def __init__(
        self,
        solver: Solver,
        channels: Sequence[str],
        machines: Sequence[Machine],
        published: Sequence[PackageRecord],
        new: Sequence[PackageRecord],
    ) -> None:
        self._solver, self._channels, self._machines = solver, tuple(channels), machines
        self._requests = list(_requests(published, new))
        self._own_names = {record.name for record in (*published, *new)}
        self._packages: dict[str, Package] = {}

    def with_records(self, records: Iterable[PackageRecord]) -> Outcomes:
        """What each machine gets from a channel that has these packages."""
        return self._solve(tuple(records), self._channels)

    def with_channel(self, channel: str) -> Outcomes:
        """What each machine gets from a real channel, read as clients read it."""
        return self._solve((), (channel, *self._channels))

    def _solve(self, records: tuple[PackageRecord, ...], channels: tuple[str, ...]) -> Outcomes:
        outcomes = {}
        for request in self._requests:
            query = SolveQuery(
                solver=self._solver,
                specs=request.specs,
                channels=channels,
                platform=request.platform,
                cuda_arch=False,
                records=tuple(record for record in records if record.subdir in (request.platform, "noarch")),
            )
            named = {m.name: m for m in (*usual_machines(request.platform), *self._machines)}
            machines = on_platform(named.values(), request.platform)
            for machine, answer in zip(machines, query.solve(machines), strict=True):
                outcomes[request, machine] = self._judge(query, machine, answer)
        return outcomes

    def _judge(self, query: SolveQuery, machine: Machine, answer: Solution | Unsolvable) -> Outcome:
        if isinstance(answer, Unsolvable):
            return Outcome(why_not=query.why_not(answer, machine))
        own = [record for record in answer.records if record.name in self._own_names]
        packages = loaded_binaries({record: self._read(record) for record in own}, query.names)
        context = PickContext(
            query=query, machine=machine, is_named=True, records=answer.records, packages=packages
        )
        why_not = _why_it_fails(context, own)
        return Outcome(
            record=answer.get(query.names[0]),
            runs="none" if why_not else context.runs,
            gpu_builds=tuple(
                record for record in own if is_gpu_package(record) or record in context.gpu_support
            ),
            names=frozenset(record.name for record in own),
            why_not=why_not,
            is_partial=any(support.failing for support in context.gpu_support.values()),
        )

    def _read(self, record: PackageRecord) -> Package:
        if (key := record.sha256 or record.url) not in self._packages:
            self._packages[key] = read_published(record, self._solver.worker)
        return self._packages[key]


def regressions(before: Outcomes, after: Outcomes) -> Iterator[Finding]:
    """One finding for each way of getting worse. Its `variants` are the machines."""
    for (request, machine), new in after.items():
        if worse := _how_it_is_worse(before[request, machine], new, machine):
            yield RELEASE_REGRESSION.finding(worse[0], severity=worse[1], variants=[machine.name])


def unreached(after: Outcomes, new: Sequence[PackageRecord], solver: Solver) -> Iterator[Finding]:
    """Report the new packages that no machine can install, and the new versions that none would get."""
    for name, subdir in dict.fromkeys((record.name, record.subdir) for record in new):
        outcomes = [o for (r, _), o in after.items() if r.name == name and subdir in (r.platform, "noarch")]
        versions = {record.version for record in new if (record.name, record.subdir) == (name, subdir)}
        if not (picked := {outcome.record.version for outcome in outcomes if outcome.record}):
            fix = (
                "Name the channels of its dependencies with -c, and the machines it is for in forgeline.toml."
            )
            message = f"no machine could install {name}: it {outcomes[-1].why_not}"
            yield NOT_INSTALLABLE.finding(message, fix=fix, severity="error")
            continue
        ranks = solver.version_ranks(versions | picked)
        if ranks[newest := max(versions, key=ranks.__getitem__)] > max(ranks[version] for version in picked):
            yield RELEASE_NOT_PICKED.finding(
                f"no machine gets {name} {newest}: they stay on {join_words(sorted(picked))}"
            )


def _requests(published: Sequence[PackageRecord], new: Sequence[PackageRecord]) -> Iterator[Request]:
    """Each new package, and each published one that depends on it, for each Python that it has had."""
    names = dict.fromkeys(record.name for record in new)
    while more := {
        r.name for r in published if r.name not in names and any(spec_name(s) in names for s in r.depends)
    }:
        names |= dict.fromkeys(sorted(more))
    for platform in platforms_of(new):
        for name in names:
            builds = [r for r in (*published, *new) if r.name == name and r.subdir in (platform, "noarch")]
            abis = {spec for build in builds for spec in build.depends if spec_name(spec) == "python_abi"}
            pythons = sorted({f"python_abi * {build_of(spec)}" for spec in abis if build_of(spec)})
            for specs in (
                [(name,), *((name, python) for python in pythons if len(pythons) > 1)] if builds else ()
            ):
                yield Request(platform=platform, specs=specs)


def platforms_of(records: Iterable[PackageRecord]) -> list[str]:
    return sorted({record.subdir for record in records} - {"noarch"}) or [DEFAULT_PLATFORM]


def _why_it_fails(context: PickContext, own: Sequence[PackageRecord]) -> str:
    """Empty unless something certainly fails. A GPU build without kernels is judged by its toolkit."""
    machine, gpu = context.machine, context.machine.gpu
    for record, path in context.failing:
        return f"{path} of {record.name} needs a newer glibc or processor"
    for record, support in context.gpu_support.items():
        if support.verdict == "none":
            return f"{join_words(support.limited_by)} of {record.name} has no code for the GPU and its driver"
    for record in filter(is_gpu_package, own):
        if record not in context.gpu_support and (toolkit := pinned_toolkit(record)):
            if gpu and toolkit.dropped(Arch.of(gpu.capability)):
                return f"{toolkit} no longer supports the GPU"
            if machine.cuda and machine.cuda < toolkit.min_driver_cuda:
                return f"{toolkit} needs a newer driver"
    return ""


def _how_it_is_worse(old: Outcome, new: Outcome, machine: Machine) -> tuple[str, Severity] | None:
    if not old.record or old.why_not:
        return None
    if not new.record:
        return f"{old.record} would give way to nothing: {old.record.name} {new.why_not}", "error"
    if new.why_not:
        return f"{old.record} would give way to {new.record}, which cannot run\n{new.why_not}.", "error"
    if not machine.cuda:
        gained = new.runs == "none" and old.runs == "cpu"
        return (
            (f"{old.record} would give way to {new.record}, which is for a GPU", "warning")
            if gained
            else None
        )
    on_gpu = {record.name for record in new.gpu_builds}
    lost = [record for record in old.gpu_builds if record.name in new.names - on_gpu]
    if new.runs == "cpu" != old.runs or (lost and not on_gpu - {record.name for record in old.gpu_builds}):
        detail = f"\n{lost[0].name} would be a CPU build." if lost and lost[0].name != old.record.name else ""
        return f"{old.record} on the GPU would give way to {new.record} on the CPU{detail}", "error"
    if new.is_partial and not old.is_partial:
        return f"{old.record} would give way to {new.record}, of which some kernels fail", "warning"
    return None
