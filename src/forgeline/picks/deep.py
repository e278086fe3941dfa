"""Whether what was picked runs: the GPU code of the packages themselves, and of their dependencies."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from forgeline.audit import Fit, fit
from forgeline.audit.libraries import stem
from forgeline.audit.toolkit import pinned_toolkit
from forgeline.binary import Binary, Package, read_archive
from forgeline.conda import downloads
from forgeline.conda.worker import Worker
from forgeline.cuda import Gpu, Machine, find_toolkit, is_toolkit_package, worst
from forgeline.findings import Finding, Severity
from forgeline.model.flavors import is_cuda_build
from forgeline.model.records import PackageRecord
from forgeline.picks.model import Pick
from forgeline.rules.audit import CORRUPT_PACKAGE, PTX_NEEDS_NEWER_DRIVER
from forgeline.rules.picks import CANNOT_RUN, TOOLKIT_JIT
from forgeline.util.text import counted, listing, size

_log = logging.getLogger(__name__)
_READERS = 4


def read_packages(
    picks: Sequence[Pick], asked: Collection[str], worker: Worker
) -> dict[PackageRecord, Package]:
    """Those that may hold GPU code. Of the dependencies that show no sign of CUDA, none is downloaded."""
    picked = dict.fromkeys(record for pick in picks if pick.machine.gpu for record in pick.records)
    records = [r for r in picked if r.name in asked or is_cuda_build(r) or downloads.local_path(r)]
    if not records:
        return {}
    _log.info("Reading %s (%s)", counted(len(records), "package"), size(sum(r.size for r in records)))
    pool = ThreadPoolExecutor(_READERS)
    try:
        reading = [pool.submit(read_archive, downloads.download(record, worker=worker)) for record in records]
        return {record: future.result() for record, future in zip(records, reading, strict=True)}
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def deepen(
    pick: Pick, packages: Mapping[PackageRecord, Package], asked: Collection[str], severity: Severity
) -> Pick:
    """The pick with its verdict. `severity` is that of a build that cannot run."""
    machine, gpu = pick.machine, pick.machine.gpu
    if gpu is None:
        return pick
    used = _in_use({record: packages[record] for record in pick.records if record in packages}, asked)
    if damaged := [f"{r.file_name} cannot be read: {used[r].damage}" for r in used if used[r].damage]:
        unreadable = map(CORRUPT_PACKAGE.finding, damaged)
        return replace(pick, runs="unknown", findings=(*pick.findings, *unreadable))
    fits = {r: found for r in used if (found := fit(used[r], gpu.capability, driver=machine.cuda))}
    if not fits:
        return pick
    runs = worst(found.verdict for found in fits.values())
    limits = (f"{r.name}: {path}" for r in fits if fits[r].verdict == runs for path in fits[r].limited_by)
    findings = (finding for r in fits for finding in _judge(r, used[r], fits[r], machine, gpu, severity))
    return replace(pick, runs=runs, limited_by=tuple(limits), findings=(*pick.findings, *findings))


def _in_use(
    packages: Mapping[PackageRecord, Package], asked: Collection[str]
) -> dict[PackageRecord, Package]:
    """Without what the packages asked for never load: static archives, and the toolkit's spare libraries."""
    toolkit = {record for record in packages if is_toolkit_package(record.name) and record.name not in asked}
    spare = [binary for record in toolkit for binary in packages[record].binaries]
    users = (package for record, package in packages.items() if record not in toolkit)
    wanted = {stem(name) for package in users for name in package.names | package.needed}
    while more := {stem(n) for b in spare if stem(b.name) in wanted for n in b.linkage.needed} - wanted:
        wanted |= more

    def is_used(record: PackageRecord, binary: Binary) -> bool:
        if record in toolkit:
            return binary.kind == "library" and stem(binary.name) in wanted
        return record.name in asked or binary.kind not in ("archive", "object")

    return {
        record: replace(package, binaries=tuple(b for b in package.binaries if is_used(record, b)))
        for record, package in packages.items()
    }


def _judge(
    record: PackageRecord, package: Package, found: Fit, machine: Machine, gpu: Gpu, severity: Severity
) -> Iterator[Finding]:
    culprit = f"{listing(found.limited_by)} of {record}"
    if found.verdict == "none":
        with_any_driver = fit(package, gpu.capability)
        if with_any_driver and with_any_driver.verdict == "jit":
            message = f"{culprit} has only PTX for the {gpu}, too new for a CUDA {machine.cuda} driver"
            yield PTX_NEEDS_NEWER_DRIVER.finding(message, severity=severity)
        elif with_any_driver and with_any_driver.verdict == "native":
            message = f"{culprit} needs a newer driver than CUDA {machine.cuda}"
            yield CANNOT_RUN.finding(message, fix="Depend on cuda-version, or on __cuda.", severity=severity)
        else:
            yield CANNOT_RUN.finding(f"{culprit} has no code for the {gpu}", severity=severity)
    elif found.verdict == "jit" and is_toolkit_package(record.name) and _is_newer_than_toolkit(gpu, record):
        yield TOOLKIT_JIT.finding(f"{culprit} would be compiled by the driver for the newer {gpu}")


def _is_newer_than_toolkit(gpu: Gpu, record: PackageRecord) -> bool:
    toolkit = find_toolkit(record.version) if record.name == "cudatoolkit" else pinned_toolkit(record)
    return not toolkit or not any(arch.runs_on(gpu.capability) for arch in toolkit.archs)
