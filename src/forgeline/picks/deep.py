"""Download and read the picked packages for `--deep`."""

import logging
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from forgeline.audit.libraries import stem
from forgeline.binary import Binary, Package, read_archive
from forgeline.conda import downloads
from forgeline.conda.worker import Worker
from forgeline.cuda import is_toolkit_package
from forgeline.model.flavors import is_cuda_build
from forgeline.model.records import PackageRecord
from forgeline.util.text import format_size, plural

_log = logging.getLogger(__name__)
_READERS = 4


def read_packages(
    installed: Iterable[PackageRecord], requested: Collection[str], worker: Worker
) -> dict[PackageRecord, Package]:
    """Read the packages that may hold GPU code. Dependencies with no sign of CUDA are not downloaded."""
    records = [
        r
        for r in dict.fromkeys(installed)
        if r.name in requested or is_cuda_build(r) or downloads.local_path(r)
    ]
    if not records:
        return {}
    _log.info("Reading %s (%s)", plural(len(records), "package"), format_size(sum(r.size for r in records)))
    pool = ThreadPoolExecutor(_READERS)
    try:
        reading = [pool.submit(read_archive, downloads.download(record, worker=worker)) for record in records]
        return {record: future.result() for record, future in zip(records, reading, strict=True)}
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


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
