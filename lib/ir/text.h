// The IR as text, and the check that a module is well formed. docs/ir.md gives the format.
#ifndef REDC_IR_TEXT_H
#define REDC_IR_TEXT_H

#include "ir/ir.h"

void redc_print_module(const redc_module *module, redc_text *text);

// Whether the text starts, after comments, with the IR's version line.
bool redc_is_ir(const char *text);
// Parses `diagnostics->source` and verifies it. Null after an error.
redc_module *redc_parse_module(redc_arena *arena, redc_diagnostics *diagnostics);

// These parse `diagnostics->source` as one part of an op. Null or false after an error.
redc_value *redc_parse_constant(redc_module *module, redc_diagnostics *diagnostics);
// Adds results of the listed types, or the listed reducers, or sets the listed attributes.
bool redc_parse_results(redc_module *module, redc_op *op, redc_diagnostics *diagnostics);
bool redc_parse_reducers(redc_module *module, redc_op *op, redc_diagnostics *diagnostics);
bool redc_parse_attributes(redc_module *module, redc_op *op, redc_diagnostics *diagnostics);

// As an op names it: `sum<f32>` or `@name`.
void redc_print_reducer_name(const redc_reducer *reducer, redc_text *text);

bool redc_verify(const redc_module *module, redc_diagnostics *diagnostics);

#endif
