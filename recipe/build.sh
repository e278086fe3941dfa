#!/usr/bin/env bash
# Shared by recipe.yaml and meta.yaml. The three lower-case variables are variant keys.
# shellcheck disable=SC2154
set -euxo pipefail

# CMAKE_ARGS is a list of options. Ours come after it, as it holds a build type of its own.
# shellcheck disable=SC2086
cmake -S . -B build -G Ninja ${CMAKE_ARGS} \
  -DCMAKE_BUILD_TYPE="${build_type}" \
  -DFORGECORE_CUDA="${cuda_compiler_version}" \
  -DFORGECORE_BLAS="${blas_impl}" \
  -DBUILD_TESTING=OFF
cmake --build build --parallel "${CPU_COUNT}"

if [[ "${build_type}" == Release ]]; then
  cmake --install build --strip
else
  cmake --install build
fi
