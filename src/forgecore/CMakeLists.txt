cmake_minimum_required(VERSION 3.25)

# Release without the optimiser: no assertions, and code that a debugger can follow.
set(CMAKE_CXX_FLAGS_RELEASENOOPT "-O0 -g -DNDEBUG -U_FORTIFY_SOURCE" CACHE STRING "")
# conda's CXXFLAGS hold -O2 and _FORTIFY_SOURCE, and its CPPFLAGS NDEBUG; Debug has to undo them.
set(CMAKE_CXX_FLAGS_DEBUG "-O0 -g -UNDEBUG -U_FORTIFY_SOURCE -D_GLIBCXX_ASSERTIONS" CACHE STRING "")
set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, ReleaseNoOpt or Debug")

project(forgecore
  VERSION 1.0.0
  DESCRIPTION "Matrix operations and feed-forward models on the CPU or a CUDA GPU"
  LANGUAGES CXX)

# The defaults are the variant's keys, which package builds and `forgeline env run` export.
set(FORGECORE_CUDA "$ENV{cuda_compiler_version}" CACHE STRING "None, 10.0, 12.8 or 13.0")
set(FORGECORE_BLAS "$ENV{blas_impl}" CACHE STRING "openblas or mkl")
option(BUILD_TESTING "Build the tests" ON)

if(NOT CMAKE_BUILD_TYPE MATCHES "^(Release|ReleaseNoOpt|Debug)$")
  message(FATAL_ERROR "The build type is '${CMAKE_BUILD_TYPE}': use Release, ReleaseNoOpt or Debug")
endif()

include(GNUInstallDirs)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
add_compile_options(-Wall -Wextra)

find_package(OpenMP REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

add_library(forgecore SHARED
  lib/model_format.cpp # the slowest to compile, so it starts first
  lib/addons.cpp
  lib/context.cpp
  lib/cpu/backend.cpp
  lib/cpu/blas.cpp
  lib/csr.cpp
  lib/elf_check.cpp
  lib/error.cpp
  lib/files.cpp
  lib/info.cpp
  lib/matrix.cpp
  lib/model.cpp
  lib/operations.cpp
  lib/shared_library.cpp
  ${PROJECT_BINARY_DIR}/build_info.cpp)
set_target_properties(forgecore PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS ${PROJECT_SOURCE_DIR}/lib/exports.map)
target_include_directories(forgecore
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE lib)
target_link_libraries(forgecore
  PRIVATE OpenMP::OpenMP_CXX protobuf::libprotobuf-lite ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_link_options(forgecore PRIVATE
  LINKER:--as-needed LINKER:--no-undefined
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/lib/exports.map)

# ---- The model format ----

find_program(FORGECORE_PROTOC protoc REQUIRED)
add_custom_command(
  OUTPUT model.pb.cc model.pb.h
  COMMAND ${FORGECORE_PROTOC} --cpp_out=. --proto_path=${PROJECT_SOURCE_DIR}/proto model.proto
  DEPENDS proto/model.proto
  VERBATIM)
target_sources(forgecore PRIVATE ${PROJECT_BINARY_DIR}/model.pb.h)
# Protobuf's inline checks would otherwise leave the path of its headers in the library.
set_source_files_properties(lib/model_format.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}
  COMPILE_OPTIONS "-Wno-builtin-macro-redefined;-D__FILE__=\"protobuf\"")

# ---- BLAS ----

if(FORGECORE_BLAS STREQUAL "mkl")
  find_library(FORGECORE_MKL mkl_rt REQUIRED)
  target_link_libraries(forgecore PRIVATE ${FORGECORE_MKL})
  set_source_files_properties(lib/cpu/blas.cpp PROPERTIES COMPILE_DEFINITIONS FORGECORE_MKL)
elseif(FORGECORE_BLAS MATCHES "^(openblas)?$")
  set(FORGECORE_BLAS openblas)
  find_library(FORGECORE_OPENBLAS openblas REQUIRED)
  target_link_libraries(forgecore PRIVATE ${FORGECORE_OPENBLAS})
else()
  message(FATAL_ERROR "FORGECORE_BLAS is '${FORGECORE_BLAS}': use openblas or mkl")
endif()

# ---- CUDA ----

if(FORGECORE_CUDA MATCHES "^(None)?$")
  set(FORGECORE_CUDA None)
  set(cuda_literal nullptr)
  target_sources(forgecore PRIVATE lib/cuda/absent.cpp)
else()
  set(cuda_literal "\"${FORGECORE_CUDA}\"")
  target_sources(forgecore PRIVATE lib/cuda/backend.cpp lib/cuda/devices.cpp lib/cuda/routines.cpp)
  include(cmake/CudaKernels.cmake)
  forgecore_add_kernels(forgecore ${FORGECORE_CUDA})
endif()
configure_file(lib/build_info.cpp.in build_info.cpp @ONLY)

# ---- The command ----

add_executable(forgecore_cli
  cli/bench.cpp
  cli/checks.cpp
  cli/eval.cpp
  cli/main.cpp
  cli/selftest.cpp
  cli/table.cpp)
set_target_properties(forgecore_cli PROPERTIES OUTPUT_NAME forgecore)
target_link_libraries(forgecore_cli PRIVATE forgecore)

include(cmake/Install.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
