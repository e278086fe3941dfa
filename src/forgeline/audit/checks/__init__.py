"""The checks. Each takes a package and its dependencies, and yields findings."""

from forgeline.audit.checks import cuda, glibc, gpus, integrity, linking, run_paths, runtimes

ALL = (
    integrity.files_match_their_list,
    integrity.binaries_are_whole,
    linking.missing_libraries,
    linking.unused_dependencies,
    linking.driver_libraries,
    run_paths.stray_entries,
    run_paths.unreachable_libraries,
    glibc.floor,
    runtimes.openmp,
    runtimes.blas,
    cuda.cuda_in_cpu_package,
    cuda.no_gpu_code,
    cuda.major_mismatch,
    gpus.forward_ptx,
    gpus.ptx_and_driver,
)
