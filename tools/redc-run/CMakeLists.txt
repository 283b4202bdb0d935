file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(redc-run ${sources})
target_link_libraries(redc-run PRIVATE redc_tool redc_library redc_runtime_objects)
