// What the emitter and the manifest must agree on: the names of entries, and shared memory's
// layout.
#include "manifest/manifest.h"
#include "support/numbers.h"

#include <string.h>

// LLVM calls the parameters of `k_0` `k_0_param_0` and so on, and an entry of that name crashes
// ptxas.
static bool is_like_parameter(const char *symbol) {
  const char *last_word = strrchr(symbol, '_');
  return last_word && last_word > symbol && !strcmp(last_word, "_param") && last_word[-1] >= '0' &&
         last_word[-1] <= '9';
}

const char *redc_entry_name(redc_arena *arena, const redc_kernel *kernel, const redc_op *launch) {
  int position = 0;
  for (const redc_op *op = launch->previous; op; op = op->previous)
    position += op->code == REDC_OP_LAUNCH;
  for (const redc_op *earlier = redc_parent_op(launch)->previous; earlier;
       earlier = earlier->previous)
    if (earlier->code == REDC_OP_VARIANT)
      REDC_EACH_OP (op, earlier->regions[0])
        position += op->code == REDC_OP_LAUNCH;
  return redc_format(arena, "%s_%s%d", kernel->symbol, is_like_parameter(kernel->symbol) ? "0" : "",
                     position);
}

// A count is clamped far above any GPU's shared memory, so that the sum cannot overflow.
static int64_t shared_bytes_before(const redc_region *body, const redc_op *end) {
  int64_t bytes = 0;
  for (const redc_op *op = body->first; op != end; op = op->next) {
    if (op->code != REDC_OP_SHARED)
      continue;
    uint64_t count = redc_operand(op, 0)->bits;
    bytes += (int64_t)(count < INT32_MAX ? count : INT32_MAX) *
             redc_element_bytes(redc_result(op)->type.element);
    bytes = redc_round_up(bytes, REDC_SHARED_ALIGNMENT);
  }
  return bytes;
}

int64_t redc_shared_offset(const redc_op *shared) {
  return shared_bytes_before(shared->parent, shared);
}

int64_t redc_shared_bytes(const redc_op *launch) {
  return shared_bytes_before(launch->regions[0], NULL);
}
