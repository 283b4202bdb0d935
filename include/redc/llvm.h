// redc on the caller's own LLVM module. These are only in the static library libredc_llvm.a, which
// links against the caller's LLVM 22. libredc.so has an LLVM of its own, and takes no handles.
//
// The caller keeps the module, which a failed call leaves as it was. Its target is nvptx64. The
// result is never null, and its output is null after an error.
#ifndef REDC_LLVM_H
#define REDC_LLVM_H

#include <llvm-c/Types.h>
#include <redc/redc.h>

#ifdef __cplusplus
extern "C" {
#endif

// Compiles .red or .rir text and adds its entry points to the module. The output is the manifest,
// which the runtime library looks for at the very start of the PTX.
redc_compilation *redc_llvm_add_kernels(const redc_options *options, const char *path,
                                        const char *text, LLVMModuleRef module);

// As redc_lower_collectives, in place. The output is empty.
redc_compilation *redc_llvm_lower_collectives(const redc_options *options, LLVMModuleRef module);

#ifdef __cplusplus
}
#endif

#endif
