# As projects were written in 2016: FindCUDA, fixed flags, and no install rules.
cmake_minimum_required(VERSION 2.8)
project(doubler)
set(doubler_VERSION_MAJOR 1)
set(doubler_VERSION_MINOR 4)

find_package(CUDA REQUIRED)
set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} -std=c++11 -march=native -Wall -Werror")
list(APPEND CUDA_NVCC_FLAGS -ccbin /usr/bin/gcc-5 -arch=sm_35)
cuda_add_library(doubler SHARED doubler.cu twice.cpp doubler.h)
