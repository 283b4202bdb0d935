// keep-on-chip: in a launch that is planned {resident}, a later sweep takes from registers what an
// earlier one loaded.
//
//   %a = load %x, %p, %m                  %a = load %x, %p, %m
//   team.reduce ...                =>     team.reduce ...
//   %b = load %x, %p, %m                  %b = opaque %a
//
// Without `opaque`, what the sweeps compute from the row is shared too. That saves work, but holds
// the row unpacked, so the plan asks for it only where the row is short.
#include "passes/passes.h"
#include "plan/plan.h"

// A load, or the wide one in a choice between that and narrow ones.
static const redc_op *load_in(const redc_op *op, const redc_table *written) {
  const redc_op *load =
      op->code == REDC_OP_IF && op->results.count == 1 ? op->regions[0]->first : op;
  return redc_is_stable_load(load, written) ? load : NULL;
}

// Whether two ops give the same results, where `twins` pairs the values inside them.
static bool same_op(redc_table *twins, const redc_op *a, const redc_op *b) {
  if (a->code != b->code || a->results.count != b->results.count ||
      !redc_same_values(a->operands, redc_all_mapped(twins, b->operands)))
    return false;
  for (int i = 0; i < 2 && a->regions[i]; i++) {
    const redc_op *x = a->regions[i]->first, *y = b->regions[i]->first;
    for (; x && y; x = x->next, y = y->next) {
      if ((x->code != REDC_OP_LOAD && x->code != REDC_OP_TILE && x->code != REDC_OP_YIELD) ||
          !same_op(twins, x, y))
        return false;
      redc_map_all(twins, y->results, x->results);
    }
    if (x || y)
      return false;
  }
  return !a->results.count || redc_same_type(redc_result(a)->type, redc_result(b)->type);
}

void redc_keep_on_chip(redc_pass *pass, redc_op *launch) {
  if (!launch->attributes[REDC_ATTR_RESIDENT])
    return;
  redc_module *module = pass->module;
  redc_table written = redc_written_buffers(module, launch), replacements = redc_table_in(module);
  REDC_LIST(redc_op *) kept = {0};
  REDC_EACH_OP (op, launch->regions[0]) {
    if (!load_in(op, &written))
      continue;
    redc_table twins = redc_table_in(module);
    int i = 0;
    while (i < kept.count && !same_op(&twins, kept.items[i], op))
      i++;
    if (i == kept.count) {
      REDC_PUSH(module->arena, kept, op);
      continue;
    }
    redc_builder b = redc_builder_before(module, op);
    redc_value *value = redc_result(kept.items[i]);
    bool stays_packed = launch->attributes[REDC_ATTR_RESIDENT] == REDC_KEEP_PACKED;
    redc_set(&replacements, redc_result(op),
             stays_packed ? redc_unary(&b, REDC_OP_OPAQUE, value) : value);
    redc_remove(op);
  }
  redc_substitute(&replacements, launch->regions[0]);
}
