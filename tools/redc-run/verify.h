// Runs one kernel on its inputs, round after round, and compares its outputs with the reference.
#ifndef REDC_RUN_VERIFY_H
#define REDC_RUN_VERIFY_H

#include "eval/usage.h"
#include "redc-run/job.h"

// What runs: the PTX on the GPU, or else the module in the simulator.
typedef struct {
  redc_job *job;
  redc_arena *arena;
  redc_module *module;
  redc_diagnostics input, source; // the file named, and the .red text that it is or carries
  const redc_program *program;    // null if it carries none
  redc_gpu *gpu;
  const char *ptx;
  const char *stage;       // null, or how far the passes have gone: "after split"
  bool allows_long_chains; // see redc_reference_options
} redc_session;

typedef struct {
  redc_binding binding;
  const redc_checked_kernel *kernel; // null if there is no source
  const redc_usage *usages;
  bool has_run;
} redc_subject;

// Prints one line if it passes.
bool redc_verify_kernel(redc_session *session, redc_subject *subject);

// Prints and clears the messages. Gives false, and fails the job, if there is an error among them.
bool redc_show_messages(redc_job *job, redc_diagnostics *diagnostics);

#endif
