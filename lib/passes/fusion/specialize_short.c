// specialize-short: puts guarded copies before a variant for an open size that is most often small.
// In each, that size's loops can be unrolled and its statements fused, as if it were fixed.
//
//   variant { ... }     =>     variant { guard 4 <= %W;  guard %W <= 4;  ... }
//                              ...
//                              variant { ... }
//
// Such a size is the length of a window, of a reduction inside another, of one across a scan's
// results, or of the list of rows that each result gathers: a filter's taps, a point's coordinates,
// a recurrence's states, a token's experts.
#include "ir/nests.h"
#include "passes/passes.h"

enum { MAX_COPIED_OPS = 300 };

// A fixed value needs no masks, so the commonest come first.
static const redc_range cases[] = {{2, 2}, {3, 3}, {4, 4}, {8, 8}, {16, 16}, {1, 8}, {9, 16}};

typedef bool reason(redc_facts *facts, const redc_op *read, redc_value *index);

static bool slides(redc_facts *facts, const redc_op *read, redc_value *index) {
  redc_values subscripts = redc_subscripts(read),
              rows = redc_indices(redc_enclosing(read, REDC_OP_NEST));
  for (int i = 0; i < subscripts.count; i++) {
    redc_polynomial p = redc_polynomial_of(facts, subscripts.items[i]);
    for (int j = 0; redc_coefficient(p, index) && j < rows.count; j++)
      if (redc_coefficient(p, rows.items[j]))
        return true;
  }
  return false;
}

static bool is_nested(redc_facts *facts, const redc_op *read, redc_value *index) {
  (void)facts, (void)read;
  return redc_parent_op(index->region->parent)->code == REDC_OP_REDUCE;
}

static bool crosses_scan(redc_facts *facts, const redc_op *read, redc_value *index) {
  (void)facts;
  REDC_WALK (op, redc_enclosing(read, REDC_OP_VARIANT)->regions[0]) {
    if (op->code != REDC_OP_WRITE || redc_operand(op, 0) != redc_operand(read, 0) ||
        !redc_count_ops(redc_parent_op(op), REDC_OP_PREFIX))
      continue;
    int axis = redc_position(redc_subscripts(read), index);
    return axis >= 0 && redc_subscripts(op).items[axis]->region != op->parent;
  }
  return false;
}

// As in h[row[i, k], j]. With a second reduced index they are pages, of which there may be many.
// Other reductions would only be copied, and one by key has dozens of launches.
static bool gathers_rows(redc_facts *facts, const redc_op *read, redc_value *index) {
  (void)facts;
  if (index->region->arguments.count > 1 ||
      redc_count_ops(redc_enclosing(read, REDC_OP_VARIANT), REDC_OP_REDUCE) > 1)
    return false;
  redc_values subscripts = redc_subscripts(read);
  for (int i = 0; i < subscripts.count - 1; i++) {
    const redc_op *cast = redc_defined_by(subscripts.items[i], REDC_OP_CAST);
    const redc_op *list =
        redc_defined_by(cast ? redc_operand(cast, 0) : subscripts.items[i], REDC_OP_READ);
    if (list && redc_position(redc_subscripts(list), index) > 0)
      return true;
  }
  return false;
}

static redc_values sizes_for(redc_module *module, const redc_op *variant, reason *is_short) {
  redc_facts facts = redc_facts_at(module, variant);
  redc_values sizes = {0};
  REDC_WALK (read, variant->regions[0]) {
    const redc_op *reduce = read->code == REDC_OP_READ ? redc_parent_op(read) : NULL;
    for (int i = 0; reduce && reduce->code == REDC_OP_REDUCE && 2 * i < reduce->operands.count;
         i++) {
      redc_value *size = redc_operand(reduce, (2 * i) + 1);
      if (redc_defined_by(size, REDC_OP_SIZE) && redc_position(sizes, size) < 0 &&
          is_short(&facts, read, redc_indices(reduce).items[i]))
        REDC_PUSH(module->arena, sizes, size);
    }
  }
  return sizes;
}

static void add_copy(redc_module *module, redc_builder *host, redc_op *general, redc_values sizes,
                     redc_range range) {
  redc_builder b = redc_builder_before(module, general);
  redc_op *variant = redc_build_like(&b, general, general->operands);
  variant->attributes[REDC_ATTR_USUAL] = true;
  host->before = host->before == general ? variant : host->before;
  redc_enter(&b, variant, 0);
  for (int i = 0; i < sizes.count; i++) {
    redc_value *size = sizes.items[i];
    redc_build_op(&b, REDC_OP_GUARD,
                  REDC_VALUES(redc_binary(host, REDC_OP_LE, redc_index(host, range.low), size)));
    redc_build_op(&b, REDC_OP_GUARD,
                  REDC_VALUES(redc_binary_by(host, REDC_OP_LE, size, range.high)));
  }
  redc_table mapping = redc_table_in(module);
  for (int i = 0; range.low == range.high && i < sizes.count; i++)
    redc_set(&mapping, sizes.items[i], redc_index(&b, range.low));
  redc_clone_ops(&b, &mapping, general->regions[0]);
}

void redc_specialize_short(redc_pass *pass, redc_op *variant) {
  static reason *const reasons[] = {slides, is_nested, crosses_scan, gathers_rows};
  redc_module *module = pass->module;
  bool follows_variant = variant->previous && variant->previous->code == REDC_OP_VARIANT;
  if (redc_is_guarded(variant) || follows_variant || module->batch_invariant ||
      redc_count_ops(variant, REDC_OP_COUNT) > MAX_COPIED_OPS)
    return;
  redc_values sizes = {0};
  for (int i = 0; i < REDC_COUNT(reasons) && !sizes.count; i++)
    sizes = sizes_for(module, variant, reasons[i]);
  redc_builder host = redc_builder_before(module, variant);
  for (int i = 0; i < REDC_COUNT(cases) && sizes.count; i++)
    add_copy(module, &host, variant, sizes, cases[i]);
  variant->attributes[REDC_ATTR_GENERAL] |= sizes.count > 0;
}
