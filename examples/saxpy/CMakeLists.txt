cmake_minimum_required(VERSION 3.25)
project(Saxpy VERSION 1.2.0 DESCRIPTION "y = ax + y, on a GPU or with BLAS" LANGUAGES CXX)

option(SAXPY_CUDA "Build the GPU kernels" OFF)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 70-real 90)
endif()

find_package(BLAS REQUIRED)
add_library(saxpy SHARED src/saxpy.cpp)
target_include_directories(saxpy PUBLIC include)
target_link_libraries(saxpy PRIVATE BLAS::BLAS)

if(SAXPY_CUDA)
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  # The kernel calls a device function of another file, which takes a device link.
  target_sources(saxpy PRIVATE src/kernel.cu src/step.cu)
  set_target_properties(saxpy PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_RUNTIME_LIBRARY Shared)
  target_compile_definitions(saxpy PRIVATE SAXPY_CUDA)
  target_link_libraries(saxpy PRIVATE CUDA::cudart)
endif()

add_executable(saxpy-demo src/demo.cpp)
target_link_libraries(saxpy-demo PRIVATE saxpy)

install(TARGETS saxpy saxpy-demo)
install(DIRECTORY include/ DESTINATION include)
