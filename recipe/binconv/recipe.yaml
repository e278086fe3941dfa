schema_version: 1

context:
  version: "1.0.0"

package:
  name: forgecore-binconv
  version: ${{ version }}

source:
  path: ../../src/forgecore-binconv

build:
  number: 0
  skip: target_platform != "linux-64"
  script:
    - cmake -S . -B build -G Ninja ${CMAKE_ARGS} -DHalide_ROOT=${BUILD_PREFIX}
    - cmake --build build --target install/strip --parallel ${CPU_COUNT}
  dynamic_linking:
    overlinking_behavior: error

requirements:
  build:
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.28
    - halide
    - ninja
  host:
    # Any variant would do: they share one C API, and export only their version.
    - forgecore * cpu_openblas_*
  run_exports:
    - ${{ pin_subpackage('forgecore-binconv', upper_bound='x') }}
  ignore_run_exports:
    # The library calls into neither.
    by_name:
      - libgcc
      - libstdcxx

tests:
  - package_contents:
      include:
        - forgecore/binconv.h
      lib:
        - forgecore_binconv
  - script:
      - ${CC} ${CFLAGS} -Wall -Werror test_binconv.c -o test_binconv ${LDFLAGS} -lforgecore_binconv -lforgecore
      - ./test_binconv
      - FORGECORE_BINCONV_BASELINE=1 ./test_binconv
    files:
      recipe:
        - test_binconv.c
    requirements:
      run:
        - ${{ compiler('c') }}
        - ${{ stdlib('c') }}

about:
  summary: Binary (XNOR and popcount) convolution compiled by Halide, for forgecore
  license: BSD-3-Clause
  license_file: LICENSE
