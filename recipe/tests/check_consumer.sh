#!/usr/bin/env bash
# Builds and runs an outside C program, through CMake and through pkg-config.
set -euxo pipefail

cmake -S tests/consumer -B consumer-build -G Ninja -DCMAKE_PREFIX_PATH="${PREFIX}"
cmake --build consumer-build
consumer-build/consumer

read -ra flags <<<"$(pkg-config --cflags --libs forgecore)"
"${CC}" tests/consumer/main.c "${flags[@]}" -Wl,-rpath,"${PREFIX}/lib" -o consumer-pkg-config
./consumer-pkg-config
