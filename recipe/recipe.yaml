# meta.yaml says the same for conda-build; change the two together.
schema_version: 1

context:
  version: "1.0.0"
  base_number: 0
  # Newer CUDA wins over older, and that over the CPU; then MKL wins over OpenBLAS.
  cuda_rank: '${{ {"10.0": 1, "12.8": 2, "13.0": 3}[cuda_compiler_version] | default(0) }}'
  blas_rank: ${{ 1 if blas_impl == "mkl" else 0 }}
  type_penalty: ${{ 2 if build_type == "Debug" else 1 }}
  device_tag: ${{ "cpu" if cuda_compiler_version == "None" else "cuda" ~ (cuda_compiler_version | replace(".", "")) }}
  type_tag: ${{ "" if build_type == "Release" else "_" ~ (build_type | lower) }}
  # The package test compares this range with the code in the library.
  cuda_arch: '${{ {"10.0": ">=3.0,<8", "12.8": ">=5.0", "13.0": ">=7.5"}[cuda_compiler_version] | default("") }}'

package:
  name: forgecore
  version: ${{ version }}

source:
  path: ../src/forgecore

build:
  number: ${{ base_number + 100 * (cuda_rank | int) + 10 * (blas_rank | int) }}
  string: ${{ device_tag }}_${{ blas_impl }}${{ type_tag }}_h${{ hash }}_${{ base_number }}
  skip: not linux
  variant:
    down_prioritize_variant: ${{ type_penalty if build_type != "Release" }}
  dynamic_linking:
    overlinking_behavior: error

requirements:
  build:
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.25
    - ninja
    - libprotobuf  # protoc
    - if: cuda_compiler_version == "10.0"
      then: cudatoolkit 10.0.*  # NVRTC, as there is no nvcc for it
    - if: cuda_compiler_version not in ["None", "10.0"]
      then: ${{ compiler('cuda') }}
  host:
    - libprotobuf
    # Unoptimised, protobuf's inline code calls Abseil. The range leaves its version to protobuf.
    - if: build_type != "Release"
      then: libabseil >=20250512
    - zlib
    # One OpenMP runtime, and so one thread pool, serves our loops and either BLAS.
    - llvm-openmp
    - if: blas_impl == "mkl"
      then: mkl-devel
      else:
        - openblas
        - libopenblas * *openmp*  # has the run_exports that openblas lacks
  run:
    - if: blas_impl == "openblas"
      then: libopenblas * *openmp*
    # The CUDA libraries are opened by name, so they are not in host and export nothing.
    - if: cuda_compiler_version == "10.0"
      then:
        - __cuda >=10.0
        - cudatoolkit 10.0.*
    - if: cuda_compiler_version not in ["None", "10.0"]
      then:
        - __cuda
        - libcublas
        - libcurand
        - libcusparse
  run_constraints:
    # Keeps NumPy or OpenCV from bringing a second BLAS.
    - libblas * *${{ blas_impl }}
    - if: cuda_compiler_version != "None"
      then:
        - cpuonly <0a0
        - __cuda_arch ${{ cuda_arch }}
  run_exports:
    - ${{ pin_subpackage('forgecore', upper_bound='x') }}

tests:
  - script:
      - forgecore selftest
      - bash tests/check_variant.sh "${{ blas_impl }}" "${{ cuda_compiler_version }}" "${{ cuda_arch }}"
      - bash tests/check_consumer.sh
    files:
      recipe:
        - tests/
    requirements:
      run:
        - ${{ compiler('c') }}
        - ${{ stdlib('c') }}
        - cmake
        - jq
        - ninja
        - pkg-config
        - if: cuda_compiler_version not in ["None", "10.0"]
          then: cuda-driver-dev_${{ target_platform }}  # the driver's stub

about:
  homepage: https://example.org/forgecore  # a placeholder, until the project has an address
  summary: Matrix operations and feed-forward models on the CPU or a CUDA GPU
  description: |
    A small inference core with a C API, built for the CPU and for CUDA 10.0, 12.8 and 13.0, each
    with MKL or OpenBLAS. A GPU build opens the driver on first use and also runs without one.
  license: BSD-3-Clause
  license_file: LICENSE

extra:
  recipe-maintainers:
    - conda-forge/forgecore
