cmake_minimum_required(VERSION 3.28)
project(forgecore-mpi VERSION 1.0.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(forgecore 1 REQUIRED)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)

add_library(forgecore_mpi SHARED src/mpi.cpp src/one_bit.cpp src/world.cpp)
target_link_libraries(forgecore_mpi
  PUBLIC forgecore::forgecore
  PRIVATE MPI::MPI_CXX)
target_include_directories(forgecore_mpi PUBLIC include)
target_compile_options(forgecore_mpi PRIVATE -Wall -Wextra)
target_link_options(forgecore_mpi PRIVATE
  LINKER:--no-undefined "LINKER:--version-script=${PROJECT_SOURCE_DIR}/exports.map")
set_target_properties(forgecore_mpi PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR})

install(TARGETS forgecore_mpi)
install(DIRECTORY include/ TYPE INCLUDE)
