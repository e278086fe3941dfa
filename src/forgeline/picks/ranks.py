"""Order the builds of a package as solvers do, and decide which of them differ in a way that matters."""

from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

from forgeline.audit.toolkit import pinned_toolkit
from forgeline.conda.match_specs import build_of
from forgeline.cuda import TOOLKIT_PINS
from forgeline.model.flavors import blas_of, is_cuda_build
from forgeline.model.records import PackageRecord
from forgeline.model.specs import spec_name


class Rank(NamedTuple):
    """The sort key on which conda, mamba and py-rattler agree. The build with the greatest is preferred."""

    features: int
    """Minus the number of track features, since fewer is better."""
    version: int
    """The version's position in conda's order."""
    build_number: int


def rank_of(record: PackageRecord, version_ranks: Mapping[str, int]) -> Rank:
    return Rank(-len(record.track_features), version_ranks[record.version], record.build_number)


def distinct_by_requirements(builds: Iterable[PackageRecord], winner: PackageRecord) -> list[PackageRecord]:
    """A sample of the builds that is enough to tell whether any can be installed on a machine.

    Testing a build takes a solve, and a channel may hold hundreds. Builds that require the same virtual
    packages and CUDA toolkit usually fare alike, so of each such group this keeps the first with the version
    of `winner` (the build that the solver chose) and the first with any other version.
    """
    first: dict[Hashable, PackageRecord] = {}
    for build in builds:
        specs = (*build.depends, *build.constrains)
        demands = frozenset(s for s in specs if s.startswith("__") or spec_name(s) in TOOLKIT_PINS)
        first.setdefault((demands, build.version == winner.version), build)
    return list(first.values())


def is_another_flavor(one: PackageRecord, other: PackageRecord) -> bool:
    """Whether two builds differ in CUDA toolkit, in BLAS, or in which packages they depend on.

    The versions of dependencies do not count. Builds for different Pythons give False, because the
    environment's Python decides between those.
    """
    return _python(one) == _python(other) and _flavor(one) != _flavor(other)


def _python(record: PackageRecord) -> list[str]:
    return [build_of(spec) for spec in record.depends if spec_name(spec) == "python_abi"]


def _flavor(record: PackageRecord) -> Hashable:
    needs = {(spec_name(spec), build_of(spec) if "*" in build_of(spec) else "") for spec in record.depends}
    return is_cuda_build(record), pinned_toolkit(record), blas_of(record.build), frozenset(needs)
