add_library(redc_tool STATIC command.c files.c output.c progress.c)
target_include_directories(redc_tool PUBLIC ..)
target_link_libraries(redc_tool PUBLIC redc_core PRIVATE redc_runtime_objects)
