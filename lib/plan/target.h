// What each GPU generation has. LLVM aborts on what a target lacks, so ask here first.
#ifndef REDC_PLAN_TARGET_H
#define REDC_PLAN_TARGET_H

#include <stdbool.h>

typedef struct {
  int sm, ptx;          // 90 and 80 are sm_90 and PTX 8.0
  int multiprocessors;  // of the generation's largest card
  int resident_threads; // on one multiprocessor
  int shared_bytes;     // that one block may use wherever this target's PTX runs
  int max_cluster;      // 1 without clusters; more than 8 needs a function attribute
  bool converts_f8;
  int cache_megabytes; // at the second level
  int pace_bytes; // that a scan should load in a cycle on one multiprocessor; 0 if not measured
} redc_target;

// Null for a target that redc does not know.
const redc_target *redc_target_for(int sm);
// The known targets in ascending order; null past the last.
const redc_target *redc_target_at(int position);

#endif
