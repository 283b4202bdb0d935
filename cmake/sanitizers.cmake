# Instruments everything but LLVM, with assertions on. The runtime is shared, so that Python and the
# tests' own programs can load the libraries. test/lit.site.cfg.py.in reads the two variables.
execute_process(
  COMMAND ${CMAKE_C_COMPILER} -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
  OUTPUT_VARIABLE sanitizer_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(GET sanitizer_runtime PARENT_PATH runtime_directory)
set(link_flags -fsanitize=${REDC_SANITIZE} -shared-libasan -Wl,-rpath,${runtime_directory})
list(JOIN link_flags " " sanitizer_flags)
# The tests' mock drivers give one function many signatures.
string(APPEND sanitizer_flags " -fno-sanitize=function -Wno-unused-command-line-argument")

add_compile_definitions(REDC_SANITIZE)
add_compile_options(-O1 -g1 -fno-omit-frame-pointer -fsanitize=${REDC_SANITIZE}
  -fno-sanitize-recover=all)
add_link_options(${link_flags})
