"""Check what a new release asks of a machine that the one before did not."""

from collections.abc import Iterable, Iterator

from forgeline.audit import libraries
from forgeline.audit.glibc_versions import glibc_needed
from forgeline.audit.gpu_support import support_table
from forgeline.audit.releases.pairs import Upgrade
from forgeline.audit.toolkit import toolkit_of
from forgeline.binary import Package
from forgeline.conda.match_specs import lower_bound_on
from forgeline.cuda import GPUS, Arch, Gpu, Version
from forgeline.findings import Finding
from forgeline.model.flavors import is_cuda_build
from forgeline.platforms import BASELINE_GLIBC
from forgeline.rules.audit import DRIVER_RAISED, GLIBC_RAISED, GPU_SUPPORT_LOST, SIZE_JUMP
from forgeline.util.text import format_size, join_words

_SIZE_FACTOR = 1.5
_SIZE_BYTES = 10**6


def gpus_lost(upgrade: Upgrade) -> Iterator[Finding]:
    served = set[Gpu]().union(*map(_gpus, upgrade.new))
    lost: dict[str, set[Gpu]] = {}
    for old, new in upgrade.pairs:
        lost.setdefault(new.path, set()).update(_gpus(old) - served)
    before, after = upgrade.old[0].metadata, upgrade.new[0].metadata
    for path, gpus in lost.items():
        if gpus:
            oldest_first = sorted(gpus, key=lambda gpu: gpu.capability)
            yield GPU_SUPPORT_LOST.finding(
                f"{after.name} {after.version} no longer runs on {join_words(oldest_first, limit=6)}\n"
                f"The builds of {before.version} that were compared did.",
                file=path,
            )


def glibc_raised(upgrade: Upgrade) -> Iterator[Finding]:
    for old, new in upgrade.pairs:
        if (after := _glibc(new)) > (before := _glibc(old)):
            message = f"{new.label} needs glibc {after}, and {old.label} needed {before}"
            yield GLIBC_RAISED.finding(message, file=new.path)


def driver_raised(upgrade: Upgrade) -> Iterator[Finding]:
    for old, new in upgrade.pairs:
        if (after := _driver(new)) and (before := _driver(old)) and after > before:
            message = f"{new.label} needs a driver for CUDA {after}, and {old.label} needed one for {before}"
            yield DRIVER_RAISED.finding(message, file=new.path)


def size_jump(upgrade: Upgrade) -> Iterator[Finding]:
    """A build that replaces several is compared with the largest of them."""
    largest = {new.path: (old, new) for old, new in sorted(upgrade.pairs, key=lambda pair: _size(pair[0]))}
    for old, new in largest.values():
        if _size(new) > max(_size(old) * _SIZE_FACTOR, _size(old) + _SIZE_BYTES):
            growth = {path: _size(new, [path]) - _size(old, [path]) for path in new.files}
            most = max(growth, key=growth.__getitem__)
            yield SIZE_JUMP.finding(
                f"{new.label} installs {format_size(_size(new))}, "
                f"and {old.label} installed {format_size(_size(old))}\n"
                f"{most} adds the most: {format_size(growth[most])}.",
                file=new.path,
            )


def _gpus(package: Package) -> set[Gpu]:
    """A GPU build with no kernels of its own, which calls cuBLAS or the like, is judged by its toolkit."""
    if table := support_table(package):
        return {gpu for gpu, support in table.items() if gpu.is_mainstream and support.verdict != "none"}
    if not is_cuda_build(package.metadata):
        return set()
    toolkit = toolkit_of(package)
    return {g for g in GPUS if g.is_mainstream and not (toolkit and toolkit.dropped(Arch.of(g.capability)))}


def _glibc(package: Package) -> Version:
    declared = lower_bound_on(package.metadata, "__glibc") or Version.parse(BASELINE_GLIBC)
    binaries = (b for b in libraries.loadable_binaries(package) if libraries.is_meant_to_run(package, b))
    return max([declared, *map(glibc_needed, binaries)])


def _driver(package: Package) -> Version | None:
    if not is_cuda_build(package.metadata):
        return None
    toolkit = toolkit_of(package)
    floors = (lower_bound_on(package.metadata, "__cuda"), toolkit.min_driver_cuda if toolkit else None)
    return max(filter(None, floors), default=None)


def _size(package: Package, paths: Iterable[str] | None = None) -> int:
    found = (package.files[path] for path in paths or package.files if path in package.files)
    return sum(file.size or 0 for file in found if not file.link)
