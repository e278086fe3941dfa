"""What a channel's index tells of a build: what it is for, and how solvers rank it."""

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
    return is_cuda_build(record), pinned_toolkit(record), blas_of(record.build), frozenset(needs)
