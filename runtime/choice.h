// Checks a call against a kernel's manifest, and chooses the variant that runs. Needs no GPU.
#ifndef REDC_RUNTIME_CHOICE_H
#define REDC_RUNTIME_CHOICE_H

#include "runtime/manifest.h"

typedef struct {
  const redc_runtime_kernel *kernel;
  const redc_runtime_argument *arguments;
  int argument_count;
  const int64_t *sizes;
  int size_count;
  void *workspace;
  size_t workspace_bytes;
} redc_request;

// Large, so that a launch needs no heap. Only the terms that were asked for are ever written.
typedef struct {
  const redc_request *request;
  redc_runtime_error *error;
  const redc_manifest_scope *variant;
  int known; // how many terms have been evaluated
  uint64_t bits[REDC_MANIFEST_MAX_TERMS];
  bool overflowed[REDC_MANIFEST_MAX_TERMS];
} redc_choice;

bool redc_choose(const redc_request *request, redc_choice *choice, redc_runtime_error *error);

// Of one of the chosen variant's launches. 0 is no launch.
static inline unsigned redc_chosen_grid(const redc_choice *choice,
                                        const redc_manifest_launch *launch) {
  return (unsigned)choice->bits[launch->grid];
}

// The most that any variant needs which these sizes may choose. Reads only the request's sizes.
bool redc_measure_workspace(const redc_request *request, size_t *bytes, redc_runtime_error *error);

#endif
