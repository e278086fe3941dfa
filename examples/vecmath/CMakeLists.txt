cmake_minimum_required(VERSION 3.26)
project(${SKBUILD_PROJECT_NAME} VERSION ${SKBUILD_PROJECT_VERSION} LANGUAGES CXX)

option(VECMATH_CUDA "Compute on a GPU" OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)
nanobind_add_module(_native STABLE_ABI src/module.cpp)

if(VECMATH_CUDA)
  enable_language(CUDA)
  target_sources(_native PRIVATE src/axpy_gpu.cu)
else()
  target_sources(_native PRIVATE src/axpy_cpu.cpp)
endif()

install(TARGETS _native DESTINATION vecmath)
