add_executable(redc-opt main.c)
target_link_libraries(redc-opt PRIVATE redc_tool)
