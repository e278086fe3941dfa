schema_version: 1

context:
  version: "1.0.0"
  # MPICH ranks first, so that all solvers agree: it installs beside every variant of the core.
  build_number: ${{ 0 + (100 if mpi == "mpich" else 0) }}

package:
  name: forgecore-mpi
  version: ${{ version }}

source:
  path: ../../src/forgecore-mpi

build:
  number: ${{ build_number }}
  string: mpi_${{ mpi }}_h${{ hash }}_${{ build_number }}
  skip: target_platform != "linux-64"
  script:
    - cmake -S . -B build -G Ninja ${CMAKE_ARGS}
    - cmake --build build --target install/strip --parallel ${CPU_COUNT}
  dynamic_linking:
    overlinking_behavior: error

requirements:
  build:
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.28
    - ninja
  host:
    # Any variant would do: they share one C API, and export only their version.
    - forgecore * cpu_openblas_*
    - ${{ mpi }}
  run_exports:
    - ${{ pin_subpackage('forgecore-mpi', upper_bound='x') }}

tests:
  - package_contents:
      include:
        - forgecore/mpi.h
      lib:
        - forgecore_mpi
  - script:
      - bash run_tests.sh
    files:
      recipe:
        - run_tests.sh
        - test_beside_mpi.c
        - test_mpi.c
    requirements:
      run:
        - ${{ compiler('c') }}
        - ${{ stdlib('c') }}

about:
  summary: All-reduce over MPI, plain and 1-bit with error feedback, for forgecore
  license: BSD-3-Clause
  license_file: LICENSE
