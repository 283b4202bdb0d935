// specialize: puts a guarded copy before a variant that has no guards, for the case that is both
// common and faster: every tensor aligned to a whole vector.
//
//   variant { ... }     =>     variant { guard.aligned %x {bytes = 16} ... }
//                              variant { ... }
#include "passes/nests.h"
#include "passes/passes.h"

static bool is_guarded(const redc_op *variant) {
  return redc_count_ops(variant, REDC_OP_GUARD) || redc_count_ops(variant, REDC_OP_GUARD_ALIGNED);
}

static bool has_open_sizes(const redc_kernel *kernel) {
  REDC_EACH_OP (op, kernel->body)
    if (op->code == REDC_OP_SIZE)
      return true;
  return false;
}

static void guard_alignment(redc_builder *b, const redc_kernel *kernel) {
  REDC_EACH_OP (op, kernel->body)
    if ((op->code == REDC_OP_INPUT || op->code == REDC_OP_OUTPUT) && op->operands.count)
      redc_build_op(b, REDC_OP_GUARD_ALIGNED, op->results)->attributes[REDC_ATTR_BYTES] =
          REDC_MAX_TILE_BYTES;
}

void redc_specialize(redc_pass *pass, redc_op *variant) {
  if (is_guarded(variant) || !variant->previous || variant->previous->code == REDC_OP_VARIANT ||
      has_open_sizes(pass->kernel) || !redc_count_ops(variant, REDC_OP_NEST))
    return;
  redc_builder b = redc_builder_before(pass->module, variant);
  redc_op *aligned = redc_build_like(&b, variant, variant->operands);
  redc_enter(&b, aligned, 0);
  guard_alignment(&b, pass->kernel);
  if (!aligned->regions[0]->first) {
    redc_remove(aligned);
    return;
  }
  redc_table mapping = redc_table_in(pass->module);
  redc_clone_ops(&b, &mapping, variant->regions[0]);
}
