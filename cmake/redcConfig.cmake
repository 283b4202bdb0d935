# find_package(redc) gives the programs redc::redc, redc::redc-opt and redc::redc-run, the libraries
# redc::runtime, redc::compiler, redc::ir and redc::llvm, and redc_add_kernel().
include(${CMAKE_CURRENT_LIST_DIR}/redcTargets.cmake)

# redc_add_kernel(NAME SOURCE [PTX] [OPTIONS option...])
#
# Makes the target NAME. What links to it can include NAME.h, and needs the CUDA driver. With PTX it
# makes NAME.ptx for the runtime library instead. The file's path is the property REDC_OUTPUT.
function(redc_add_kernel name source)
  cmake_parse_arguments(PARSE_ARGV 2 kernel PTX "" OPTIONS)
  if(kernel_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "redc_add_kernel: unknown arguments: ${kernel_UNPARSED_ARGUMENTS}")
  endif()
  get_filename_component(source "${source}" ABSOLUTE)
  set(directory "${CMAKE_CURRENT_BINARY_DIR}/redc_kernels")
  if(kernel_PTX)
    set(kind ptx)
    set(output "${directory}/${name}.ptx")
  else()
    set(kind header)
    set(output "${directory}/${name}.h")
  endif()
  file(MAKE_DIRECTORY "${directory}")
  add_custom_command(OUTPUT "${output}" DEPENDS "${source}" redc::redc VERBATIM
    COMMAND redc::redc "${source}" --emit ${kind} ${kernel_OPTIONS} -o "${output}")
  add_library(${name} INTERFACE "${output}")
  target_include_directories(${name} INTERFACE "${directory}")
  set_target_properties(${name} PROPERTIES REDC_OUTPUT "${output}")
endfunction()
