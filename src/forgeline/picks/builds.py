"""What a channel's index tells of a build: what it is for, and how solvers rank it."""

from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

from forgeline.audit.labels import blas_of, says_cpu, says_cuda
from forgeline.conda.match_specs import build_of, lower_bound_on
from forgeline.cuda import TOOLKIT_PINS, Toolkit, find_toolkit, is_toolkit_package
from forgeline.model.records import PackageRecord
from forgeline.model.specs import spec_name


class Rank(NamedTuple):
    """What all solvers compare, in this order. The greater wins."""

    features: int
    version: int
    build_number: int


def rank_of(record: PackageRecord, version_ranks: Mapping[str, int]) -> Rank:
    return Rank(-len(record.track_features), version_ranks[record.version], record.build_number)


def is_gpu_build(record: PackageRecord) -> bool:
    """Whether it is labelled CUDA or needs CUDA. A mere constraint on CUDA does not make it so."""
    if says_cpu(record.build):
        return False
    names = (record.name, *map(spec_name, record.depends))
    return says_cuda(record.build) or any(name == "__cuda" or is_toolkit_package(name) for name in names)


def toolkit_of(record: PackageRecord) -> Toolkit | None:
    version = lower_bound_on(record, *TOOLKIT_PINS)
    return find_toolkit(version) if version else None


def one_of_each(builds: Iterable[PackageRecord], winner: PackageRecord) -> list[PackageRecord]:
    """The first of those that ask the same of machine and toolkit, at the winner's version and at others.

    A channel may hold hundreds of builds, and each trial costs a solve.
    """
    first: dict[Hashable, PackageRecord] = {}
    for build in builds:
        specs = (*build.depends, *build.constrains)
        demands = frozenset(s for s in specs if s.startswith("__") or spec_name(s) in TOOLKIT_PINS)
        first.setdefault((demands, build.version == winner.version), build)
    return list(first.values())


def is_another_flavour(one: PackageRecord, other: PackageRecord) -> bool:
    """Whether two builds differ in kind, and not just in the versions that they were built against.

    Builds for different Pythons are never rivals: the environment's Python decides between them.
    """
    return _python(one) == _python(other) and _flavour(one) != _flavour(other)


def _python(record: PackageRecord) -> list[str]:
    return [build_of(spec) for spec in record.depends if spec_name(spec) == "python_abi"]


def _flavour(record: PackageRecord) -> Hashable:
    needs = {(spec_name(spec), build_of(spec) if "*" in build_of(spec) else "") for spec in record.depends}
    return is_gpu_build(record), toolkit_of(record), blas_of(record.build), frozenset(needs)
