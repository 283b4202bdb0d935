// From low-level IR to PTX, through LLVM. Nothing outside lib/llvm sees LLVM.
#ifndef REDC_LLVM_BACKEND_H
#define REDC_LLVM_BACKEND_H

#include "driver/driver.h"

// Each appends its text for a verified module, and fails on an op that passes must lower first.
bool redc_write_llvm(const redc_module *module, redc_text *text, redc_diagnostics *diagnostics);
bool redc_write_ptx(const redc_module *module, redc_text *text, redc_diagnostics *diagnostics);

// Reads a host's module as text or bitcode, lowers its collectives, and writes it out again.
bool redc_rewrite_llvm(const redc_options *options, const void *data, size_t bytes,
                       redc_text *output, redc_diagnostics *diagnostics);

#endif
