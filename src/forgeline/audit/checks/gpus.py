"""Check that a package has code for the GPUs and drivers that it can be installed on."""

from collections.abc import Iterator, Mapping, Sequence

from forgeline.audit.checks._messages import code_of, paths_of
from forgeline.audit.context import AuditContext
from forgeline.audit.gpu_support import GpuSupport, alternatives, driver_for, support_for
from forgeline.audit.toolkit import toolkit_of
from forgeline.binary import Package
from forgeline.conda.match_specs import lower_bound_on
from forgeline.cuda import TOOLKITS, Arch, Gpu, Toolkit, Version
from forgeline.findings import Finding
from forgeline.rules.audit import GPU_GAP, NO_FORWARD_PTX, PTX_NEEDS_NEWER_DRIVER
from forgeline.rules.nvcc import UNKNOWN_TOOLKIT
from forgeline.util.text import join_words

_GPUS_NAMED = 16
_BINARIES_SHOWN = 3


def missed_targets(context: AuditContext) -> Iterator[Finding]:
    """The target GPUs that the package cannot run on."""
    package, table, covered = context.package, context.gpus, context.served_elsewhere
    toolkit = toolkit_of(package)
    missed = [gpu for gpu, found in table.items() if found.verdict == "none" and gpu in context.target_gpus]
    dropped = [gpu for gpu in missed if toolkit and toolkit.dropped(Arch.of(gpu.capability))]
    if fixable := [gpu for gpu in missed if gpu not in dropped]:
        message = _describe_gap(package, table, fixable, "named as a target")
        yield GPU_GAP.finding(message, severity="error", fix=_what_to_add(fixable, toolkit))
    if lost := [gpu for gpu in dropped if gpu not in covered]:
        message = _describe_gap(package, table, lost, f"named as a target, but dropped by {toolkit}")
        yield GPU_GAP.finding(message, severity="error", fix="Build a variant with an older toolkit for it.")
    if left := [gpu for gpu in dropped if gpu in covered]:
        message = _describe_gap(package, table, left, f"dropped by {toolkit}, and so left to another build")
        yield GPU_GAP.finding(message, severity="note", fix="")


def other_gaps(context: AuditContext) -> Iterator[Finding]:
    """The other GPUs that its toolkit supports and that it cannot run on."""
    package, table = context.package, context.gpus
    if not table or not (toolkit := toolkit_of(package)):
        return
    if not toolkit.known:
        yield UNKNOWN_TOOLKIT.finding(f"{toolkit} is not known, so neither are the GPUs that it supports")
        return
    others = (gpu for gpu in _intended_gpus(package, toolkit) if gpu not in context.target_gpus)
    if missed := [gpu for gpu in others if table[gpu].verdict == "none"]:
        message = _describe_gap(package, table, missed, f"supported by {toolkit}")
        yield GPU_GAP.finding(message, fix=_what_to_add(missed, toolkit))


def no_forward_ptx(context: AuditContext) -> Iterator[Finding]:
    package = context.package
    groups = alternatives(package.binaries)
    stuck = [group for group in groups if not any(a.is_forward_compatible for b in group for a in b.ptx)]
    if binaries := [binary for group in stuck for binary in group]:
        newest = min(max(arch for binary in group for arch in binary.archs) for group in stuck)
        yield NO_FORWARD_PTX.finding(
            f"no GPU generation after {newest.sass} will run this package\n"
            f"No plain PTX in {paths_of(binaries)}.",
            fix=f"Add PTX, as with -gencode arch={newest.plain.ptx},code={newest.plain.ptx}.",
        )


def ptx_needs_newer_driver(context: AuditContext) -> Iterator[Finding]:
    package = context.package
    if not package.metadata.name or not (toolkit := toolkit_of(package)):
        return
    accepted = max(toolkit.min_driver_cuda, lower_bound_on(package.metadata, "__cuda") or Version(0, 0))
    failing: dict[Gpu, GpuSupport] = {}
    for gpu in _intended_gpus(package, toolkit):
        newest = support_for(package, gpu.capability)
        oldest = support_for(package, gpu.capability, driver=max(accepted, _first_driver(gpu)))
        if newest and oldest and newest.verdict == "jit" and oldest.verdict == "none":
            failing[gpu] = oldest
    if failing:
        binaries = [
            b for b in package.binaries if any(b.path in found.limited_by for found in failing.values())
        ]
        needed = max(driver_for(image) for binary in binaries for image in binary.images)
        yield PTX_NEEDS_NEWER_DRIVER.finding(
            f"{join_words(failing, _GPUS_NAMED)} can run it only with a CUDA {needed} driver or newer\n"
            f"The package accepts a {accepted} driver, and has only PTX for this in {paths_of(binaries)}.",
            fix=f"Add machine code for these GPUs, or depend on '__cuda >={needed}'.",
        )


def _intended_gpus(package: Package, toolkit: Toolkit) -> list[Gpu]:
    """The toolkit's GPUs, except those that the package excludes through `__cuda_arch`."""
    lowest = lower_bound_on(package.metadata, "__cuda_arch") or Version(0, 0)
    return [gpu for gpu in toolkit.gpus if gpu.capability >= lowest]


def _first_driver(gpu: Gpu) -> Version:
    """The first CUDA version that supports a GPU. No machine has an older driver for it."""
    return next(toolkit.version for toolkit in TOOLKITS if gpu in toolkit.gpus)


def _describe_gap(package: Package, table: Mapping[Gpu, GpuSupport], gpus: Sequence[Gpu], why: str) -> str:
    paths = {path for gpu in gpus for path in table[gpu].limited_by}
    lines = [f"{code_of(binary)}." for binary in package.binaries if binary.path in paths]
    if len(lines) > _BINARIES_SHOWN + 1:
        lines[_BINARIES_SHOWN:] = [f"{len(lines) - _BINARIES_SHOWN} more binaries lack code for it too."]
    return "\n".join([f"cannot run on {join_words(gpus, _GPUS_NAMED)}, {why}", *lines])


def _what_to_add(gpus: Sequence[Gpu], toolkit: Toolkit | None) -> str:
    """Suggest architectures: the oldest of each generation, or PTX for GPUs newer than the toolkit."""
    oldest = {gpu.capability.major: Arch.of(gpu.capability) for gpu in reversed(gpus)}
    archs = sorted(toolkit.replacement(arch) if toolkit else arch for arch in oldest.values())
    return f"Add {join_words(archs, _GPUS_NAMED)} to the architectures that it is compiled for."


def partial_gpu_code(context: AuditContext) -> Iterator[Finding]:
    yield from ()
