// Questions about nests, and steps that several passes take on them. A sweep is a `reduce`, `map`
// or rank op that stands directly in a nest.
#ifndef REDC_IR_NESTS_H
#define REDC_IR_NESTS_H

#include "ir/motion.h"

static inline redc_values redc_indices(const redc_op *op) {
  return op->regions[0]->arguments;
}

static inline redc_values redc_subscripts(const redc_op *access) {
  int first = access->code == REDC_OP_WRITE ? 2 : 1;
  return redc_slice(access->operands, first, access->operands.count - first);
}

// How many points a coalesced nest or sweep has.
static inline redc_value *redc_point_count(const redc_op *op) {
  return redc_operand(op, op->operands.count - 1);
}

// The op itself if it is a sweep, else the next one in its region that is; null if there is none.
redc_op *redc_sweep_from(redc_op *op);

static inline redc_op *redc_first_sweep(const redc_op *nest) {
  return redc_sweep_from(nest->regions[0]->first);
}

#define REDC_EACH_SWEEP(sweep, nest)                                                               \
  for (redc_op *sweep = redc_first_sweep(nest); sweep; sweep = redc_sweep_from(sweep->next))

// The nest's sweep that an op stands in, at any depth, or null.
redc_op *redc_sweep_around(const redc_op *op);

int redc_count_ops(const redc_op *scope, redc_opcode code); // REDC_OP_COUNT counts all

static inline bool redc_is_guard(const redc_op *op) {
  return op->code == REDC_OP_GUARD || op->code == REDC_OP_GUARD_ALIGNED;
}

static inline bool redc_is_guarded(const redc_op *variant) {
  return redc_count_ops(variant, REDC_OP_GUARD) || redc_count_ops(variant, REDC_OP_GUARD_ALIGNED);
}

// The first rank op that stands directly in the nest, or null.
redc_op *redc_first_rank_op(const redc_op *nest);

// How many ranks a rank.list lists.
static inline redc_value *redc_list_length(const redc_op *list) {
  return redc_extents(redc_operand(list, 0)).items[1];
}

// The size of a sweep's groups, or 0 if it has no group.reduce.
int redc_group_size(const redc_op *sweep);

// Whether a point of the sweep needs the values at other points, as in a scan.
bool redc_couples_points(const redc_op *sweep);

// Keeps those of a reduce's reducers that have a result in `used`, which may be none.
void redc_drop_unused_reducers(redc_module *module, redc_op *reduce, const redc_table *used);

// Whether the nest has a {held} map, whose rows and points no rewrite may change.
bool redc_holds_rows(const redc_op *nest);

// The op that asks for the nest's rows to be binned, or null.
redc_op *redc_bin_of(const redc_op *nest);

// Whether the nest and its sweeps have one index each, counted from 0, and use no read or write.
bool redc_is_coalesced(const redc_op *nest);

// Whether some output may share the buffer's memory.
bool redc_is_overwritten(const redc_value *buffer);

void redc_swap_indices(redc_op *loop, int first, int second);
// Moves the index at `position` to the end of the loop's indices.
void redc_make_fastest(redc_op *loop, int position);
void redc_make_slowest(redc_op *loop, int position);

// Whether each subscript of a read or write is within its extent.
redc_value *redc_in_bounds(redc_builder *b, const redc_op *access);

// A temporary of one dimension, placed before the nest or launch that is to write it.
redc_value *redc_add_temporary(redc_module *module, redc_op *writer, const char *name,
                               redc_element element, redc_value *count);

// One of those for each field, of its element.
redc_values redc_add_temporaries(redc_module *module, redc_op *writer, const char *name,
                                 redc_values fields, redc_value *count);
// Adds a reducer and the fields that it is given at each point to a reduce. Returns its results.
redc_values redc_add_reducer_to(redc_module *module, redc_op *reduce, redc_reducer *reducer,
                                redc_values fields);

#endif
