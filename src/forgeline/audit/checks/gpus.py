"""Check that a package has code for the GPUs and drivers that it can be installed on."""

from collections.abc import Iterator, Mapping, Sequence

from forgeline.audit.checks._messages import code_of, code_of_unit, paths_of
from forgeline.audit.context import AuditContext
from forgeline.audit.driver import ZSTD_DRIVER, binary_support, driver_for
from forgeline.audit.gpu_support import (
    GpuSupport,
    MissingKernels,
    alternatives,
    is_jetson_mismatch,
    support_for,
)
from forgeline.audit.toolkit import toolkit_of
from forgeline.binary import Package
from forgeline.binary.gpu_model import GpuUnit
from forgeline.conda.match_specs import lower_bound_on
from forgeline.cuda import TOOLKITS, Arch, Gpu, Toolkit, Version
from forgeline.findings import Finding
from forgeline.rules.audit import GPU_GAP, NO_FORWARD_PTX, PARTIAL_GPU_CODE, PTX_NEEDS_NEWER_DRIVER
from forgeline.rules.nvcc import UNKNOWN_TOOLKIT
from forgeline.util.text import join_words

_GPUS_NAMED = 16
_BINARIES_SHOWN = 3
_UNITS_SHOWN = 8
_FUTURE_GPU = Version(99, 0)


def target_gpus_without_code(context: AuditContext) -> Iterator[Finding]:
    """The GPUs from --target-gpu or forgeline.toml that the package cannot run on."""
    package, table, served_elsewhere = context.package, context.gpus, context.served_elsewhere
    toolkit = toolkit_of(package)
    missed = [gpu for gpu, found in table.items() if found.verdict == "none" and gpu in context.target_gpus]
    if unsure := [gpu for gpu in missed if is_jetson_mismatch(package, table[gpu], gpu)]:
        missed = [gpu for gpu in missed if gpu not in unsure]
        yield GPU_GAP.finding(
            f"may not run on {join_words(unsure, _GPUS_NAMED)}, which you named as a target\n"
            "Machine code for a desktop GPU may not run on a Jetson, nor the reverse.\n"
            + "\n".join(_describe_binaries(package, table, unsure)),
            fix=_suggest_architectures(unsure, toolkit),
        )
    dropped = [gpu for gpu in missed if toolkit and toolkit.dropped(Arch.of(gpu.capability))]
    if fixable := [gpu for gpu in missed if gpu not in dropped]:
        message = _cannot_run_message(package, table, fixable, "which you named as a target")
        yield GPU_GAP.finding(message, severity="error", fix=_suggest_architectures(fixable, toolkit))
    if lost := [gpu for gpu in dropped if gpu not in served_elsewhere]:
        message = _cannot_run_message(
            package, table, lost, f"which you named as a target but {toolkit} no longer supports"
        )
        yield GPU_GAP.finding(message, severity="error", fix="Build a variant with an older toolkit for it.")
    if left := [gpu for gpu in dropped if gpu in served_elsewhere]:
        message = _cannot_run_message(
            package, table, left, f"which {toolkit} no longer supports, so another build must"
        )
        yield GPU_GAP.finding(message, severity="note", fix="")


def toolkit_gpus_without_code(context: AuditContext) -> Iterator[Finding]:
    """The GPUs that its toolkit supports and that it cannot run on, apart from the targets."""
    package, table = context.package, context.gpus
    if not table or not (toolkit := toolkit_of(package)):
        return
    if not toolkit.known:
        yield UNKNOWN_TOOLKIT.finding(f"{toolkit} is not known, so neither are the GPUs that it supports")
        return
    others = (gpu for gpu in _intended_gpus(package, toolkit) if gpu not in context.target_gpus)
    if missed := [gpu for gpu in others if table[gpu].verdict == "none"]:
        message = _cannot_run_message(package, table, missed, f"supported by {toolkit}")
        yield GPU_GAP.finding(message, fix=_suggest_architectures(missed, toolkit))


def no_forward_ptx(context: AuditContext) -> Iterator[Finding]:
    package = context.package
    groups = alternatives(package.binaries)
    stuck = [g for g in groups if all(binary_support(b.gpu, _FUTURE_GPU).verdict == "none" for b in g)]
    if binaries := [binary for group in stuck for binary in group]:
        newest = min(max(arch for binary in group for arch in binary.archs) for group in stuck)
        has_some = any(arch.is_forward_compatible for binary in binaries for arch in binary.ptx)
        yield NO_FORWARD_PTX.finding(
            f"no GPU generation after {newest.sass} will run this package\n"
            f"No plain PTX {'for some of the code ' if has_some else ''}in {paths_of(binaries)}.",
            fix=f"Add PTX, as with -gencode arch={newest.plain.ptx},code={newest.plain.ptx}.",
        )


def ptx_needs_newer_driver(context: AuditContext) -> Iterator[Finding]:
    package = context.package
    if not package.metadata.name or not (toolkit := toolkit_of(package)):
        return
    accepted = max(toolkit.min_driver_cuda, lower_bound_on(package.metadata, "__cuda") or Version(0, 0))
    failing: dict[Gpu, set[str]] = {}
    for gpu in _intended_gpus(package, toolkit):
        if paths := _failing_with_driver(context, gpu, max(accepted, _first_driver(gpu))):
            failing[gpu] = paths
    if not failing:
        return
    paths = set().union(*failing.values())
    binaries = [binary for binary in package.binaries if binary.path in paths]
    levels = sorted({driver_for(image) for binary in binaries for image in binary.images})
    enough = (
        d for d in levels if d > accepted and not any(_failing_with_driver(context, g, d) for g in failing)
    )
    needed = next(enough, levels[-1])
    has_zstd = any(image.zstd for binary in binaries for image in binary.images)
    if needed == ZSTD_DRIVER and has_zstd:
        cause = f"but the code in {paths_of(binaries)} is compressed with zstd"
        fix = f"Depend on '__cuda >={needed}', or compile with --compress-mode=speed."
    else:
        also = " or zstd-compressed code" if has_zstd and accepted < ZSTD_DRIVER else ""
        cause = f"and has only PTX{also} for this in {paths_of(binaries)}"
        fix = f"Add machine code for these GPUs, or depend on '__cuda >={needed}'."
    yield PTX_NEEDS_NEWER_DRIVER.finding(
        f"{join_words(failing, _GPUS_NAMED)} can run it only with a CUDA {needed} driver or newer\n"
        f"The package accepts a {accepted} driver, {cause}.",
        fix=fix,
    )


def partial_gpu_code(context: AuditContext) -> Iterator[Finding]:
    """The kernels that fail on a GPU on which the rest of their binary runs."""
    package, toolkit = context.package, toolkit_of(context.package)
    known = _intended_gpus(package, toolkit) if toolkit and toolkit.known else None
    table = {
        gpu: support
        for gpu, support in context.gpus.items()
        if gpu in context.target_gpus or (gpu.is_mainstream if known is None else gpu in known)
    }
    if failing := _gpus_by_unit({gpu: support.failing for gpu, support in table.items()}):
        gpus = [gpu for gpu, support in table.items() if support.failing]
        targets_first = sorted(failing.items(), key=lambda item: set(item[1]).isdisjoint(context.target_gpus))
        lines = [
            f"In {path}, {unit.label} cannot run on {join_words(lacking, _GPUS_NAMED)}: "
            f"compiled for {code_of_unit(unit)}."
            for (path, unit), lacking in targets_first[:_UNITS_SHOWN]
        ]
        if rest := targets_first[_UNITS_SHOWN:]:
            lines.append(f"More kernels fail in {join_words(path for (path, _), _ in rest)}.")
        yield PARTIAL_GPU_CODE.finding(
            "\n".join([f"some kernels fail on {join_words(gpus, _GPUS_NAMED)}", *lines])
        )
    if unused := _gpus_by_unit({gpu: support.unused for gpu, support in table.items()}):
        examples = [unit.kernels[0] for _, unit in unused if unit.kernels][:_BINARIES_SHOWN]
        yield PARTIAL_GPU_CODE.finding(
            f"some kernels in {join_words(path for path, _ in unused)} are for certain GPUs only\n"
            + (f"Among them: {join_words(examples)}. " if examples else "")
            + "They look optional. That they are launched only on those GPUs was not checked.",
            severity="note",
            fix="",
        )
    if unlinked := [binary for binary in package.binaries if binary.gpu.has_unlinked_lto]:
        yield PARTIAL_GPU_CODE.finding(
            f"the LTO code in {paths_of(unlinked)} was not checked\n"
            "It runs on the GPUs that a program's device link names. The driver does not compile it.",
            severity="note",
            fix="",
        )


def _gpus_by_unit(missing: Mapping[Gpu, Sequence[MissingKernels]]) -> dict[tuple[str, GpuUnit], list[Gpu]]:
    """The GPUs that each unit of each binary has no code for."""
    gpus: dict[tuple[str, GpuUnit], list[Gpu]] = {}
    for gpu, parts in missing.items():
        for part in parts:
            for unit in part.units:
                gpus.setdefault((part.path, unit), []).append(gpu)
    return gpus


def _failing_with_driver(context: AuditContext, gpu: Gpu, driver: Version) -> set[str]:
    """The binaries in which more kernels fail with this driver than with the newest."""
    newest = context.gpus.get(gpu)
    if not newest or newest.verdict == "none":
        return set()
    older = support_for(context.package, gpu.capability, driver=driver) or newest
    if older.verdict == "none":
        return set(older.limited_by)
    return {part.path for part in older.failing if part not in newest.failing}


def _intended_gpus(package: Package, toolkit: Toolkit) -> list[Gpu]:
    """The toolkit's GPUs, except those that the package excludes through `__cuda_arch`."""
    lowest = lower_bound_on(package.metadata, "__cuda_arch") or Version(0, 0)
    # A toolkit for Arm is either for servers or for Jetsons, and a package does not say which.
    return [g for g in toolkit.gpus if g.capability >= lowest and g.is_usual_on(package.metadata.subdir)]


def _first_driver(gpu: Gpu) -> Version:
    """The first CUDA version that supports a GPU. No machine has an older driver for it."""
    return next(toolkit.version for toolkit in TOOLKITS if gpu in toolkit.gpus)


def _cannot_run_message(
    package: Package, table: Mapping[Gpu, GpuSupport], gpus: Sequence[Gpu], why: str
) -> str:
    lines = _describe_binaries(package, table, gpus)
    return "\n".join([f"cannot run on {join_words(gpus, _GPUS_NAMED)}, {why}", *lines])


def _describe_binaries(package: Package, table: Mapping[Gpu, GpuSupport], gpus: Sequence[Gpu]) -> list[str]:
    """What the binaries that cannot run on these GPUs hold."""
    lines = []
    for binary in package.binaries:
        if lacking := [gpu for gpu in gpus if binary.path in table[gpu].limited_by]:
            has_some = any(arch.runs_on(gpu.capability) for arch in binary.archs for gpu in lacking)
            lines.append(f"{code_of(binary)}{', but not for all of its code' if has_some else ''}.")
    if len(lines) > _BINARIES_SHOWN + 1:
        lines[_BINARIES_SHOWN:] = [f"{len(lines) - _BINARIES_SHOWN} more binaries lack code for it too."]
    return lines


def _suggest_architectures(gpus: Sequence[Gpu], toolkit: Toolkit | None) -> str:
    """Suggest architectures: each Jetson's, the oldest of each generation, or PTX for newer GPUs."""
    oldest = {
        gpu.capability if gpu.is_jetson else gpu.capability.major: Arch.of(gpu.capability)
        for gpu in reversed(gpus)
    }
    archs = sorted(toolkit.replacement(arch) if toolkit else arch for arch in oldest.values())
    return f"Add {join_words(archs, _GPUS_NAMED)} to the architectures that it is compiled for."
