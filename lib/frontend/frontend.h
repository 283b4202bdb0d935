// From .red text to a checked program, and from that to IR.
#ifndef REDC_FRONTEND_FRONTEND_H
#define REDC_FRONTEND_FRONTEND_H

#include "ir/ir.h"

typedef struct redc_program redc_program;

// Parses and checks `diagnostics->source`. Each define is NAME=VALUE. Null after an error.
redc_program *redc_check_source(redc_arena *arena, const char *const *defines, int define_count,
                                redc_diagnostics *diagnostics);

// Adds the named kernel, or every kernel for a null name, to a module whose options are set.
// Records the source and the defines there.
bool redc_construct_ir(redc_module *module, const redc_program *program, const char *kernel,
                       redc_diagnostics *diagnostics);

#endif
