#!/usr/bin/env bash
# Compares the packaged binary convolution with a plain loop built with -O2 -mpopcnt.
# Usage: benchmarks/binconv.sh PREFIX, where PREFIX holds forgecore-binconv. CXX names the compiler.
set -euo pipefail

prefix=$(realpath "${1:?usage: benchmarks/binconv.sh PREFIX}")
program=$(mktemp)
trap 'rm -f "${program}"' EXIT

"${CXX:-c++}" -std=c++17 -O2 -mpopcnt "$(dirname "$0")/binconv.cpp" -o "${program}" \
    -I"${prefix}/include" -L"${prefix}/lib" -Wl,-rpath,"${prefix}/lib" -lforgecore_binconv -lforgecore

echo "Halide on one thread"
HL_NUM_THREADS=1 "${program}"
echo "Halide on $(nproc) threads"
HL_NUM_THREADS=$(nproc) "${program}"
