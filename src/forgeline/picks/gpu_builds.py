"""Find the GPU builds of a package that suit a machine, and the specs that rule them out."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from forgeline.audit.toolkit import pinned_toolkit
from forgeline.cuda import Arch, Machine
from forgeline.model.flavors import is_cuda_build
from forgeline.model.records import PackageRecord
from forgeline.picks.query import SolveQuery
from forgeline.picks.ranks import distinct_by_requirements

_BATCH = 8


def suits(build: PackageRecord, machine: Machine) -> bool:
    """Whether it is a GPU build whose toolkit, if known, supports the machine's driver and its GPU."""
    toolkit, driver, gpu = pinned_toolkit(build), machine.cuda, machine.gpu
    if toolkit and driver and driver < toolkit.min_driver_cuda:
        return False
    return is_cuda_build(build) and not (toolkit and gpu and toolkit.dropped(Arch.of(gpu.capability)))


def specs_forcing_cpu(
    query: SolveQuery, machine: Machine, winner: PackageRecord, builds: Iterable[PackageRecord]
) -> list[str]:
    """The specs on other packages because of which the machine can install none of the GPU builds.

    Empty if it can install one, or could not without them either.
    """
    own, others = query.split_specs(winner.name)
    suitable = [build for build in builds if suits(build, machine)] if others else []

    sample = distinct_by_requirements(suitable, winner)
    every = [*sample, *(build for build in suitable if build not in sample)]

    def admits(specs: Iterable[str], candidates: Sequence[PackageRecord]) -> bool:
        trial = replace(query, specs=(*own, *specs), cuda_arch=True)
        batches = (candidates[start : start + _BATCH] for start in range(0, len(candidates), _BATCH))
        return any(trial.installable(batch, machine) for batch in batches)

    # Most often one of a few will do. Blaming a spec, though, takes a trial of every build.
    if admits(others, sample) or not admits((), sample) or admits(others, every[len(sample) :]):
        return []
    if len(others) == 1:
        return others
    if alone := [spec for spec in others if not admits([spec], every)]:
        return alone
    return [spec for spec in others if admits((other for other in others if other != spec), every)]
