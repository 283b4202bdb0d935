// A compiler with its own LLVM. It reads a module, has redc lower the collectives in it and add a
// whole kernel beside them, and then optimises it and prints PTX itself.
//
//   collectives MODULE.ll BLOCK
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <redc/llvm.h>
#include <stdio.h>
#include <stdlib.h>

static const char source[] = "kernel peaks(x: f32[M, N]) -> (y: f32[M]) {\n"
                             "  y[i] = max(x[i, j] for j)\n"
                             "}\n";

static _Noreturn void fail(const char *message) {
  fprintf(stderr, "%s\n", message);
  exit(1);
}

static void print_output(redc_compilation *compilation) {
  if (!redc_compilation_output(compilation))
    fail(redc_compilation_messages(compilation));
  fputs(redc_compilation_output(compilation), stdout);
  redc_compilation_destroy(compilation);
}

static LLVMModuleRef read_module(LLVMContextRef context, const char *path) {
  LLVMMemoryBufferRef file;
  LLVMModuleRef module;
  char *message;
  if (LLVMCreateMemoryBufferWithContentsOfFile(path, &file, &message) ||
      LLVMParseIRInContext2(context, file, &module, &message))
    fail(message);
  LLVMDisposeMemoryBuffer(file);
  return module;
}

static void print_ptx(LLVMModuleRef module) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  LLVMTargetMachineRef machine = LLVMCreateTargetMachine(
      LLVMGetTargetFromName("nvptx64"), LLVMGetTarget(module), "sm_80", "+ptx80",
      LLVMCodeGenLevelDefault, LLVMRelocDefault, LLVMCodeModelDefault);
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(module, "default<O2>", machine, options);
  if (error)
    fail(LLVMGetErrorMessage(error));
  LLVMMemoryBufferRef ptx;
  char *message;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMAssemblyFile, &message, &ptx))
    fail(message);
  fwrite(LLVMGetBufferStart(ptx), 1, LLVMGetBufferSize(ptx), stdout);
  LLVMDisposeMemoryBuffer(ptx);
  LLVMDisposePassBuilderOptions(options);
  LLVMDisposeTargetMachine(machine);
}

int main(int argc, char **argv) {
  redc_options *options = redc_options_create();
  const char *refusal = argc == 3 ? redc_options_set(options, "block", argv[2])
                                  : "usage: collectives MODULE.ll BLOCK";
  if (refusal)
    fail(refusal);
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef module = read_module(context, argv[1]);

  print_output(redc_llvm_lower_collectives(options, module));
  // This prints the manifest, so that the runtime library can launch `peaks` from the same PTX.
  redc_options_set(options, "define", "N=1000");
  print_output(redc_llvm_add_kernels(options, "peaks.red", source, module));
  print_ptx(module);

  LLVMContextDispose(context);
  redc_options_destroy(options);
  return 0;
}
