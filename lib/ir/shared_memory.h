// The layout of a launch's `shared` buffers: one after another, each aligned.
#ifndef REDC_IR_SHARED_MEMORY_H
#define REDC_IR_SHARED_MEMORY_H

#include "ir/ir.h"

enum { REDC_SHARED_ALIGNMENT = 16, REDC_MAX_STATIC_SHARED = 48 * 1024 };

// All in bytes. A buffer's size includes the padding after it.
int64_t redc_shared_size(const redc_op *shared);
int64_t redc_shared_offset(const redc_op *shared);
int64_t redc_shared_bytes(const redc_op *launch);

// If so, all of them lie in the dynamic shared memory that the manifest asks for.
static inline bool redc_shared_is_dynamic(const redc_op *launch) {
  return redc_shared_bytes(launch) > REDC_MAX_STATIC_SHARED;
}

#endif
