// simplify: folds constants, puts indices in normal form, moves invariant work out of loops, merges
// equal values and removes what is unused.
//
//   %a = add %j, 1                  %p = mul %j, 8
//   %b = mul %a, 8           =>     %q = add %p, 8
//   %v = load %x, %b, true          %v = load %x, %q, true
//   %w = load %x, %b, true
//
// Loads merge only while no other thread is waited for: how long a row stays in registers is up to
// keep-on-chip.
#include "passes/passes.h"
#include "passes/simplify/index_algebra.h"

#include "ir/expressions.h"
#include "ir/identities.h"
#include "ir/nests.h"
#include "passes/simplify/simplify.h"

typedef struct {
  redc_module *module;
  redc_arena *scratch;
  redc_facts facts;
  redc_table replacements, written;
  redc_expressions known; // the latest op that computes each value, with its phase as the note
  int phase;              // counts the ops that synchronise
  redc_op *current;       // new ops go before it
} simplifier;

// ---- Moving out of loops ----

static bool stands_in(const redc_value *value, const redc_region *region) {
  return (value->op ? value->op->parent : value->region) == region;
}

// A load can take a sweep's bounds with it, but a `for` may be all that guards it.
static bool may_leave(simplifier *s, const redc_op *op) {
  const redc_op *loop = redc_parent_op(op);
  if (!loop || (!redc_is_sweep(loop) && loop->code != REDC_OP_FOR))
    return false;
  for (int i = 0; i < op->operands.count; i++)
    if (stands_in(redc_operand(op, i), op->parent))
      return false;
  return redc_is_sweep(loop) || !redc_reads_memory(op) ||
         redc_range_of(&s->facts, redc_operand(loop, 0)).high <
             redc_range_of(&s->facts, redc_operand(loop, 1)).low;
}

static redc_value *settled_before(simplifier *s, redc_op *place, redc_opcode code, redc_value *left,
                                  redc_value *right);

// A load's mask may have been proved from the ranges of indices that its offset no longer uses.
static void mask_if_empty(simplifier *s, redc_op *load, redc_op *sweep) {
  redc_values indices = sweep->regions[0]->arguments;
  for (int i = 0; i < indices.count; i++) {
    redc_value *begin = NULL, *end = NULL, **mask = &load->operands.items[2];
    redc_index_bounds(indices.items[i], &begin, &end);
    begin = begin ? begin : redc_constant(s->module, REDC_I64, 0);
    if (redc_range_of(&s->facts, begin).high >= redc_range_of(&s->facts, end).low)
      *mask = settled_before(s, sweep, REDC_OP_AND, *mask,
                             settled_before(s, sweep, REDC_OP_LT, begin, end));
  }
}

static void leave_loops(simplifier *s, redc_op *op) {
  while (may_leave(s, op)) {
    redc_op *loop = redc_parent_op(op);
    if (op->code == REDC_OP_LOAD && redc_is_sweep(loop))
      mask_if_empty(s, op, loop);
    redc_remove(op);
    redc_insert(loop->parent, loop, op);
  }
}

// ---- Merging equal values ----

// The earlier op was met first, so it is enough that its region encloses the later one.
static bool dominates(const redc_op *earlier, const redc_op *later) {
  while (later && later->parent != earlier->parent)
    later = redc_parent_op(later);
  return later != NULL;
}

// An op that cannot stand in for this one is of no use to any later one, and so gives way to it.
static redc_op *earlier_twin(simplifier *s, redc_op *op) {
  redc_expression *known = redc_find_expression(&s->known, op, NULL, s->phase);
  if (known->op != op && dominates(known->op, op) &&
      (known->note == s->phase || !redc_reads_memory(op)))
    return known->op;
  known->op = op;
  known->note = s->phase;
  return NULL;
}

// Puts a movable op where it belongs, and returns it or the twin that has replaced it.
static redc_op *settle(simplifier *s, redc_op *op) {
  leave_loops(s, op);
  redc_op *twin = earlier_twin(s, op);
  if (twin)
    redc_remove(op);
  return twin ? twin : op;
}

static redc_value *settled_before(simplifier *s, redc_op *place, redc_opcode code, redc_value *left,
                                  redc_value *right) {
  redc_builder b = redc_builder_before(s->module, place);
  redc_op *before = place->previous;
  redc_value *value = redc_binary(&b, code, left, right);
  return place->previous == before ? value : redc_result(settle(s, value->op));
}

static redc_value *build_settled(void *context, redc_opcode code, redc_value *left,
                                 redc_value *right) {
  simplifier *s = context;
  return settled_before(s, s->current, code, left, right);
}

// ---- One op ----

static void replace(simplifier *s, redc_op *op, redc_values values) {
  redc_map_all(&s->replacements, op->results, values);
  redc_remove(op);
}

// Sums and products are put in normal form where they are used for something else. One that only
// becomes a float, such as a window's area, is shorter as it stands.
static redc_value *normalize_indices(simplifier *s, redc_op *op) {
  redc_opcode code = op->code;
  if (code == REDC_OP_ADD || code == REDC_OP_SUB || code == REDC_OP_MUL || code == REDC_OP_NEG ||
      code == REDC_OP_YIELD ||
      (code == REDC_OP_CAST && redc_is_float(redc_result(op)->type.element)))
    return NULL;
  redc_algebra algebra = {s->module, &s->facts, build_settled, s};
  bool is_binary = redc_has(op, REDC_TRAIT_ARITHMETIC) && op->operands.count == 2;
  redc_value *simpler =
      is_binary && redc_is_i64(redc_operand(op, 0)) ? redc_normal_binary(&algebra, op) : NULL;
  int count = code == REDC_OP_STORE ? 2 : op->operands.count;
  for (int i = 0; i < count && !simpler; i++)
    if (redc_is_i64(redc_operand(op, i)))
      op->operands.items[i] = redc_normal_form(&algebra, redc_operand(op, i));
  return simpler;
}

// A constant goes on the right. Masks go in one order, so that loads under equal ones can merge.
static bool is_out_of_order(const redc_value *left, const redc_value *right) {
  return redc_is_constant(left) ||
         (left->type.element == REDC_BOOL && !redc_is_constant(right) && left->id > right->id);
}

static redc_value *simpler_value(simplifier *s, redc_op *op) {
  redc_value **operands = op->operands.items;
  if (redc_has(op, REDC_TRAIT_COMMUTES) && is_out_of_order(operands[0], operands[1])) {
    redc_value *first = operands[0];
    operands[0] = operands[1];
    operands[1] = first;
  }
  redc_value *simpler = normalize_indices(s, op);
  if (simpler || op->results.count != 1)
    return simpler;
  return redc_simpler_value(s->module, op->code, redc_result(op)->type, op->operands);
}

static void simplify_region(simplifier *s, redc_region *region);

static void keep_one_branch(simplifier *s, redc_op *op, redc_region *branch) {
  redc_builder b = redc_builder_before(s->module, op);
  redc_values results = redc_yielded(branch);
  redc_op *before = op->previous;
  while (branch->first && branch->first->code != REDC_OP_YIELD)
    redc_move_before(&b, branch->first);
  s->current = before ? before->next : op->parent->first;
  if (s->current == op)
    s->current = op->next;
  replace(s, op, results);
}

static bool never_runs(simplifier *s, const redc_op *loop) {
  redc_value *begin = redc_operand(loop, 0), *end = redc_operand(loop, 1);
  return redc_range_of(&s->facts, begin).low >= redc_range_of(&s->facts, end).high;
}

static void simplify_regions(simplifier *s, redc_op *op) {
  if (op->code == REDC_OP_NEST || op->code == REDC_OP_LAUNCH)
    s->written = redc_written_buffers(s->module, op);
  for (int i = 0; i < 2 && op->regions[i]; i++)
    simplify_region(s, op->regions[i]);
}

// Returns the op to go on with.
static redc_op *simplify_op(simplifier *s, redc_op *op) {
  redc_op *next = op->next;
  s->current = op;
  redc_substitute_operands(&s->replacements, op);
  redc_value *simpler = simpler_value(s, op);
  if (simpler) {
    replace(s, op, REDC_VALUES(simpler));
  } else if (redc_has(op, REDC_TRAIT_PURE) || redc_is_stable_load(op, &s->written)) {
    redc_op *kept = settle(s, op);
    if (kept != op)
      redc_map_all(&s->replacements, op->results, kept->results);
  } else if (op->code == REDC_OP_STORE && redc_equals(redc_operand(op, 2), false)) {
    redc_remove(op);
  } else if (op->code == REDC_OP_FOR && never_runs(s, op)) {
    replace(s, op, redc_slice(op->operands, 3, op->results.count));
  } else if (op->code == REDC_OP_IF && redc_is_constant(redc_operand(op, 0))) {
    keep_one_branch(s, op, op->regions[!redc_operand(op, 0)->bits]);
    return s->current;
  } else if (op->regions[0]) {
    simplify_regions(s, op);
  } else {
    s->phase += redc_synchronises(op);
  }
  return next;
}

static void simplify_region(simplifier *s, redc_region *region) {
  for (redc_op *op = region->first; op;) {
    bool changes_facts = redc_is_guard(op) || op->code == REDC_OP_VARIANT;
    op = simplify_op(s, op);
    if (changes_facts && op)
      s->facts = redc_facts_at(s->module, op);
  }
}

// ---- Removing what is unused ----

static bool is_needed(const redc_op *op, const bool *used) {
  for (int i = 0; i < op->results.count; i++)
    if (used[op->results.items[i]->id])
      return true;
  return op->code == REDC_OP_YIELD || redc_has_effects(op);
}

static void remove_unused(redc_region *region, bool *used) {
  for (redc_op *op = region->last; op; op = op->previous) {
    if (!is_needed(op, used)) {
      redc_remove(op);
      continue;
    }
    for (int i = 0; i < 2 && op->regions[i]; i++)
      remove_unused(op->regions[i], used);
    for (int i = 0; i < op->operands.count; i++)
      used[redc_operand(op, i)->id] = true;
  }
}

static simplifier simplifier_at(redc_module *module, const redc_op *op) {
  redc_arena *scratch = redc_arena_create();
  return (simplifier){.module = module,
                      .scratch = scratch,
                      .facts = redc_facts_at(module, op),
                      .replacements = {.arena = scratch},
                      .known = {.arena = scratch},
                      .written = redc_table_in(module)};
}

static void finish(simplifier *s, redc_region *region) {
  remove_unused(region, REDC_ARRAY(s->scratch, bool, s->module->value_count));
  redc_arena_destroy(s->scratch);
}

void redc_simplify_inside(redc_module *module, redc_op *op) {
  simplifier s = simplifier_at(module, op);
  simplify_regions(&s, op);
  finish(&s, op->regions[0]);
}

void redc_simplify(redc_pass *pass, redc_op *first) {
  simplifier s = simplifier_at(pass->module, first);
  simplify_region(&s, pass->kernel->body);
  finish(&s, pass->kernel->body);
}
