"""The checks of `picks`. To add one: define its rule in `rules/picks.py`, write it, and list it here."""

from collections.abc import Callable, Iterator

from forgeline.findings import Finding
from forgeline.picks.checks import gpu_code, loading, solutions, system
from forgeline.picks.context import PickContext

Check = Callable[[PickContext], Iterator[Finding]]

ALL: tuple[Check, ...] = (
    solutions.not_installable,
    solutions.gpu_build_where_cpu_would_do,
    solutions.cpu_build_on_gpu,
    solutions.cpu_build_forced,
    solutions.placeholder_build,
    solutions.variant_tie,
    system.glibc_too_old,
    system.processor_too_old,
    loading.load_failures,
    loading.nothing_loaded,
    gpu_code.corrupt_package,
    gpu_code.cannot_run,
    gpu_code.toolkit_jit,
)
