find_package(Threads REQUIRED)

function(forgecore_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "ARGUMENTS;LIBRARIES")
  add_executable(test_${name} test_${name}.cpp)
  target_include_directories(test_${name} PRIVATE ../cli)
  target_link_libraries(test_${name} PRIVATE forgecore ${test_LIBRARIES})
  add_test(NAME ${name} COMMAND test_${name} ${test_ARGUMENTS})
endfunction()

function(forgecore_test_addon name folder)
  add_library(forgecore_${name} MODULE addon.cpp)
  target_link_libraries(forgecore_${name} PRIVATE forgecore)
  set_target_properties(forgecore_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

add_test(NAME selftest_cpu COMMAND forgecore_cli selftest --backend cpu)

forgecore_test(arguments LIBRARIES Threads::Threads)

forgecore_test(models LIBRARIES ZLIB::ZLIB)
add_test(NAME command
         COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/test_command.sh $<TARGET_FILE:forgecore_cli>
                 test_models.pb)
set_tests_properties(models PROPERTIES FIXTURES_SETUP model_file)
set_tests_properties(command PROPERTIES FIXTURES_REQUIRED model_file)

forgecore_test(addons)
forgecore_test_addon(sample ${PROJECT_BINARY_DIR})
forgecore_test_addon(future ${PROJECT_BINARY_DIR})
forgecore_test_addon(stray ${CMAKE_CURRENT_BINARY_DIR})
set_tests_properties(addons PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR})

# Two libraries, one needing the other, of which the test damages copies.
add_library(inner SHARED addon.cpp)
add_library(outer SHARED addon.cpp)
target_link_libraries(inner PRIVATE forgecore)
target_link_libraries(outer PRIVATE forgecore inner)
target_link_options(outer PRIVATE LINKER:--no-as-needed,--enable-new-dtags)
set(copies ${CMAKE_CURRENT_BINARY_DIR}/copies)
file(MAKE_DIRECTORY ${copies})
forgecore_test(truncated LIBRARIES ${CMAKE_DL_LIBS}
               ARGUMENTS $<TARGET_FILE:outer> $<TARGET_FILE:inner> ${copies})
target_sources(test_truncated PRIVATE ../lib/elf_check.cpp ../lib/files.cpp ../lib/shared_library.cpp)
target_include_directories(test_truncated PRIVATE ../lib)
set_tests_properties(truncated PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${copies})

if(NOT FORGECORE_CUDA STREQUAL "None")
  add_test(NAME selftest_gpu COMMAND forgecore_cli selftest)
  # A skip must not hide a failure, or a sanitizer's report after the last line.
  set_tests_properties(selftest_gpu PROPERTIES SKIP_REGULAR_EXPRESSION " 0 failed, [1-9][0-9]* skipped\n$")

  # Linked into the test under the driver's soname, it is what the library then opens.
  add_library(fake_driver SHARED fake_driver.cpp fake_libraries.cpp)
  target_link_libraries(fake_driver PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(fake_driver PROPERTIES
    OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY fake)
  forgecore_test(machines LIBRARIES fake_driver ARGUMENTS ${FORGECORE_CUDA})
endif()
