"""Check that the GPU code of what a machine gets runs there. These checks need --deep."""

from collections.abc import Iterator

from forgeline.audit import support_for
from forgeline.audit.gpu_support import is_jetson_mismatch
from forgeline.audit.toolkit import pinned_toolkit
from forgeline.cuda import Gpu, find_toolkit, is_toolkit_package
from forgeline.findings import Finding, Severity
from forgeline.model.records import PackageRecord
from forgeline.picks.context import PickContext
from forgeline.rules.audit import CORRUPT_PACKAGE, PARTIAL_GPU_CODE, PTX_NEEDS_NEWER_DRIVER
from forgeline.rules.picks import CANNOT_RUN, TOOLKIT_JIT
from forgeline.util.text import join_words


def corrupt_package(context: PickContext) -> Iterator[Finding]:
    for record, package in context.packages.items():
        if package.damage:
            yield CORRUPT_PACKAGE.finding(f"{record.file_name} cannot be read: {package.damage}")


def cannot_run(context: PickContext) -> Iterator[Finding]:
    gpu, driver = context.machine.gpu, context.machine.cuda
    severity: Severity = "error" if context.is_named else "warning"
    for record, support in context.gpu_support.items():
        for part in support.failing:
            kernels = join_words(unit.label for unit in part.units)
            message = f"some kernels of {record} fail on the {gpu} with a CUDA {driver} driver"
            yield PARTIAL_GPU_CODE.finding(f"{message}\nIn {part.path}: {kernels}.")
        if not gpu or support.verdict != "none":
            continue
        culprit = f"{join_words(support.limited_by)} of {record}"
        with_any_driver = support_for(context.packages[record], gpu.capability)
        if with_any_driver and with_any_driver.verdict == "jit":
            message = f"{culprit} has only PTX for the {gpu}, too new for a CUDA {driver} driver"
            yield PTX_NEEDS_NEWER_DRIVER.finding(message, severity=severity)
        elif with_any_driver and with_any_driver.verdict == "native":
            message = f"{culprit} needs a newer driver than CUDA {driver}"
            yield CANNOT_RUN.finding(message, fix="Depend on cuda-version, or on __cuda.", severity=severity)
        elif is_jetson_mismatch(context.packages[record], support, gpu):
            message = (
                f"{culprit} has machine code of the {gpu}'s generation, but Jetson and desktop code differ"
            )
            yield CANNOT_RUN.finding(message, severity="warning")
        else:
            yield CANNOT_RUN.finding(f"{culprit} has no code for the {gpu}", severity=severity)


def toolkit_jit(context: PickContext) -> Iterator[Finding]:
    gpu = context.machine.gpu
    for record, support in context.gpu_support.items():
        if (
            gpu
            and support.verdict == "jit"
            and is_toolkit_package(record.name)
            and _is_newer_than_toolkit(gpu, record)
        ):
            culprit = f"{join_words(support.limited_by)} of {record}"
            yield TOOLKIT_JIT.finding(f"{culprit} would be compiled by the driver for the newer {gpu}")


def _is_newer_than_toolkit(gpu: Gpu, record: PackageRecord) -> bool:
    toolkit = find_toolkit(record.version) if record.name == "cudatoolkit" else pinned_toolkit(record)
    return not toolkit or not any(arch.runs_on(gpu.capability) for arch in toolkit.archs)
