// From text and options to a module: what every tool does first. It needs no LLVM.
#ifndef REDC_DRIVER_DRIVER_H
#define REDC_DRIVER_DRIVER_H

#include "ir/ir.h"
#include "redc/redc.h"

typedef enum { REDC_EMIT_PTX, REDC_EMIT_LLVM, REDC_EMIT_IR, REDC_EMIT_HEADER } redc_emit_kind;

// Set through redc_options_set, which checks each value.
struct redc_options {
  redc_arena *arena;
  int sm; // 0 is sm_80 for source, and its own target for IR
  REDC_LIST(const char *) defines;
  const char *kernel, *name, *schedule; // or null
  redc_emit_kind emit;
  bool precise, batch_invariant, explain, print_after_all;
  const char *passes; // null for the default pipeline; only redc-run sets it
};

// The newest target whose PTX such a GPU runs, or 0.
int redc_native_target(int gpu_sm);

// Reads `diagnostics->source`, which is .red or .rir text, and applies the options that shape a
// module. Runs no pass. Null after an error.
redc_module *redc_read_module(redc_arena *arena, const redc_options *options,
                              redc_diagnostics *diagnostics);

#endif
