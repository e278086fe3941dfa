"""The checks of `audit`. To add one: define its rule in `rules/audit.py`, write it, and list it here."""

from collections.abc import Callable, Iterator

from forgeline.audit.checks import (
    architecture,
    blas,
    contents,
    cpu,
    cuda,
    glibc,
    gpus,
    integrity,
    linking,
    missing_libraries,
    openmp,
    run_paths,
    stack,
    symbols,
)
from forgeline.audit.context import AuditContext
from forgeline.findings import Finding

Check = Callable[[AuditContext], Iterator[Finding]]

ALL: tuple[Check, ...] = (
    gpus.target_gpus_without_code,
    gpus.toolkit_gpus_without_code,
    integrity.package_is_readable,
    integrity.files_match_list,
    integrity.binaries_are_readable,
    missing_libraries.missing_library,
    missing_libraries.needed_by_path,
    missing_libraries.cuda_library_opened_by_name,
    symbols.symbol_version,
    symbols.undefined_symbol,
    symbols.pin_too_low,
    symbols.unchecked_libraries,
    linking.unused_dependency,
    linking.ships_driver_library,
    run_paths.bad_entries,
    run_paths.unreachable_libraries,
    glibc.glibc_floor,
    openmp.within_package,
    openmp.between_packages,
    blas.wrong_blas,
    cuda.cuda_in_cpu_package,
    cuda.no_gpu_code,
    cuda.cuda_major_mismatch,
    gpus.no_forward_ptx,
    gpus.ptx_needs_newer_driver,
    gpus.partial_gpu_code,
    contents.clobbered_file,
    contents.build_path,
    contents.dangling_link,
    stack.executable_stack,
    cpu.cpu_instructions,
    architecture.wrong_architecture,
)
