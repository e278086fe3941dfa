"""Download and read the picked packages for `--deep`."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from forgeline.audit.dependencies import ChannelDependencies
from forgeline.audit.libraries import stem
from forgeline.audit.package_contents import read_published
from forgeline.audit.providers import Dependencies
from forgeline.binary import Binary, Package
from forgeline.conda import downloads
from forgeline.cuda import Machine, is_toolkit_package
from forgeline.errors import UnavailableError
from forgeline.model.flavors import is_cuda_build, says_cpu
from forgeline.model.records import PackageRecord
from forgeline.picks.loading import LoadResult, load_picked
from forgeline.picks.query import SolveQuery
from forgeline.util.text import format_size, plural

_log = logging.getLogger(__name__)
_READERS = 4


class PickReader:
    """Reads each package once, and loads each environment once, however many machines get it."""

    def __init__(self, query: SolveQuery) -> None:
        self._query = query
        self._dependencies = ChannelDependencies(query.solver, query.channels, (), deep=True)
        self._packages: dict[PackageRecord, Package] = {}
        self._loading: dict[frozenset[PackageRecord], dict[PackageRecord, LoadResult]] = {}
        self._in_use = [name for name in query.names if query.is_for_toolkit or not is_toolkit_package(name)]

    def read(self, environments: Iterable[tuple[Sequence[PackageRecord], Machine]]) -> None:
        """Call this first, with all the machines."""
        records = dict.fromkeys(r for each, machine in environments for r in self._to_read(each, machine))
        if records:
            size = format_size(sum(record.size for record in records))
            _log.info("Reading %s (%s)", plural(len(records), "package"), size)
        pool = ThreadPoolExecutor(_READERS)
        try:
            read = partial(read_published, worker=self._query.solver.worker)
            self._packages = dict(zip(records, pool.map(read, records), strict=True))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def packages(self, records: Sequence[PackageRecord], machine: Machine) -> dict[PackageRecord, Package]:
        """Those that were read, reduced to the binaries that get loaded."""
        return loaded_binaries({r: self._packages[r] for r in self._to_read(records, machine)}, self._in_use)

    def loading(self, records: Sequence[PackageRecord]) -> dict[PackageRecord, LoadResult]:
        """How the picked builds load. The other packages are downloaded as far as that needs them."""
        if (key := frozenset(records)) not in self._loading:
            picked = {r: self._packages[r] for r in records if self._is_picked(r)}
            picked = {record: package for record, package in picked.items() if not package.damage}
            others = [record for record in records if record not in picked]
            has_binaries = any(package.binaries for package in picked.values())
            self._loading[key] = load_picked(picked, self._providers(others)) if has_binaries else {}
        return self._loading[key]

    def _providers(self, records: Sequence[PackageRecord]) -> Dependencies:
        try:
            return self._dependencies.providers(records)
        except UnavailableError as error:
            return Dependencies(unread=error.message)

    def _to_read(self, records: Iterable[PackageRecord], machine: Machine) -> list[PackageRecord]:
        """The toolkit is read for its GPU code, which only matters where there is a GPU."""
        return [r for r in records if self._is_picked(r) or (machine.gpu and is_cuda_build(r))]

    def _is_picked(self, record: PackageRecord) -> bool:
        """Whether it was asked for, is local, or is a GPU or CPU build."""
        if is_toolkit_package(record.name):
            return record.name in self._in_use
        if record.name == "python" and len(self._query.names) > 1:  # named only to choose its version
            return False
        is_variant = is_cuda_build(record) or says_cpu(record.build)
        return is_variant or record.name in self._query.names or bool(downloads.local_path(record))


def loaded_binaries(
    packages: Mapping[PackageRecord, Package], requested: Collection[str]
) -> dict[PackageRecord, Package]:
    """Drop the binaries that are never loaded: static archives, and unused toolkit libraries."""
    toolkit = {
        record for record in packages if is_toolkit_package(record.name) and record.name not in requested
    }
    spare = [binary for record in toolkit for binary in packages[record].binaries]
    users = (package for record, package in packages.items() if record not in toolkit)
    wanted = {stem(name) for package in users for name in package.names | package.needed}
    while more := {stem(n) for b in spare if stem(b.name) in wanted for n in b.linkage.needed} - wanted:
        wanted |= more

    def is_used(record: PackageRecord, binary: Binary) -> bool:
        if record in toolkit:
            return binary.kind == "library" and stem(binary.name) in wanted
        return record.name in requested or binary.kind not in ("archive", "object")

    return {
        record: replace(package, binaries=tuple(b for b in package.binaries if is_used(record, b)))
        for record, package in packages.items()
    }
