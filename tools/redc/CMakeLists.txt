add_executable(redc main.c)
target_link_libraries(redc PRIVATE redc_tool redc_library)
