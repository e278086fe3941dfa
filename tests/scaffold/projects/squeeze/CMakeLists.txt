cmake_minimum_required(VERSION 3.25)
project(squeeze VERSION 0.3 LANGUAGES C)

find_package(ZLIB REQUIRED)
add_library(squeeze SHARED src/squeeze.c)
target_include_directories(squeeze PUBLIC include)
target_link_libraries(squeeze PRIVATE ZLIB::ZLIB)

install(TARGETS squeeze)
install(FILES include/squeeze.h TYPE INCLUDE)

include(CTest)
if(BUILD_TESTING)
  add_executable(check src/check.c)
  target_link_libraries(check PRIVATE squeeze)
  add_test(NAME check COMMAND check)
endif()
