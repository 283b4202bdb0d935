// split's prefetches. A team has no loads in flight while it combines, waits or stores, so with
// {ahead} it first asks the second-level cache for what it, or a later team, will load.
#include "passes/split.h"
#include "support/numbers.h"

enum { MAX_OFFSET_DEPTH = 12 };

// Whether a value comes from indices and what stands outside the scope alone.
static bool is_known_early(const redc_op *scope, const redc_value *value, int depth) {
  if (!redc_is_defined_inside(value, scope) || !value->op)
    return true;
  bool is_known = depth > 0 && redc_has(value->op, REDC_TRAIT_PURE);
  for (int i = 0; is_known && i < value->op->operands.count; i++)
    is_known = is_known_early(scope, redc_operand(value->op, i), depth - 1);
  return is_known;
}

void redc_prefetch_loads(splitter *s, const redc_op *scope, const redc_op *sweep, slot at,
                         bool of_streams) {
  redc_builder *b = &s->b;
  REDC_EACH_OP (op, sweep->regions[0]) {
    if (op->code != REDC_OP_LOAD || redc_is_stream(&s->summary, op) != of_streams ||
        !is_known_early(scope, redc_operand(op, 1), MAX_OFFSET_DEPTH) ||
        !is_known_early(scope, redc_operand(op, 2), MAX_OFFSET_DEPTH))
      continue;
    redc_value *offset = redc_recompute(b, &at.values, scope, redc_operand(op, 1));
    redc_value *mask = redc_recompute(b, &at.values, scope, redc_operand(op, 2));
    redc_build_op(
        b, REDC_OP_PREFETCH,
        REDC_VALUES(redc_operand(op, 0), offset, redc_binary(b, REDC_OP_AND, mask, at.exists)));
  }
}

static void prefetch_pieces(splitter *s, const redc_op *sweep, redc_value *row, redc_value *mask,
                            bool of_streams) {
  const redc_op *nest = redc_parent_op(sweep);
  if (redc_is_defined_inside(redc_point_count(sweep), nest))
    return;
  for (int trip = 0; trip < s->place.schedule.unroll; trip++) {
    redc_piece piece = redc_piece_in_trip(&s->b, &s->place, trip, redc_point_count(sweep), NULL);
    slot at = {redc_table_in(s->module), redc_binary(&s->b, REDC_OP_AND, mask, piece.mask), NULL};
    redc_set(&at.values, redc_indices(nest).items[0], row);
    redc_set(&at.values, redc_indices(sweep).items[0], piece.first);
    redc_prefetch_loads(s, nest, sweep, at, of_streams);
  }
}

// What all rows share is not loaded until a later sweep, where the first teams would wait for
// memory a second time.
static void prefetch_shared(splitter *s, const redc_op *nest, redc_value *row) {
  redc_value *is_first =
      redc_binary(&s->b, REDC_OP_AND, redc_binary_by(&s->b, REDC_OP_EQ, row, 0), s->rows[0].exists);
  redc_open_if(&s->b, is_first);
  REDC_EACH_SWEEP (sweep, nest)
    if (sweep != s->summary.lead_sweep)
      prefetch_pieces(s, sweep, redc_index(&s->b, 0), redc_truth(&s->b, true), false);
  redc_leave(&s->b);
}

void redc_prefetch_rows(splitter *s, const redc_op *nest) {
  const redc_schedule *schedule = &s->place.schedule;
  const redc_problem *problem = &s->summary.problem;
  if (!s->summary.lead_sweep || problem->scans || schedule->layout != REDC_LAYOUT_ROW)
    return;
  redc_value *row = redc_mapped(&s->rows[0].values, redc_indices(nest).items[0]);
  if (schedule->resident && problem->shared_bytes && !schedule->parts && schedule->batch == 1)
    prefetch_shared(s, nest, row);
  if (!schedule->ahead)
    return;
  row = redc_binary_by(&s->b, REDC_OP_ADD, row, schedule->ahead * redc_max(schedule->parts, 1));
  prefetch_pieces(s, s->summary.lead_sweep, row,
                  redc_binary(&s->b, REDC_OP_LT, row, redc_point_count(nest)), true);
}
