// The maths functions that the hardware lacks: bitcode from libclc, embedded by the build.
#include "llvm/emitter.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Linker.h>

__asm__(".pushsection .rodata\n"
        ".balign 4\n"
        "redc_libclc_start: .incbin \"" REDC_LIBCLC_BITCODE "\"\n"
        "redc_libclc_end:\n"
        ".popsection");
extern const char redc_libclc_start[] __attribute__((visibility("hidden")));
extern const char redc_libclc_end[] __attribute__((visibility("hidden")));

static void change_linkage(LLVMModuleRef module, LLVMLinkage from, LLVMLinkage to) {
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
    if (!LLVMIsDeclaration(f) && LLVMGetLinkage(f) == from)
      LLVMSetLinkage(f, to);
}

bool redc_link_libclc(LLVMModuleRef module) {
  size_t bytes = (uintptr_t)redc_libclc_end - (uintptr_t)redc_libclc_start;
  LLVMMemoryBufferRef bitcode =
      LLVMCreateMemoryBufferWithMemoryRange(redc_libclc_start, bytes, "libclc", false);
  LLVMModuleRef library;
  if (LLVMGetBitcodeModuleInContext2(LLVMGetModuleContext(module), bitcode, &library))
    return false;
  LLVMSetTarget(library, LLVMGetTarget(module));
  LLVMSetDataLayout(library, LLVMGetDataLayoutStr(module));
  // The linker reads and copies a link-once function only if something calls it.
  change_linkage(library, LLVMExternalLinkage, LLVMLinkOnceODRLinkage);
  if (LLVMLinkModules2(module, library))
    return false;
  change_linkage(module, LLVMLinkOnceODRLinkage, LLVMInternalLinkage);
  return true;
}
