cmake_minimum_required(VERSION 3.15)
project(consumer LANGUAGES C)

find_package(forgecore 1 REQUIRED)
add_executable(consumer main.c)
target_compile_options(consumer PRIVATE -std=c99 -pedantic -Wall -Werror)
target_link_libraries(consumer PRIVATE forgecore::forgecore)
