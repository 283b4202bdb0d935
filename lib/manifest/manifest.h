// The manifest: comments in the PTX that say how to launch it (docs/manifest.md), and the
// conventions that it shares with the emitter.
//
// Every entry of a kernel takes the same parameters: the arguments in declared order (a tensor as a
// pointer, a scalar in its own width, a bool as one byte), the open sizes as i64, the workspace.
#ifndef REDC_MANIFEST_MANIFEST_H
#define REDC_MANIFEST_MANIFEST_H

#include "ir/ir.h"

// SYMBOL_N for the kernel's Nth launch, counted from 0 across its variants.
const char *redc_entry_name(redc_arena *arena, const redc_kernel *kernel, const redc_op *launch);

// Appends ASCII comment lines for a fully lowered module. They belong at the very start of the PTX.
// Fails on a host value that a manifest cannot express.
bool redc_write_manifest(const redc_module *module, redc_text *text, redc_diagnostics *diagnostics);

#endif
