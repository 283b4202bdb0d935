add_executable(redc-opt EXCLUDE_FROM_ALL main.c)
target_link_libraries(redc-opt PRIVATE redc_tool)
install(TARGETS redc-opt)
