cmake_minimum_required(VERSION 3.28)
project(forgecore-binconv VERSION 1.0.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(forgecore 1 REQUIRED)
find_package(Halide REQUIRED COMPONENTS Halide)

# The generator runs once, here, and optimising it would only slow the build.
add_halide_generator(generator SOURCES src/generator.cpp)
target_compile_options(generator PRIVATE -O0)

# The targets are spelt out, so that nothing depends on the CPU that builds.
add_halide_runtime(runtime NO_DEFAULT_TARGETS TARGETS x86-64-linux)
add_halide_library(binconv_baseline FROM generator GENERATOR binconv USE_RUNTIME runtime
  TARGETS x86-64-linux)
add_halide_library(binconv_avx2 FROM generator GENERATOR binconv USE_RUNTIME runtime
  TARGETS x86-64-linux FEATURES sse41 avx f16c fma avx2)

add_library(forgecore_binconv SHARED src/binconv.cpp)
target_link_libraries(forgecore_binconv
  PUBLIC forgecore::forgecore
  PRIVATE binconv_avx2 binconv_baseline)
target_include_directories(forgecore_binconv PUBLIC include)
target_compile_options(forgecore_binconv PRIVATE -Wall -Wextra)
target_link_options(forgecore_binconv PRIVATE
  LINKER:--no-undefined "LINKER:--version-script=${PROJECT_SOURCE_DIR}/exports.map")
set_target_properties(forgecore_binconv PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR})

install(TARGETS forgecore_binconv)
install(DIRECTORY include/ TYPE INCLUDE)
