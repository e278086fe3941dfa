"""Order the uploads, so that no machine gets a worse build while they go on, or if they stop midway."""

from collections.abc import Sequence
from itertools import compress

from forgeline.conda.solver import Solver
from forgeline.model.flavors import is_cuda_build, says_cpu, says_cuda
from forgeline.model.records import PackageRecord
from forgeline.model.specs import spec_name
from forgeline.picks.ranks import rank_of


def upload_order(records: Sequence[PackageRecord], solver: Solver) -> list[PackageRecord]:
    """Dependencies go before dependents. Of one package, GPU builds go first, and then the better ranked.

    A machine gets the best build that it can install. So the first new one that it gets is its final one.
    """
    ranks = solver.version_ranks({record.version for record in records})
    preferred = sorted(records, key=lambda r: (_is_for_gpus(r), rank_of(r, ranks)), reverse=True)
    by_name: dict[str, list[PackageRecord]] = {}
    for record in preferred:
        by_name.setdefault(record.name, []).append(record)
    asked = [
        (r, spec, other)
        for r in preferred
        for spec in r.depends
        for other in by_name.get(spec_name(spec), ())
    ]
    needs: dict[PackageRecord, list[PackageRecord]] = {record: [] for record in records}
    for record, _, other in compress(asked, solver.matches((spec, other) for _, spec, other in asked)):
        needs[record].append(other)
    ordered: list[PackageRecord] = []
    seen: set[PackageRecord] = set()

    def add(record: PackageRecord) -> None:
        """Add its better builds and itself, each after what it needs."""
        builds = by_name[record.name]
        for build in builds[: builds.index(record) + 1]:
            if build not in seen:
                seen.add(build)
                for dependency in needs[build]:
                    add(dependency)
                ordered.append(build)

    for record in preferred:
        add(record)
    return ordered


def index_order(records: Sequence[PackageRecord]) -> list[str]:
    """The subdirs. Each has its own index, so those too must come after the ones that they depend on."""
    noarch = {record.name for record in records if record.subdir == "noarch"}
    native = [record for record in records if record.subdir != "noarch"]
    platforms = sorted({record.subdir for record in native})
    is_needed = any(spec_name(spec) in noarch for record in native for spec in record.depends)
    return ["noarch", *platforms] if is_needed or not noarch else [*platforms, "noarch"]


def _is_for_gpus(record: PackageRecord) -> bool:
    """A metapackage or a binding may show it only in the build that it asks for."""
    asks_for_cuda = any(says_cuda(" ".join(spec.split()[2:])) for spec in record.depends)
    return is_cuda_build(record) or (asks_for_cuda and not says_cpu(record.build))
