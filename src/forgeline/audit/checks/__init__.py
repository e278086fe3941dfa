"""The checks. Each in `ALL` takes a package and its dependencies, and yields findings."""

from forgeline.audit.checks import blas, cuda, glibc, gpus, integrity, linking, openmp, run_paths

ALL = (
    integrity.files_match_their_list,
    integrity.binaries_are_whole,
    linking.missing_libraries,
    linking.unused_dependencies,
    linking.driver_libraries,
    run_paths.stray_entries,
    run_paths.unreachable_libraries,
    glibc.floor,
    openmp.within_package,
    openmp.between_packages,
    blas.label_and_links,
    cuda.cuda_in_cpu_package,
    cuda.no_gpu_code,
    cuda.major_mismatch,
    gpus.forward_ptx,
    gpus.ptx_and_driver,
)
