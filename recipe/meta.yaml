# recipe.yaml says the same for rattler-build, and explains it; change the two together.
{% set version = "1.0.0" %}
{% set base_number = 0 %}

{% set cuda = cuda_compiler_version | default("None") %}
{% set cuda_rank = {"10.0": 1, "12.8": 2, "13.0": 3}.get(cuda, 0) %}
{% set blas_rank = 1 if blas_impl == "mkl" else 0 %}
{% set device_tag = "cpu" if cuda == "None" else "cuda" ~ cuda | replace(".", "") %}
{% set type_tag = "" if build_type == "Release" else "_" ~ build_type | lower %}
{% set cuda_arch = {"10.0": ">=3.0,<8", "12.8": ">=5.0", "13.0": ">=7.5"}.get(cuda, "") %}

package:
  name: forgecore
  version: {{ version }}

source:
  path: ../src/forgecore

build:
  number: {{ base_number + 100 * cuda_rank + 10 * blas_rank }}
  string: {{ device_tag }}_{{ blas_impl }}{{ type_tag }}_h{{ PKG_HASH }}_{{ base_number }}
  skip: true  # [not linux]
  error_overlinking: true
  track_features:    # [build_type != "Release"]
    - forgecore-p-0  # [build_type != "Release"]
    - forgecore-p-1  # [build_type == "Debug"]
  run_exports:
    - {{ pin_subpackage('forgecore', max_pin='x') }}

requirements:
  build:
    - {{ compiler('cxx') }}
    - {{ stdlib('c') }}
    - cmake >=3.25
    - ninja
    - libprotobuf
    - cudatoolkit 10.0.*      # [cuda_compiler_version == "10.0"]
    - {{ compiler('cuda') }}  # [cuda_compiler_version not in ("None", "10.0")]
  host:
    - libprotobuf
    - libabseil >=20250512    # [build_type != "Release"]
    - zlib
    - llvm-openmp
    - mkl-devel               # [blas_impl == "mkl"]
    - openblas                # [blas_impl == "openblas"]
    - libopenblas * *openmp*  # [blas_impl == "openblas"]
  run:
    - libopenblas * *openmp*  # [blas_impl == "openblas"]
    - __cuda >=10.0           # [cuda_compiler_version == "10.0"]
    - cudatoolkit 10.0.*      # [cuda_compiler_version == "10.0"]
    - __cuda                  # [cuda_compiler_version not in ("None", "10.0")]
    - libcublas               # [cuda_compiler_version not in ("None", "10.0")]
    - libcurand               # [cuda_compiler_version not in ("None", "10.0")]
    - libcusparse             # [cuda_compiler_version not in ("None", "10.0")]
  run_constrained:
    - libblas * *{{ blas_impl }}
    - cpuonly <0a0                 # [cuda_compiler_version != "None"]
    - __cuda_arch {{ cuda_arch }}  # [cuda_compiler_version != "None"]

test:
  files:
    - tests/
  requires:
    - {{ compiler('c') }}
    - {{ stdlib('c') }}
    - cmake
    - jq
    - ninja
    - pkg-config
    - cuda-driver-dev_{{ target_platform }}  # [cuda_compiler_version not in ("None", "10.0")]
  commands:
    - forgecore selftest
    - bash tests/check_variant.sh "{{ blas_impl }}" "{{ cuda }}" "{{ cuda_arch }}"
    - bash tests/check_consumer.sh

about:
  home: https://example.org/forgecore  # a placeholder, until the project has an address
  summary: Matrix operations and feed-forward models on the CPU or a CUDA GPU
  description: |
    A small inference core with a C API, built for the CPU and for CUDA 10.0, 12.8 and 13.0, each
    with MKL or OpenBLAS. A GPU build opens the driver on first use and also runs without one.
  license: BSD-3-Clause
  license_file: ../LICENSE

extra:
  recipe-maintainers:
    - conda-forge/forgecore
