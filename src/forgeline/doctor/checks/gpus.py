"""Check that the GPU packages run with the machine's driver and GPUs."""

from collections.abc import Iterator, Mapping

from forgeline.cuda import TOOLKITS, Machine, Version, is_toolkit_package
from forgeline.doctor.context import DoctorContext
from forgeline.doctor.verdicts import GpuVerdict, toolkit_in
from forgeline.findings import Finding
from forgeline.model.flavors import is_gpu_package, needs_driver
from forgeline.rules.audit import PARTIAL_GPU_CODE
from forgeline.rules.doctor import DRIVER_TOO_OLD, GPU_UNAVAILABLE, SLOW_FIRST_START
from forgeline.rules.picks import CANNOT_RUN, TOOLKIT_JIT
from forgeline.util.text import join_words


def gpu_unavailable(context: DoctorContext) -> Iterator[Finding]:
    driver, records = context.host.driver, context.environment.records
    requested = context.environment.requested
    builds = [n for n in context.examination.gpu_packages if n in requested or is_gpu_package(records[n])]
    if driver.fault:
        yield GPU_UNAVAILABLE.finding(driver.fault, fix=driver.fix, severity="error" if builds else "warning")
    elif builds and not driver.cuda:
        # Many GPU builds also work on the CPU. One that depends on the driver does not promise to.
        need_driver = [name for name in builds if needs_driver(records[name].depends)]
        names = context.examination.outermost(builds)
        labelled = [name for name in names if is_gpu_package(records[name])]
        yield GPU_UNAVAILABLE.finding(
            f"the machine has no NVIDIA driver\nNo GPU code runs in {join_words(names)}.",
            fix=context.advisor.fix("Install the CPU builds", labelled, "cpu") or None,
            severity="error" if need_driver else "warning",
        )


def cannot_run(context: DoctorContext) -> Iterator[Finding]:
    for machine, verdicts in context.examination.verdicts.items():
        failing = {name: verdict for name, verdict in verdicts.items() if verdict.runs == "none"}
        if no_code := {name: verdict for name, verdict in failing.items() if not verdict.driver}:
            message = f"there is no code for the {_gpu_name(context, machine)}"
            if any(verdict.paths for verdict in no_code.values()):
                message += f"\nIn {_culprits(no_code)}."
            else:
                message += f"\nIt is too old for the CUDA toolkit of {join_words(no_code)}."
            fix = context.advisor.repair or "Use another GPU, or build these packages for this one."
            yield CANNOT_RUN.finding(message, fix=fix)
        if too_new := {name: verdict for name, verdict in failing.items() if verdict.driver}:
            needed = max(verdict.driver for verdict in too_new.values() if verdict.driver)
            message = f"CUDA {needed} is needed, and the driver has {machine.cuda}"
            yield DRIVER_TOO_OLD.finding(
                f"{message}\nNeeded by {_culprits(too_new)}.",
                fix=_either(context.advisor.repair, _update_driver(needed)),
            )


def may_not_run(context: DoctorContext) -> Iterator[Finding]:
    for machine, verdicts in context.examination.verdicts.items():
        if unsure := {name: verdict for name, verdict in verdicts.items() if verdict.runs == "unknown"}:
            yield CANNOT_RUN.finding(
                f"the code may not run on the {_gpu_name(context, machine)}\n"
                f"Jetson and desktop machine code differ. In {_culprits(unsure)}.",
                fix="If it fails with error 209, build these packages for this GPU.",
                severity="warning",
            )


def partial_gpu_code(context: DoctorContext) -> Iterator[Finding]:
    for machine, verdicts in context.examination.verdicts.items():
        for name, verdict in ((name, verdict) for name, verdict in verdicts.items() if verdict.failing):
            kernels = join_words(unit.label for part in verdict.failing for unit in part.units)
            paths = join_words((part.path for part in verdict.failing), limit=1)
            fixes = (context.advisor.improvement, verdict.driver and _update_driver(verdict.driver))
            yield PARTIAL_GPU_CODE.finding(
                f"some kernels of {name} fail on the {_gpu_name(context, machine)}\nIn {paths}: {kernels}.",
                fix=_either(*fixes) or "If you need those kernels, build the package for this GPU.",
            )


def jit_disabled(context: DoctorContext) -> Iterator[Finding]:
    if context.host.driver.jit_disabled and (names := context.examination.with_verdict("jit")):
        message = f"CUDA_DISABLE_PTX_JIT is set, and {join_words(names)} must be compiled"
        yield CANNOT_RUN.finding(message, fix="unset CUDA_DISABLE_PTX_JIT")


def slow_first_start(context: DoctorContext) -> Iterator[Finding]:
    examination, advisor = context.examination, context.advisor
    names = examination.with_verdict("jit")
    if not names or examination.with_verdict("none") or context.host.driver.jit_disabled:
        return
    fix = advisor.improvement
    toolkit = toolkit_in(context.environment.records)
    for machine, verdicts in examination.verdicts.items():
        if machine.gpu and (slow := {name: v for name, v in verdicts.items() if v.runs == "jit"}):
            gpu, where = _gpu_name(context, machine), f"In {_culprits(slow)}."
            is_newer = toolkit and not any(arch.runs_on(machine.gpu.capability) for arch in toolkit.archs)
            if is_newer and any(map(is_toolkit_package, slow)):
                yield TOOLKIT_JIT.finding(
                    f"{toolkit} is older than the {gpu}\n"
                    f"Its libraries can take minutes to start there, and give wrong results.\n{where}",
                    fix=fix or "Use builds for a newer toolkit.",
                )
            else:
                message = f"the driver must compile code for the {gpu}\n{where}"
                yield SLOW_FIRST_START.finding(message, fix=fix or None)


def _update_driver(cuda: Version) -> str:
    number = next((f" to {t.driver} or newer" for t in TOOLKITS if t.version == cuda), "")
    return f"Update the driver{number}."


def _either(first: str, second: str | None) -> str:
    return f"{first}\nOr {second[0].lower()}{second[1:]}" if first and second else first or second or ""


def _gpu_name(context: DoctorContext, machine: Machine) -> str:
    capability = machine.gpu and machine.gpu.capability
    name = next(device.name for device in context.host.driver.devices if device.capability == capability)
    return name if name == str(capability) else f"{name} ({capability})"


def _culprits(verdicts: Mapping[str, GpuVerdict]) -> str:
    """The packages, those of the toolkit last. A lone one comes with its binaries."""
    if len(with_code := [name for name in verdicts if verdicts[name].paths]) == 1:
        return f"{with_code[0]} ({join_words(verdicts[with_code[0]].paths, limit=1)})"
    return join_words(sorted(with_code or verdicts, key=is_toolkit_package))
