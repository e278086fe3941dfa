"""The checks of `doctor`. To add one: define its rule in `rules/doctor.py`, write it, and list it here."""

from collections.abc import Callable, Iterator

from forgeline.doctor.checks import builds, files, gpus, loading, system, unchecked
from forgeline.doctor.context import DoctorContext
from forgeline.findings import Finding

Check = Callable[[DoctorContext], Iterator[Finding]]

ALL: tuple[Check, ...] = (
    system.wrong_platform,
    system.glibc_too_old,
    system.processor_too_old,
    gpus.gpu_unavailable,
    gpus.cannot_run,
    gpus.may_not_run,
    gpus.partial_gpu_code,
    gpus.jit_disabled,
    gpus.slow_first_start,
    builds.cpu_build_on_gpu,
    builds.placeholder_build,
    loading.load_failures,
    files.unreadable_records,
    files.damaged_binaries,
    files.overwritten_binaries,
    files.faulty_builds,
    files.executable_stack,
    unchecked.gpu_code,
    unchecked.plug_ins,
    unchecked.pip_packages,
    unchecked.channels,  # last, since it reports on the searches that the others made
)
