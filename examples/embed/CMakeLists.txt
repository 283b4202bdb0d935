# Three hosts, each of which uses an installed redc at another depth.
cmake_minimum_required(VERSION 3.20)
project(redc_hosts C)
find_package(redc 0.1 CONFIG REQUIRED)

add_executable(whole_kernel whole_kernel.c)
target_link_libraries(whole_kernel PRIVATE redc::compiler)

add_executable(own_pass own_pass.c)
target_link_libraries(own_pass PRIVATE redc::ir)

find_package(LLVM 22.1 CONFIG REQUIRED)
add_executable(collectives collectives.c)
target_include_directories(collectives SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(collectives PRIVATE redc::llvm LLVM)
