// Runs passes by name, and verifies the module after each.
#ifndef REDC_PASSES_PIPELINE_H
#define REDC_PASSES_PIPELINE_H

#include "ir/ir.h"

typedef struct {
  redc_diagnostics *diagnostics;
  redc_text *explanation; // null, or gets the plan and its reasons, and why a pass declined
  redc_text *trace;       // null, or gets the IR after each pass
} redc_pass_output;

// From the front end's IR, or any later stage, to what the emitter takes.
const char *redc_default_pipeline(void);

// Appends one line for each pass: its name and what it does.
void redc_list_passes(redc_text *text);

// A pipeline is `a,b<key=value,key=value>,c`. Gives why it is not one, or null.
const char *redc_check_pipeline(redc_arena *arena, const char *pipeline);
// Gives the first pass with its options, and moves past the comma after it. Checks nothing.
const char *redc_take_pass(redc_arena *arena, const char **pipeline);
bool redc_run_pipeline(redc_module *module, const char *pipeline, redc_pass_output output);

// Applies `key=value,...` to every nest, over the source's schedules. Gives why not, or null.
const char *redc_override_schedule(redc_module *module, const char *schedule);

#endif
