# Every pin and variant axis. recipe/ and each of its subfolders link to this file.
# Write lists one item a line: conda-build reads `key: [a, b]` as a selector.

# The matrix: CUDA x BLAS. The GPU architectures follow from the CUDA version, in
# src/forgecore/cmake/CudaKernels.cmake.
cuda_compiler_version:
  - None
  - "10.0"
  - "12.8"
  - "13.0"
blas_impl:
  - mkl
  - openblas

# Debug and ReleaseNoOpt also build. They rank below Release and show in the build string.
build_type:
  - Release

# Compilers, one row per CUDA version. The group is exactly conda-forge's own, as conda-smithy
# requires. One sysroot in all rows keeps each add-on to one build. CUDA 10.0 can have GCC 14
# because NVRTC compiles its kernels, with no host compiler.
zip_keys:                       # [linux]
  -                             # [linux]
    - c_compiler_version        # [linux]
    - cxx_compiler_version      # [linux]
    - fortran_compiler_version  # [linux]
    - c_stdlib_version          # [linux]
    - cuda_compiler_version     # [linux]
c_compiler:
  - gcc
cxx_compiler:
  - gxx
cuda_compiler:
  - cuda-nvcc
c_stdlib:
  - sysroot
c_compiler_version:
  - "14"
  - "14"
  - "14"
  - "14"
cxx_compiler_version:
  - "14"
  - "14"
  - "14"
  - "14"
fortran_compiler_version:
  - "14"
  - "14"
  - "14"
  - "14"
c_stdlib_version:
  - "2.28"
  - "2.28"
  - "2.28"
  - "2.28"

# The core's libraries.
mkl_devel:
  - "2025.3"
openblas:
  - "0.3"
libprotobuf:
  - "6.33.5"
zlib:
  - "1"

# The add-ons' libraries. OpenCV links protobuf too, so move the two pins together:
# 4.13 goes with 6.33.5, and 4.12 with 6.31.1.
libopencv:
  - "4.13"
libzip:
  - "1"
halide:
  - "21.0.0"
mpi:
  - mpich
  - openmpi
mpich:
  - "4"
# 5.0.11 needs a ucc that some mirrors have for CUDA 12 only, which would shut out CUDA 13.
openmpi:
  - "5.0.10"
python_min:
  - "3.11"
