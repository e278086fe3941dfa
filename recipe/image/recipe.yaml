schema_version: 1

context:
  version: "1.0.0"

package:
  name: forgecore-image
  version: ${{ version }}

source:
  path: ../../src/forgecore-image

build:
  number: 0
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
    - pkg-config
  host:
    # Any variant would do: they share one C API, and export only their version.
    - forgecore * cpu_openblas_*
    - libopencv
    - libopencv * headless*
    - libzip
    - zlib
  run:
    # OpenCV's run export would also take the build that brings Qt and needs the system's OpenGL.
    - libopencv * headless*
  run_exports:
    - ${{ pin_subpackage('forgecore-image', upper_bound='x') }}

tests:
  - package_contents:
      include:
        - forgecore/image.h
      lib:
        - forgecore_image
  - script:
      - pytest -q -p no:cacheprovider -c /dev/null test_image.py
    files:
      recipe:
        - test_image.py
    requirements:
      run:
        - numpy
        - pillow
        - pytest

about:
  summary: Reads a zip of images into batches of floats, for forgecore
  license: BSD-3-Clause
  license_file: LICENSE
