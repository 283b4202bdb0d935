cmake_minimum_required(VERSION 3.20)
project(client LANGUAGES C)
find_package(redc 0.1 CONFIG REQUIRED)

redc_add_kernel(twice_ptx twice.red PTX OPTIONS --arch sm_90)
add_executable(with_runtime with_runtime.c)
target_compile_definitions(with_runtime PRIVATE PTX="$<TARGET_PROPERTY:twice_ptx,REDC_OUTPUT>")
target_link_libraries(with_runtime PRIVATE twice_ptx redc::runtime ${DRIVER})

redc_add_kernel(twice twice.red OPTIONS --name doubled)
add_executable(with_compiler with_compiler.c)
target_link_libraries(with_compiler PRIVATE twice redc::compiler)
