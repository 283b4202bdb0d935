// coalesce: turns subscripts into offsets and masks, and gives a nest and each of its sweeps one
// index that counts from 0. The old indices become its digits, in the order of memory, so that
// axes which are contiguous in memory merge when the offsets are simplified.
//
//   reduce sum<f32> 0, 4, 0, 8 (%a, %b) {        reduce sum<f32> 0, 32 (%f) {
//     %v = read %x, %a, %b                =>       %v = load %x, %f, true
#include "ir/nests.h"
#include "passes/nest_rewrites.h"
#include "passes/passes.h"
#include "passes/schedule/rewrites.h"
#include "passes/simplify/simplify.h"
#include "plan/axes.h"

#include <assert.h>

static redc_value *offset_of(redc_builder *b, const redc_op *access) {
  redc_value *buffer = redc_operand(access, 0), *offset = redc_index(b, 0);
  redc_values subscripts = redc_subscripts(access);
  for (int i = 0; i < subscripts.count; i++) {
    redc_value *step = subscripts.items[i];
    if (redc_defined_by(buffer, REDC_OP_TEMPORARY))
      offset = redc_binary(b, REDC_OP_MUL, offset, redc_extents(buffer).items[i]);
    else
      step = redc_binary(b, REDC_OP_MUL, step, redc_strides(buffer).items[i]);
    offset = redc_binary(b, REDC_OP_ADD, offset, step);
  }
  return offset;
}

static void linearize(redc_module *module, redc_op *access) {
  redc_builder b = redc_builder_before(module, access);
  redc_value *offset = offset_of(&b, access), *mask = redc_in_bounds(&b, access);
  redc_values operands = {0};
  redc_push_all(module, &operands, REDC_VALUES(redc_operand(access, 0), offset, mask));
  if (access->code == REDC_OP_WRITE)
    REDC_PUSH(module->arena, operands, redc_operand(access, 1));
  access->code = access->code == REDC_OP_WRITE ? REDC_OP_STORE : REDC_OP_LOAD;
  access->operands = operands;
}

// ---- The order of indices ----

// The indices along which the access has a stride exchange places. The others keep theirs.
static void sort_by_stride(redc_axes_of_nest *axes, const redc_op *access, redc_op *loop) {
  redc_values indices = redc_indices(loop);
  for (int i = 0; i < indices.count; i++) {
    for (int j = i + 1; j < indices.count; j++) {
      double stride = redc_walk_along(axes, access, indices.items[i]).stride;
      if (stride > 0 && redc_walk_along(axes, access, indices.items[j]).stride > stride)
        redc_swap_indices(loop, i, j);
    }
  }
}

// The heaviest access in the loop that is contiguous along one of its indices, if that is asked.
// A load that is heavy at all goes before any store.
static const redc_op *leading_access(redc_axes_of_nest *axes, const redc_op *loop,
                                     bool is_contiguous) {
  const redc_op *found = NULL;
  for (int i = 0; i < axes->accesses.count; i++) {
    redc_access access = axes->accesses.items[i];
    assert(access.op);
    if (!redc_is_inside(access.op, loop) ||
        (is_contiguous && redc_contiguous_index(axes, access.op, loop) < 0))
      continue;
    if (!redc_is_heavy(axes, access))
      return found || is_contiguous ? found : access.op;
    if (access.op->code == REDC_OP_LOAD && access.bytes * 4 >= axes->accesses.items[0].bytes)
      return access.op;
    found = found ? found : access.op;
  }
  return found;
}

static void order_indices(redc_axes_of_nest *axes, redc_op *loop) {
  if (redc_indices(loop).count < 2 || !redc_all_commute(loop->reducers) ||
      redc_couples_points(loop))
    return;
  const redc_op *leader = leading_access(axes, loop, false);
  if (leader)
    sort_by_stride(axes, leader, loop);
  leader = leading_access(axes, loop, true);
  if (leader)
    redc_make_fastest(loop, redc_contiguous_index(axes, leader, loop));
}

void redc_order_indices(redc_module *module, redc_sizes *sizes, redc_op *nest) {
  redc_axes_of_nest axes = redc_describe_axes(module, sizes, nest);
  REDC_EACH_SWEEP (sweep, nest)
    order_indices(&axes, sweep);
  order_indices(&axes, nest);
}

// ---- One index ----

typedef struct {
  redc_value *index, *begin, *extent;
} digit;

static digit digit_for(redc_builder *b, redc_facts *facts, redc_value *index) {
  redc_value *begin = NULL, *end = NULL;
  redc_index_bounds(index, &begin, &end);
  if (!begin)
    return (digit){index, redc_index(b, 0), end};
  // Not max(end - begin, 0): the difference of wild bounds can wrap.
  redc_value *extent = redc_binary(b, REDC_OP_SUB, redc_binary(b, REDC_OP_MAX, end, begin), begin);
  // Loaded bounds are clipped on one side each, so the extent's limit must be spelled out.
  redc_range points = redc_range_of(facts, index);
  if (points.low >= 0 && points.high < REDC_MAX_SIZE - 1 &&
      redc_range_of(facts, extent).high > points.high + 1)
    extent = redc_binary_by(b, REDC_OP_MIN, extent, points.high + 1);
  // Or a product with the other indices' extents would seem to wrap, and lose that limit.
  if (redc_indices(index->region->parent).count > 1 && redc_range_of(facts, extent).low < 0)
    extent = redc_binary_by(b, REDC_OP_MAX, extent, 0);
  return (digit){index, begin, extent};
}

static void define_digits(redc_module *module, redc_op *loop, const digit *digits, int count) {
  redc_region *body = loop->regions[0];
  body->arguments = (redc_values){0};
  redc_value *rest = redc_add_argument(module, body, redc_scalar(REDC_I64));
  redc_builder b = redc_builder_at_start(module, loop);
  redc_table mapping = redc_table_in(module);
  for (int i = count - 1; i >= 0; i--) {
    redc_value *place = i ? redc_binary(&b, REDC_OP_MOD, rest, digits[i].extent) : rest;
    // Idle threads go past the last row. What was proved of a lone row may be wild for those.
    if (loop->code == REDC_OP_NEST && redc_equals(digits[i].extent, 1))
      place = redc_index(&b, 0);
    redc_set(&mapping, digits[i].index, redc_binary(&b, REDC_OP_ADD, place, digits[i].begin));
    if (i)
      rest = redc_binary(&b, REDC_OP_FLOORDIV, rest, digits[i].extent);
  }
  redc_substitute(&mapping, body);
}

static void flatten(redc_module *module, redc_op *loop) {
  redc_facts facts = redc_facts_at(module, loop);
  redc_builder b = redc_builder_before(module, loop);
  redc_values indices = redc_indices(loop);
  digit *digits = REDC_ARRAY(module->arena, digit, indices.count);
  redc_value *points = redc_index(&b, 1);
  for (int i = 0; i < indices.count; i++) {
    digits[i] = digit_for(&b, &facts, indices.items[i]);
    points = redc_binary(&b, REDC_OP_MUL, points, digits[i].extent);
  }
  loop->operands.count = 0;
  if (loop->code == REDC_OP_REDUCE)
    REDC_PUSH(module->arena, loop->operands, redc_index(&b, 0));
  REDC_PUSH(module->arena, loop->operands, points);
  define_digits(module, loop, digits, indices.count);
}

void redc_linearize(redc_module *module, redc_op *nest) {
  REDC_WALK (op, nest->regions[0])
    if (op->code == REDC_OP_READ || op->code == REDC_OP_WRITE)
      linearize(module, op);
  redc_simplify_inside(module, nest);
}

void redc_flatten_indices(redc_module *module, redc_op *nest) {
  REDC_EACH_SWEEP (sweep, nest)
    if (!redc_ranks(sweep))
      flatten(module, sweep);
  flatten(module, nest);
  redc_simplify_inside(module, nest);
}

void redc_coalesce(redc_pass *pass, redc_op *nest) {
  // Masks are proved from the ranges of the old indices, so while those are still there.
  redc_linearize(pass->module, nest);
  redc_sizes sizes = redc_typical_sizes(pass->module, redc_parent_op(nest));
  redc_order_indices(pass->module, &sizes, nest);
  redc_flatten_indices(pass->module, nest);
}
