#!/usr/bin/env bash
# Checks that the installed binaries match the variant that the package claims to be.
# Usage: check_variant.sh BLAS CUDA_VERSION CUDA_ARCH_RANGE
set -euo pipefail
blas=$1 cuda=$2 arch_range=$3
root=$(realpath "${PREFIX}")

# expect DESCRIPTION JQ_CONDITION, about the JSON in $info
expect() {
  if ! jq --exit-status --arg blas "${blas}" --arg cuda "${cuda}" --arg prefix "${root}/" \
    --arg range "${arch_range}" "$2" <<<"${info}" >/dev/null; then
    echo "FAILED  $1"
    jq . <<<"${info}"
    exit 1
  fi
  echo "ok      $1"
}

info=$(forgecore info --json)
# shellcheck disable=SC2016 # the variables are jq's
{
  expect "it was built for ${blas} and CUDA ${cuda}" \
    '.build.blas == $blas and (.build.cuda // "None") == $cuda'
  expect "the loaded BLAS is this environment's ${blas}" \
    '.cpu.blas | .vendor == $blas and (.path | startswith($prefix))'
  [[ "${cuda}" != None ]] || exit 0

  expect "__cuda_arch starts where the kernels do" \
    '(.build.sass + .build.ptx | map(split("_")[1] | tonumber) | min)
     == ($range | split(",")[0] | ltrimstr(">=") | tonumber * 10)'

  if jq --exit-status 'any(.cuda.libraries[]; .problem // "" | startswith("not opened"))' \
    <<<"${info}" >/dev/null; then
    echo "SKIPPED GPU library symbols: this machine's GPU is too new for CUDA ${cuda}'s libraries"
    exit 0
  fi
  expect "every symbol resolves in this environment's cuBLAS, cuSPARSE and cuRAND" \
    '[.cuda.libraries[] | select(.soname != "libcuda.so.1") | .path // "" | startswith($prefix)]
     == [true, true, true]'
}

# CUDA 10.0 comes without a stub of the driver.
[[ "${cuda}" != 10.0 ]] || exit 0
mkdir -p stub
ln -sf "${PREFIX}"/targets/*/lib/stubs/libcuda.so stub/libcuda.so.1
info=$(LD_LIBRARY_PATH="${PWD}/stub" forgecore info --json)
expect "every driver symbol resolves in the toolkit's stub" \
  'any(.cuda.libraries[]; .soname == "libcuda.so.1" and .problem == null)'
