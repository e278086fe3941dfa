# Halide's C++ library, repackaged from its makers' wheel for channels that lack it.
schema_version: 1

context:
  version: "21.0.0"
  # The wheel for CPython 3.13 on manylinux_2_28_x86_64. Its Python module is left out.
  wheel_sha256: 67ac80d57efc24227bc327c5f17cb2fd39634ff5f0de5c9742f078b701158933

package:
  name: halide
  version: ${{ version }}

# A build with no network takes the wheel from a folder.
source:
  - if: env.get("HALIDE_WHEELS", default="") != ""
    then:
      path: ${{ env.get("HALIDE_WHEELS", default="") }}
      filter: [halide-*.whl]
      use_gitignore: false
      target_directory: downloaded

build:
  number: 0
  skip: target_platform != "linux-64"
  script:
    file: build.sh
    # The build runs with a home folder and an environment of its own, so pip is told where
    # the user's settings are. Proxies and REQUESTS_CA_BUNDLE are always passed on.
    env:
      WHEEL_SHA256: ${{ wheel_sha256 }}
      PIP_CERT: ${{ env.get("PIP_CERT", default="") }}
      PIP_CONFIG_FILE: ${{ env.get("PIP_CONFIG_FILE", default="") }}
      XDG_CONFIG_HOME: ${{ env.get("XDG_CONFIG_HOME", default=env.get("HOME", default="") ~ "/.config") }}
    # An index's address may hold a password. Unlike `env`, these stay out of logs and packages.
    secrets:
      - PIP_INDEX_URL
      - PIP_EXTRA_INDEX_URL
  dynamic_linking:
    overlinking_behavior: error

requirements:
  build:
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - patchelf
    - pip
  run_exports:
    - ${{ pin_subpackage('halide', upper_bound='x') }}

tests:
  - package_contents:
      include:
        - Halide.h
        - HalideRuntime.h
      files:
        - lib/libHalide.so
        - lib/cmake/Halide/HalideConfig.cmake
  - script:
      # Compiles Halide's runtime to machine code, which takes all of libHalide and its LLVM.
      - gengen -r runtime -e object -o . target=$(get_host_target)
      - grep -q halide_do_par_for runtime.o

about:
  homepage: https://halide-lang.org
  repository: https://github.com/halide/Halide
  summary: A language for fast, portable computation on images and tensors
  license: MIT AND Apache-2.0 WITH LLVM-exception
  license_file: wheel/halide/share/doc/Halide/LICENSE.txt

extra:
  forgeline:
    fallback: true
