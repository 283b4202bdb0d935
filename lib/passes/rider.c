#include "passes/rider.h"

#include "ir/reducers.h"
#include "passes/nests.h"
#include "support/numbers.h"

enum { MAX_POINTS = 64 };

bool redc_find_rider(const redc_op *host, const redc_schedule *schedule, redc_rider *rider) {
  redc_op *nest = host->next, *sweep = redc_sweep_from(host->regions[0]->first);
  if (!nest || nest->code != REDC_OP_NEST || !redc_is_coalesced(nest) || !sweep ||
      !schedule->parts || schedule->layout != REDC_LAYOUT_ROW ||
      schedule->cluster * schedule->blocks > 1)
    return false;
  redc_op *reduce = redc_sweep_from(nest->regions[0]->first);
  redc_value *width = redc_point_count(sweep), *rows = redc_point_count(host);
  if (!reduce || reduce->code != REDC_OP_REDUCE || redc_sweep_from(reduce->next) ||
      !redc_is_constant(width) || !redc_is_constant(rows))
    return false;
  *rider = (redc_rider){.nest = nest, .reduce = reduce, .width = (int64_t)width->bits};
  return rider->width > 0 && rider->width <= (int64_t)MAX_POINTS * schedule->threads &&
         rider->width % ((int64_t)schedule->vector * schedule->run) == 0 &&
         redc_equals(redc_point_count(nest), rider->width * schedule->parts) &&
         redc_equals(redc_point_count(reduce), redc_ceil_div((int64_t)rows->bits, schedule->parts));
}

static int point_count(const redc_rider *rider) {
  int slots = rider->place->geometry.sweep_slots;
  return slots * (int)redc_ceil_div(rider->width / slots, rider->place->schedule.threads);
}

redc_values redc_rider_identity(redc_module *module, const redc_rider *rider) {
  redc_values state = {0};
  for (int i = 0; i < point_count(rider); i++)
    redc_push_all(module, &state, redc_identities(module, rider->reduce->reducers));
  return state;
}

// One of the thread's points, and so one of the rider's rows.
typedef struct {
  redc_table values;
  redc_value *exists;
} point;

static void copy_ops(redc_builder *b, point *at, const redc_op *first, const redc_op *end,
                     bool stores) {
  for (const redc_op *op = first; op != end; op = op->next) {
    bool is_known = op->results.count && redc_get(&at->values, redc_result(op));
    if (!is_known && op->code != REDC_OP_YIELD && (stores || !redc_has_effects(op)))
      redc_clone_masked(b, &at->values, op, at->exists, at->exists);
  }
}

// The row's digits are given outright, since past the row's end they could not be proved.
static point point_at(redc_builder *b, const redc_rider *rider, int number) {
  int slots = rider->place->geometry.sweep_slots;
  redc_piece piece = redc_piece_in_trip(b, rider->place, number / slots, rider->width);
  point at = {redc_table_in(b->module), redc_binary(b, REDC_OP_AND, rider->exists, piece.mask)};
  redc_value *row = redc_indices(rider->nest).items[0],
             *column = redc_binary_by(b, REDC_OP_ADD, piece.first, number % slots);
  redc_set(&at.values, row,
           redc_binary(b, REDC_OP_ADD, redc_binary_by(b, REDC_OP_MUL, rider->part, rider->width),
                       column));
  REDC_EACH_OP (op, rider->nest->regions[0])
    if ((op->code == REDC_OP_FLOORDIV || op->code == REDC_OP_MOD) && redc_operand(op, 0) == row &&
        redc_equals(redc_operand(op, 1), rider->width))
      redc_set(&at.values, redc_result(op), op->code == REDC_OP_MOD ? column : rider->part);
  return at;
}

redc_values redc_ride(redc_builder *b, const redc_rider *rider, redc_value *step,
                      redc_values state) {
  const redc_op *reduce = rider->reduce;
  redc_values next = {0};
  for (int i = 0; i < point_count(rider); i++) {
    point at = point_at(b, rider, i);
    redc_set(&at.values, redc_indices(reduce).items[0], step);
    copy_ops(b, &at, rider->nest->regions[0]->first, reduce, false);
    copy_ops(b, &at, reduce->regions[0]->first, NULL, false);
    redc_values element = redc_all_mapped(&at.values, redc_yielded(reduce->regions[0]));
    redc_push_all(b->module, &next,
                  redc_build_folds(b, reduce->reducers, redc_truth(b, true),
                                   redc_slice(state, next.count, element.count), &element, 1));
  }
  return next;
}

void redc_finish_ride(redc_builder *b, const redc_rider *rider, redc_values state) {
  redc_values results = rider->reduce->results;
  for (int i = 0; i < point_count(rider); i++) {
    point at = point_at(b, rider, i);
    redc_map_all(&at.values, results, redc_slice(state, i * results.count, results.count));
    copy_ops(b, &at, rider->nest->regions[0]->first, NULL, true);
  }
}
