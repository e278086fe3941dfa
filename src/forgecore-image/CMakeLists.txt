cmake_minimum_required(VERSION 3.28)
project(forgecore-image VERSION 1.0.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(forgecore 1 REQUIRED)
find_package(OpenCV 4 REQUIRED COMPONENTS core imgcodecs imgproc)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
# libzip's own CMake files ask for the headers of each compression library that it was built with.
find_package(PkgConfig REQUIRED)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)

add_library(forgecore_image SHARED src/archive.cpp src/image.cpp src/tensor.cpp)
target_link_libraries(forgecore_image
  PUBLIC forgecore::forgecore
  PRIVATE ${OpenCV_LIBS} PkgConfig::libzip Threads::Threads ZLIB::ZLIB)
target_compile_definitions(forgecore_image PRIVATE ZLIB_CONST)
# OpenCV's inline checks would otherwise leave the path of its headers in the library.
target_compile_options(forgecore_image PRIVATE "-fmacro-prefix-map=${OpenCV_INSTALL_PATH}/=")
target_include_directories(forgecore_image PUBLIC include)
target_compile_options(forgecore_image PRIVATE -Wall -Wextra)
target_link_options(forgecore_image PRIVATE
  LINKER:--no-undefined "LINKER:--version-script=${PROJECT_SOURCE_DIR}/exports.map")
set_target_properties(forgecore_image PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR})

install(TARGETS forgecore_image)
install(DIRECTORY include/ TYPE INCLUDE)
