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

static bool same_load(const redc_op *a, const redc_op *b) {
  return redc_same_values(a->operands, b->operands) &&
         redc_same_type(redc_result(a)->type, redc_result(b)->type);
}

static void keep_in(redc_module *module, const redc_op *launch, redc_region *region) {
  redc_table written = redc_written_buffers(module, launch), replacements = redc_table_in(module);
  redc_table latest = redc_table_in(module);
  REDC_LIST(redc_op *) kept = {0};
  REDC_EACH_OP (op, region) {
    for (int i = 0; i < 2 && op->regions[i]; i++)
      keep_in(module, launch, op->regions[i]);
    if (!redc_is_stable_load(op, &written))
      continue;

    int i = 0;
    while (i < kept.count && !same_load(kept.items[i], op))
      i++;
    if (i == kept.count) {
      REDC_PUSH(module->arena, kept, op);
      continue;
    }
    redc_builder b = redc_builder_before(module, op);
    // Each sweep hides the row again, from the sweep before.
    redc_value *first = redc_result(kept.items[i]), *value = redc_mapped(&latest, first);
    bool stays_packed = launch->attributes[REDC_ATTR_RESIDENT] == REDC_KEEP_PACKED;
    value = stays_packed ? redc_unary(&b, REDC_OP_OPAQUE, value) : value;
    redc_set(&latest, first, value);
    redc_set(&replacements, redc_result(op), value);
    redc_remove(op);
  }
  redc_substitute(&replacements, region);
}

void redc_keep_on_chip(redc_pass *pass, redc_op *launch) {
  if (launch->attributes[REDC_ATTR_RESIDENT])
    keep_in(pass->module, launch, launch->regions[0]);
}
