#include "ir/shared_memory.h"

#include "support/numbers.h"

// A count is clamped far above any GPU's shared memory, so that no sum of sizes can overflow.
int64_t redc_shared_size(const redc_op *shared) {
  uint64_t count = redc_operand(shared, 0)->bits;
  int64_t bytes = (int64_t)(count < INT32_MAX ? count : INT32_MAX) *
                  redc_element_bytes(redc_result(shared)->type.element);
  return redc_round_up(bytes, REDC_SHARED_ALIGNMENT);
}

static int64_t bytes_before(const redc_region *body, const redc_op *end) {
  int64_t bytes = 0;
  for (const redc_op *op = body->first; op != end; op = op->next)
    if (op->code == REDC_OP_SHARED)
      bytes += redc_shared_size(op);
  return bytes;
}

int64_t redc_shared_offset(const redc_op *shared) {
  return bytes_before(shared->parent, shared);
}

int64_t redc_shared_bytes(const redc_op *launch) {
  return bytes_before(launch->regions[0], NULL);
}
