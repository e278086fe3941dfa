"""Rank the builds of a package as solvers do, and tell their flavors apart."""

from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

from forgeline.audit.toolkit import pinned_toolkit
from forgeline.conda.match_specs import build_of
from forgeline.cuda import TOOLKIT_PINS
from forgeline.model.flavors import blas_of, is_cuda_build
from forgeline.model.records import PackageRecord
from forgeline.model.specs import spec_name


class Rank(NamedTuple):
    """What all solvers compare, in this order. The greater wins."""

    features: int
    version: int
    build_number: int


def rank_of(record: PackageRecord, version_ranks: Mapping[str, int]) -> Rank:
    return Rank(-len(record.track_features), version_ranks[record.version], record.build_number)


def distinct_by_requirements(builds: Iterable[PackageRecord], winner: PackageRecord) -> list[PackageRecord]:
    """One build for each set of virtual-package and toolkit requirements, per winner's or other version.

    A channel may hold hundreds of builds, and each trial costs a solve.
    """
    first: dict[Hashable, PackageRecord] = {}
    for build in builds:
        specs = (*build.depends, *build.constrains)
        demands = frozenset(s for s in specs if s.startswith("__") or spec_name(s) in TOOLKIT_PINS)
        first.setdefault((demands, build.version == winner.version), build)
    return list(first.values())


def is_another_flavor(one: PackageRecord, other: PackageRecord) -> bool:
    """Whether two builds differ in more than the versions that they were built against.

    Builds for different Pythons are never rivals: the environment's Python decides between them.
    """
    return _python(one) == _python(other) and _flavor(one) != _flavor(other)


def _python(record: PackageRecord) -> list[str]:
    return [build_of(spec) for spec in record.depends if spec_name(spec) == "python_abi"]


def _flavor(record: PackageRecord) -> Hashable:
    needs = {(spec_name(spec), build_of(spec) if "*" in build_of(spec) else "") for spec in record.depends}
    return is_cuda_build(record), pinned_toolkit(record), blas_of(record.build), frozenset(needs)
