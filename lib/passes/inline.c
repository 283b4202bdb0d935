// inline: computes an elementwise statement again wherever it is read, so that it need not be
// stored.
//
//   nest %N (%i) { write %t, f(%i), %i }
//   nest %N (%k) { ... read %t, %k ... }     =>     nest %N (%k) { ... f(%k) ... }
//
// It declines where the copies would be large, as in a long chain of stencils.
#include "passes/nests.h"
#include "passes/passes.h"

enum { MAX_COPIED_OPS = 1500 };

// The write that ends a nest with no sweep, if it is the only one and covers its buffer in order.
static redc_op *elementwise_write(const redc_op *nest) {
  redc_op *write = nest->code == REDC_OP_NEST ? nest->regions[0]->last : NULL;
  bool qualifies = write && write->code == REDC_OP_WRITE &&
                   !redc_sweep_from(nest->regions[0]->first) &&
                   redc_count_ops(nest, REDC_OP_WRITE) == 1 &&
                   redc_same_values(redc_subscripts(write), redc_indices(nest)) &&
                   redc_same_values(redc_extents(redc_operand(write, 0)), nest->operands);
  return qualifies ? write : NULL;
}

static bool reads(const redc_op *op, const redc_op *write) {
  return op->code == REDC_OP_READ && redc_operand(op, 0) == redc_operand(write, 0);
}

static redc_values copy_producer(void *context, redc_builder *b, redc_op *read) {
  const redc_op *write = context, *producer = redc_parent_op(write);
  redc_values result = {0};
  if (!reads(read, write))
    return result;
  redc_table mapping = redc_table_in(b->module);
  redc_map_all(&mapping, redc_indices(producer), redc_subscripts(read));
  redc_value *value = redc_recompute(b, &mapping, producer, redc_operand(write, 1));
  redc_value *zero = redc_constant(b->module, value->type.element, 0);
  REDC_PUSH(b->module->arena, result, redc_select(b, redc_in_bounds(b, read), value, zero));
  return result;
}

static void inline_into(redc_pass *pass, redc_op *write, redc_op *consumer) {
  int count = 0;
  REDC_WALK (op, consumer->regions[0])
    count += reads(op, write);
  if (!count)
    return;
  if ((int64_t)count * redc_count_ops(redc_parent_op(write), REDC_OP_COUNT) > MAX_COPIED_OPS) {
    redc_explain(pass, consumer, "reads %s from memory: too much work to compute it again",
                 redc_operand(write, 0)->op->name);
    return;
  }
  redc_unprotect_inputs(pass);
  redc_replace_each(pass->module, consumer, REDC_OP_READ, copy_producer, write);
  redc_simplify_inside(pass->module, consumer);
}

void redc_inline(redc_pass *pass, redc_op *variant) {
  // From each buffer to the write that defines it, for the statements so far.
  redc_table definitions = redc_table_in(pass->module);
  REDC_EACH_OP (nest, variant->regions[0]) {
    if (nest->code != REDC_OP_NEST)
      continue;
    redc_values sources = {0};
    REDC_WALK (op, nest->regions[0])
      if (op->code == REDC_OP_READ && redc_get(&definitions, redc_operand(op, 0)) &&
          redc_position(sources, redc_operand(op, 0)) < 0)
        REDC_PUSH(pass->module->arena, sources, redc_operand(op, 0));
    for (int i = 0; i < sources.count; i++)
      inline_into(pass, redc_get(&definitions, sources.items[i]), nest);
    redc_op *write = elementwise_write(nest);
    if (write)
      redc_set(&definitions, redc_operand(write, 0), write);
  }
  redc_drop_unread_temporaries(pass->module, variant);
}
