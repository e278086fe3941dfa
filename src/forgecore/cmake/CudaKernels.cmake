# Everything that follows from the CUDA version, and the compilation of the kernels.

set(FORGECORE_PUBLISHED_CUDA 13.0 12.8 10.0)

# The one table of toolkits. `architectures` has an entry for each desktop and data-centre
# generation; machine code for X.Y also serves X.Z for any later Z.
macro(forgecore_describe_toolkit version)
  set(newest_gpu_for_libraries 9999)
  set(has_generic_cusparse true)
  set(cusparse libcusparse.so.12)
  set(curand libcurand.so.10)
  set(bundle_literal nullptr)
  if("${version}" STREQUAL "13.0")
    set(architectures 75 80 86 89 90 100 120)
    set(oldest_driver 13000)
    set(cublas libcublas.so.13)
  elseif("${version}" STREQUAL "12.8")
    set(architectures 50 60 70 75 80 86 89 90 100 120)
    set(oldest_driver 12000)
    set(cublas libcublas.so.12)
  elseif("${version}" STREQUAL "10.0")
    set(architectures 30 35 50 60 61 70 75)
    set(oldest_driver 10000)
    set(newest_gpu_for_libraries 75)
    set(has_generic_cusparse false)
    set(cublas libcublas.so.10.0)
    set(cusparse libcusparse.so.10.0)
    set(curand libcurand.so.10.0)
    set(bundle_literal "\"cudatoolkit\"")
  else()
    message(FATAL_ERROR "CUDA ${version} needs a row in ${CMAKE_CURRENT_FUNCTION_LIST_FILE}, "
                        "and a rank and a range of GPUs in the recipe")
  endif()
  list(GET architectures 0 oldest_gpu)
  string(REPLACE "." "" build "cuda${version}")
  set(reach "{\"${build}\", ${oldest_driver}, ${oldest_gpu}, ${newest_gpu_for_libraries}}")
endmacro()

# One fat binary: machine code for each architecture, and PTX for GPUs yet to come. The kernels use
# no newer feature, so all of it comes from the oldest PTX, and the slow front end runs once.
macro(forgecore_compile_with_nvcc)
  find_program(FORGECORE_NVCC nvcc REQUIRED)
  if(NOT DEFINED CMAKE_CUDA_COMPILER_LAUNCHER)
    set(CMAKE_CUDA_COMPILER_LAUNCHER $ENV{CMAKE_CUDA_COMPILER_LAUNCHER})
  endif()
  list(JOIN architectures ",sm_" code)
  set(kernel_files kernels.fatbin)
  # ccache takes -fatbin only together with -c.
  add_custom_command(
    OUTPUT kernels.fatbin
    COMMAND ${CMAKE_CUDA_COMPILER_LAUNCHER} ${FORGECORE_NVCC} -fatbin -c -Wno-deprecated-gpu-targets
            --gpu-architecture=compute_${oldest_gpu} --gpu-code=sm_${code},compute_${oldest_gpu}
            ${kernel_source} -o kernels.fatbin
    DEPENDS ${kernel_source}
    VERBATIM)
  # In its usual section, cuobjdump and other tools find it.
  set(embeds "EMBED(forgecore_kernels, \".nv_fatbin\", \"kernels.fatbin\")\n")
  set(images "{${oldest_gpu}, forgecore_kernels}")
  list(JOIN architectures ", " machine_code_literal)
  set(ptx_literal ${oldest_gpu})
endmacro()

# One PTX text for each architecture; the driver turns the best fit into machine code.
macro(forgecore_compile_with_nvrtc)
  find_library(FORGECORE_NVRTC libnvrtc.so.${version} REQUIRED NO_CMAKE_FIND_ROOT_PATH)
  get_filename_component(nvrtc_folder ${FORGECORE_NVRTC} DIRECTORY)
  add_executable(nvrtc_compile tools/nvrtc_compile.cpp)
  target_link_libraries(nvrtc_compile PRIVATE ${FORGECORE_NVRTC})
  foreach(architecture IN LISTS architectures)
    set(file kernels_${architecture}.ptx)
    # NVRTC opens its library of built-in functions by name.
    add_custom_command(
      OUTPUT ${file}
      COMMAND ${CMAKE_COMMAND} -E env LD_LIBRARY_PATH=${nvrtc_folder} $<TARGET_FILE:nvrtc_compile>
              ${kernel_source} ${architecture} ${file}
      DEPENDS ${kernel_source} nvrtc_compile
      VERBATIM)
    list(APPEND kernel_files ${file})
    string(APPEND embeds "EMBED(forgecore_kernels_${architecture}, \".rodata\", \"${file}\")\n")
    string(APPEND images "{${architecture}, forgecore_kernels_${architecture}}, ")
  endforeach()
  list(JOIN architectures ", " ptx_literal)
endmacro()

# Gives `target` the kernels for CUDA `version` and the values of lib/cuda/toolkit.hpp.
function(forgecore_add_kernels target version)
  foreach(other IN LISTS FORGECORE_PUBLISHED_CUDA)
    forgecore_describe_toolkit(${other})
    string(APPEND published "${reach}, ")
  endforeach()
  forgecore_describe_toolkit(${version})

  set(kernel_source ${PROJECT_SOURCE_DIR}/lib/cuda/kernels.cu)
  if(version STREQUAL "10.0")
    forgecore_compile_with_nvrtc()
  else()
    forgecore_compile_with_nvcc()
  endif()

  configure_file(lib/cuda/toolkit.cpp.in toolkit.cpp @ONLY)
  list(TRANSFORM kernel_files PREPEND ${PROJECT_BINARY_DIR}/)
  set_source_files_properties(${PROJECT_BINARY_DIR}/toolkit.cpp
                              PROPERTIES OBJECT_DEPENDS "${kernel_files}")
  target_sources(${target} PRIVATE ${PROJECT_BINARY_DIR}/toolkit.cpp ${kernel_files})
endfunction()
