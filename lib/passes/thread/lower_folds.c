// lower-folds: turns each `fold` into arithmetic. Folds that feed each other are joined first, and
// a built-in reducer then takes all their elements in a way that is cheaper than combining each:
//
//   sums of 8- and 16-bit integers   add_across (dp4a, dp2a)
//   sums of float products           long chains, each link of which becomes a multiply-add
//   min, max and bitwise ops         on whole tiles, as they were loaded
//   argmin, argmax                   the best value, then the first place that has it
//   variance                         sums of distances from the first element, and of their squares
//   sumexp, expmoment                the peak, then one exponential for each element
//   binned                           one move of the bins for all
#include "ir/binned_sum.h"
#include "ir/conditions.h"
#include "ir/nests.h"
#include "passes/passes.h"
#include "passes/simplify/simplify.h"

#include <assert.h>

enum { CHAINS = 4, MAX_JOINED_ELEMENTS = 64, MAX_WAITING_ELEMENTS = 16, MAX_ZERO_DEPTH = 8 };
// The least links of a chain. Each chain of products costs one instruction more, so those are long.
enum { LINKS = 4, PRODUCT_LINKS = 16 };

enum { FEW_POSITIONS = 4 }; // too few to be narrowed to one of several tiles

// A fold's elements, field by field.
typedef struct {
  redc_builder *b;
  redc_facts *facts;
  redc_reducer *reducer;
  redc_values state;
  redc_values *fields;
  int count;
  const redc_op *op;
} fold;

static bool is_fusable_product(const redc_builder *b, const redc_value *value) {
  return redc_is_float(value->type.element) && redc_defined_by(value, REDC_OP_MUL) && !b->exact &&
         !b->module->batch_invariant;
}

// In a few chains that do not wait for each other.
static redc_value *chained(redc_builder *b, redc_opcode code, redc_values values) {
  redc_value *chains[CHAINS] = {0};
  int products = 0;
  for (int i = 0; code == REDC_OP_ADD && i < values.count; i++)
    products += is_fusable_product(b, values.items[i]);
  int count = (int)redc_clamp(values.count / (products > 1 ? PRODUCT_LINKS : LINKS), 1, CHAINS);
  for (int i = 0; i < values.count; i++)
    chains[i % count] =
        i < count ? values.items[i] : redc_binary(b, code, chains[i % count], values.items[i]);
  for (int i = 1; i < count; i++)
    chains[0] = redc_binary(b, code, chains[0], chains[i]);
  return chains[0];
}

// ---- Elements that are still in their tiles ----

// Whether a cast keeps every value, and so their order and low bits.
static bool widens(redc_element from, redc_element to) {
  if (from == REDC_BOOL || redc_is_float(from) != redc_is_float(to) ||
      redc_element_bytes(to) <= redc_element_bytes(from))
    return false;
  return redc_is_float(from) || !redc_is_signed(from) || redc_is_signed(to);
}

static redc_op *source_slot(redc_value *value) {
  while (redc_defined_by(value, REDC_OP_CAST) &&
         widens(redc_operand(value->op, 0)->type.element, value->type.element))
    value = redc_operand(value->op, 0);
  return redc_defined_by(value, REDC_OP_EXTRACT);
}

// The tile whose slots, widened or not, are the next values.
static redc_value *tile_at(redc_values values, int first) {
  redc_op *start = source_slot(values.items[first]);
  redc_value *tile = start ? redc_operand(start, 0) : NULL;
  if (!tile || first + tile->type.slots > values.count || redc_type_bytes(tile->type) < 4 ||
      redc_element_bytes(tile->type.element) > 2)
    return NULL;
  for (int i = 0; i < tile->type.slots; i++) {
    redc_op *slot = source_slot(values.items[first + i]);
    if (!slot || redc_operand(slot, 0) != tile || slot->attributes[REDC_ATTR_SLOT] != i)
      return NULL;
  }
  return tile;
}

static bool has_packed_form(redc_opcode code, redc_element element) {
  if (code == REDC_OP_MIN || code == REDC_OP_MAX)
    return redc_element_bytes(element) == 2 || redc_is_integer(element);
  return code != REDC_OP_MUL && redc_is_integer(element);
}

// No instruction compares bytes, but the best of 16-bit numbers has the best high byte. So each
// word counts as it is, and shifted.
static redc_values as_high_bytes(redc_builder *b, redc_values tiles, redc_element half) {
  redc_type halves = redc_tile(half, 2);
  redc_values words = {0};
  for (int i = 0; i < tiles.count; i++) {
    for (int slot = 0; slot < tiles.items[i]->type.slots; slot += 4) {
      redc_value *word = redc_bitcast(b, REDC_U32, redc_extract(b, tiles.items[i], slot, 4));
      redc_value *raised = redc_binary_by(b, REDC_OP_SHL, word, 8);
      REDC_PUSH(b->module->arena, words, redc_build(b, REDC_OP_BITCAST, halves, REDC_VALUES(word)));
      REDC_PUSH(b->module->arena, words,
                redc_build(b, REDC_OP_BITCAST, halves, REDC_VALUES(raised)));
    }
  }
  return words;
}

static redc_value *across_tiles(redc_builder *b, redc_opcode code, redc_values tiles,
                                redc_element result) {
  if (code == REDC_OP_ADD) {
    redc_value *sum = redc_number(b, REDC_I32, 0);
    for (int i = 0; i < tiles.count; i++)
      sum = redc_binary(b, REDC_OP_ADD_ACROSS, sum, tiles.items[i]);
    return redc_cast(b, result, sum);
  }
  assert(tiles.count);
  redc_element element = tiles.items[0]->type.element;
  if ((code == REDC_OP_MIN || code == REDC_OP_MAX) && redc_element_bytes(element) == 1) {
    redc_element half = redc_is_signed(element) ? REDC_I16 : REDC_U16;
    redc_value *best = across_tiles(b, code, as_high_bytes(b, tiles, half), half);
    return redc_cast(b, result, redc_binary_by(b, REDC_OP_SHR, best, 8));
  }
  redc_value *tile = chained(b, code, tiles);
  while (redc_type_bytes(tile->type) > 4) {
    int half = tile->type.slots / 2;
    redc_value *low = redc_extract(b, tile, 0, half);
    tile = redc_binary(b, code, low, redc_extract(b, tile, half, half));
  }
  redc_values slots = {0};
  for (int i = 0; i < tile->type.slots; i++)
    REDC_PUSH(b->module->arena, slots, redc_cast(b, result, redc_extract(b, tile, i, 1)));
  return chained(b, code, slots);
}

// Of values in any order.
static redc_value *reduce_values(redc_builder *b, redc_opcode code, redc_values values) {
  redc_values tiles = {0}, scalars = {0};
  for (int i = 0; i < values.count;) {
    redc_value *tile = tile_at(values, i);
    bool packs = tile && has_packed_form(code, tile->type.element) &&
                 (!tiles.count || redc_same_type(tile->type, tiles.items[0]->type));
    if (packs)
      REDC_PUSH(b->module->arena, tiles, tile);
    else
      REDC_PUSH(b->module->arena, scalars, values.items[i]);
    i += packs ? tile->type.slots : 1;
  }
  if (tiles.count)
    REDC_PUSH(b->module->arena, scalars,
              across_tiles(b, code, tiles, values.items[0]->type.element));
  return chained(b, code, scalars);
}

// ---- The reducers ----

static redc_values combined(fold *f, redc_values right) {
  return redc_combine(f->b, REDC_ONLY(f->reducer), f->state, right);
}

static redc_values element_at(const fold *f, int position) {
  redc_values element = {0};
  for (int field = 0; field < f->state.count; field++)
    REDC_PUSH(f->b->module->arena, element, f->fields[field].items[position]);
  return element;
}

static redc_values one_by_one(fold *f) {
  for (int i = 0; i < f->count; i++)
    f->state = combined(f, element_at(f, i));
  return f->state;
}

static redc_value *as_index(redc_value *position) {
  const redc_op *cast = redc_defined_by(position, REDC_OP_CAST);
  return cast && redc_is_i64(redc_operand(cast, 0)) ? redc_operand(cast, 0) : position;
}

// How far each position is past the first, if those are small ascending constants.
static bool find_distances(const fold *f, redc_values positions, int32_t *distances) {
  redc_value *first = NULL;
  for (int i = 0; i < f->count; i++) {
    redc_value *position = as_index(positions.items[i]);
    first = i ? first : position;
    redc_polynomial distance = redc_difference(f->facts, position, first);
    if (distance.count || distance.constant >= INT32_MAX ||
        (i && distance.constant <= distances[i - 1]))
      return false;
    distances[i] = (int32_t)distance.constant;
  }
  return true;
}

// Whether each element is `select condition, fields, identity`, as the `if` of a reduction gives.
static bool take_conditions(const fold *f, redc_values *conditions, redc_values *positions) {
  for (int i = 0; i < f->count; i++) {
    const redc_op *value = redc_defined_by(f->fields[0].items[i], REDC_OP_SELECT),
                  *position = redc_defined_by(f->fields[1].items[i], REDC_OP_SELECT);
    if (!value || !position || redc_operand(value, 0) != redc_operand(position, 0) ||
        !redc_same_values(REDC_VALUES(redc_operand(value, 2), redc_operand(position, 2)),
                          f->reducer->identity))
      return false;
    REDC_PUSH(f->b->module->arena, *conditions, redc_operand(position, 0));
    REDC_PUSH(f->b->module->arena, *positions, redc_operand(position, 1));
  }
  return true;
}

// How many of the values make a tile, if they are all like tiles of 16-bit elements; else 0.
static int slots_in_each_tile(redc_values values, const int32_t *distances) {
  redc_value *first = tile_at(values, 0);
  int slots = first && redc_element_bytes(first->type.element) == 2 ? first->type.slots : 0;
  for (int i = 0; slots && i < values.count; i++) {
    redc_value *tile = tile_at(values, i - (i % slots));
    if (!tile || !redc_same_type(tile->type, first->type) ||
        distances[i] != distances[i - (i % slots)] + distances[i % slots])
      return 0;
  }
  return slots;
}

// Gives the best value. Choosing among packed tiles is cheaper than among their elements, so where
// it can, it leaves only the values of the first tile that holds it, and says where that starts.
static redc_value *narrow_to_a_tile(redc_builder *b, redc_opcode better, redc_values *values,
                                    const int32_t *distances, redc_value **start) {
  int slots = slots_in_each_tile(*values, distances);
  if (slots < 4 || slots == values->count)
    return reduce_values(b, better, *values);
  int last = values->count - slots;
  redc_value *best = reduce_values(b, better, redc_slice(*values, last, slots)),
             *chosen = tile_at(*values, last);
  *start = redc_number(b, REDC_I32, distances[last]);
  for (int first = last - slots; first >= 0; first -= slots) {
    redc_value *own = reduce_values(b, better, redc_slice(*values, first, slots));
    best = redc_binary(b, better, own, best);
    redc_value *wins = redc_matches_best(b, own, best);
    chosen = redc_select(b, wins, tile_at(*values, first), chosen);
    *start = redc_select(b, wins, redc_number(b, REDC_I32, distances[first]), *start);
  }
  *values = (redc_values){0};
  for (int i = 0; i < slots; i++)
    REDC_PUSH(b->module->arena, *values,
              redc_cast(b, best->type.element, redc_extract(b, chosen, i, 1)));
  return best;
}

// Whether the state is only this fold's earlier trips, whose positions were all lower.
static bool ascends(const fold *f, int32_t span) {
  const redc_op *loop = redc_parent_op(f->op);
  int field =
      loop->code == REDC_OP_FOR ? redc_position(redc_indices(loop), f->state.items[0]) - 1 : -1;
  if (field < 0 || field + 2 > loop->results.count ||
      !redc_same_values(redc_slice(redc_indices(loop), field + 1, 2), f->state) ||
      !redc_same_values(redc_slice(loop->operands, field + 3, 2), f->reducer->identity) ||
      !redc_same_values(redc_slice(redc_yielded(loop->regions[0]), field, 2), f->op->results))
    return false;
  redc_value *trip = redc_indices(loop).items[0];
  redc_polynomial first = redc_polynomial_of(f->facts, as_index(f->fields[1].items[0]));
  for (const redc_term *term = first.terms; term < first.terms + first.count; term++)
    for (int i = 0; i < term->degree; i++)
      if (redc_is_defined_inside(term->atoms[i], loop) &&
          (term->atoms[i] != trip || term->degree > 1))
        return false;
  redc_range positions = redc_polynomial_range(f->facts, first);
  return positions.low >= 0 && positions.high < INT32_MAX - span &&
         redc_coefficient(first, trip) > span / (int64_t)redc_operand(loop, 2)->bits;
}

// A later position wins only with a better value, or if the state has no position yet.
static redc_values followed_by(fold *f, redc_opcode better, redc_value *value,
                               redc_value *position) {
  redc_builder *b = f->b;
  redc_value *old = f->state.items[0], *best = redc_binary(b, better, old, value);
  redc_value *was_number = redc_binary(b, REDC_OP_EQ, old, old);
  redc_value *wins = redc_binary(b, REDC_OP_AND, was_number, redc_binary(b, REDC_OP_NE, best, old));
  redc_value *earliest = redc_binary(b, REDC_OP_MIN, f->state.items[1], position);
  redc_values state = {0};
  redc_push_all(b->module, &state, REDC_VALUES(best, redc_select(b, wins, position, earliest)));
  return state;
}

// From the last element back, so that no condition has to wait for the best value.
static redc_values fold_chosen_positions(fold *f, redc_opcode better, int32_t *distances) {
  redc_builder *b = f->b;
  redc_values conditions = {0}, positions = {0};
  if (!take_conditions(f, &conditions, &positions) || !find_distances(f, positions, distances))
    return one_by_one(f);
  redc_value *none = redc_number(b, REDC_I32, -1), *distance = none,
             *best = f->reducer->identity.items[0];
  for (int i = f->count - 1; i >= 0; i--) {
    redc_value *value = f->fields[0].items[i];
    best = redc_binary(b, better, value, best);
    redc_value *wins =
        redc_binary(b, REDC_OP_AND, redc_binary(b, REDC_OP_EQ, value, best), conditions.items[i]);
    wins = redc_binary(b, REDC_OP_OR, wins, redc_binary(b, REDC_OP_NE, value, value));
    distance = redc_select(b, wins, redc_number(b, REDC_I32, distances[i]), distance);
  }
  redc_value *position = redc_binary(b, REDC_OP_ADD, positions.items[0],
                                     redc_cast(b, positions.items[0]->type.element, distance));
  return combined(f, REDC_VALUES(best, redc_select(b, redc_binary(b, REDC_OP_EQ, distance, none),
                                                   f->reducer->identity.items[1], position)));
}

static redc_values fold_positions(fold *f) {
  redc_builder *b = f->b;
  redc_values values = f->fields[0], positions = f->fields[1];
  int32_t *distances = REDC_ARRAY(b->module->arena, int32_t, f->count);
  redc_opcode better = f->reducer->kind == REDC_REDUCER_ARGMIN ? REDC_OP_MIN : REDC_OP_MAX;
  if (!find_distances(f, positions, distances))
    return fold_chosen_positions(f, better, distances);
  redc_value *start = redc_number(b, REDC_I32, 0);
  redc_value *best = narrow_to_a_tile(b, better, &values, distances, &start);

  // A few positions are chosen from as they are, since a thread's rows have them in common.
  bool by_distance = f->count > FEW_POSITIONS;
  redc_value *choice = NULL;
  for (int i = values.count - 1; i >= 0; i--) {
    redc_value *own = by_distance ? redc_number(b, REDC_I32, distances[i]) : positions.items[i];
    choice =
        choice ? redc_select(b, redc_matches_best(b, values.items[i], best), own, choice) : own;
  }
  if (by_distance)
    choice = redc_binary(
        b, REDC_OP_ADD, positions.items[0],
        redc_cast(b, positions.items[0]->type.element, redc_binary(b, REDC_OP_ADD, choice, start)));
  return ascends(f, distances[f->count - 1]) ? followed_by(f, better, best, choice)
                                             : combined(f, REDC_VALUES(best, choice));
}

// Whether the loops around a fold give it so few elements that one chain can take them all.
static bool folds_few(redc_facts *facts, const redc_op *op) {
  enum { FEW = REDC_MAX_CHAIN / 4 }; // a trip may have several folds
  int64_t elements = op->operands.count - 2;
  if (redc_is_constant(redc_operand(op, 1)))
    return true;
  for (; elements <= FEW && (op = redc_enclosing(op, REDC_OP_FOR));) {
    redc_polynomial span = redc_difference(facts, redc_operand(op, 1), redc_operand(op, 0));
    elements *= redc_ceil_div(redc_clamp(redc_polynomial_range(facts, span).high, 1, INT32_MAX),
                              (int64_t)redc_operand(op, 2)->bits);
  }
  return elements <= FEW;
}

static redc_values fold_sum(fold *f) {
  redc_values terms = f->state, sum = {0};
  if (!is_fusable_product(f->b, f->fields[0].items[0]) || !folds_few(f->facts, f->op))
    return combined(f, REDC_VALUES(reduce_values(f->b, REDC_OP_ADD, f->fields[0])));
  redc_push_all(f->b->module, &terms, f->fields[0]);
  REDC_PUSH(f->b->module->arena, sum, chained(f->b, REDC_OP_ADD, terms));
  return sum;
}

static bool all_equal(const fold *f, int field, double number) {
  for (int i = 0; i < f->count; i++)
    if (f->fields[field].items[i] != redc_number(f->b, f->state.items[field]->type.element, number))
      return false;
  return true;
}

// Distances from an element, unlike the elements, do not cancel when the mean is large.
static redc_values fold_variance(fold *f) {
  if (!all_equal(f, 0, 1) || !all_equal(f, 2, 0) || !all_equal(f, 3, 0))
    return one_by_one(f);
  redc_builder *b = f->b;
  redc_value *pivot = f->fields[1].items[0];
  redc_element element = pivot->type.element;
  redc_value *count = redc_number(b, element, f->count);
  redc_value *share = redc_number(b, element, 1.0 / f->count);
  redc_values shares = {0}, squares = {0};
  for (int i = 1; i < f->count; i++) {
    redc_value *distance = redc_binary(b, REDC_OP_SUB, f->fields[1].items[i], pivot);
    // Added up before they are divided, the distances could overflow.
    REDC_PUSH(b->module->arena, shares, redc_binary(b, REDC_OP_MUL, distance, share));
    REDC_PUSH(b->module->arena, squares, redc_binary(b, REDC_OP_MUL, distance, distance));
  }
  redc_value *offset = chained(b, REDC_OP_ADD, shares);
  redc_value *excess =
      redc_binary(b, REDC_OP_MUL, redc_binary(b, REDC_OP_MUL, offset, count), offset);
  redc_value *spread = redc_binary(b, REDC_OP_SUB, chained(b, REDC_OP_ADD, squares), excess);
  return combined(f, REDC_VALUES(count, pivot, offset, spread));
}

static redc_value *largest(fold *f, int field) {
  return redc_binary(f->b, REDC_OP_MAX, f->state.items[field],
                     reduce_values(f->b, REDC_OP_MAX, f->fields[field]));
}

// The right factor of a weight scales the exponential, which other weights may then share.
static redc_value *weighted(redc_builder *b, redc_value *x, redc_value *weight, redc_value *base) {
  const redc_op *product = redc_defined_by(weight, REDC_OP_MUL);
  if (!product)
    return redc_rescaled(b, x, weight, base);
  return redc_binary(b, REDC_OP_MUL, redc_rescaled(b, x, redc_operand(product, 1), base),
                     redc_operand(product, 0));
}

static redc_values fold_sumexp(fold *f) {
  redc_builder *b = f->b;
  redc_value *peak = largest(f, 0), *base = redc_finite_or_zero(b, peak);
  redc_values terms = {0};
  for (int i = 0; i < f->count; i++)
    REDC_PUSH(b->module->arena, terms,
              weighted(b, f->fields[0].items[i], f->fields[1].items[i], base));
  if (!redc_same_values(f->state, f->reducer->identity))
    REDC_PUSH(b->module->arena, terms,
              redc_rescaled(b, f->state.items[0], f->state.items[1], base));
  redc_values state = {0};
  redc_push_all(b->module, &state, REDC_VALUES(peak, chained(b, REDC_OP_ADD, terms)));
  return state;
}

static redc_values fold_expmoment(fold *f) {
  redc_builder *b = f->b;
  redc_values state = fold_sumexp(f), terms = {0};
  redc_value *pivot = largest(f, 2), *centre = redc_finite_or_zero(b, pivot),
             *base = redc_finite_or_zero(b, state.items[0]);
  for (int i = 0; i < f->count; i++)
    REDC_PUSH(b->module->arena, terms,
              redc_rescaled_moment(b, element_at(f, i).items, base, centre));
  if (!redc_same_values(f->state, f->reducer->identity))
    REDC_PUSH(b->module->arena, terms, redc_rescaled_moment(b, f->state.items, base, centre));
  redc_push_all(b->module, &state, REDC_VALUES(pivot, chained(b, REDC_OP_ADD, terms)));
  return state;
}

static redc_values fold_binned(fold *f) {
  redc_values *terms = REDC_ARRAY(f->b->module->arena, redc_values, f->count + 1);
  terms[0] = f->state;
  for (int i = 0; i < f->count; i++)
    terms[i + 1] = element_at(f, i);
  return redc_add_binned(f->b, terms, f->count + 1);
}

static redc_values fold_elements(fold *f) {
  if (f->count < 2 && !(f->count && f->reducer->kind == REDC_REDUCER_SUMEXP))
    return one_by_one(f);
  switch (f->reducer->kind) {
  case REDC_REDUCER_USER:
  case REDC_REDUCER_FIRST:
  case REDC_REDUCER_LAST:
  case REDC_REDUCER_MOMENTS: return one_by_one(f);
  case REDC_REDUCER_ARGMIN:
  case REDC_REDUCER_ARGMAX: return fold_positions(f);
  case REDC_REDUCER_SUM: return fold_sum(f);
  case REDC_REDUCER_VARIANCE: return fold_variance(f);
  case REDC_REDUCER_SUMEXP: return fold_sumexp(f);
  case REDC_REDUCER_EXPMOMENT: return fold_expmoment(f);
  case REDC_REDUCER_BINNED: return fold_binned(f);
  default:
    return combined(f, REDC_VALUES(reduce_values(f->b, redc_reducer_op(f->reducer), f->fields[0])));
  }
}

static redc_values lower_fold(void *facts, redc_builder *b, redc_op *op) {
  int fields = op->results.count;
  redc_values state = redc_slice(op->operands, 1, fields);
  fold f = {b,
            facts,
            op->reducers.items[0],
            state,
            REDC_ARRAY(b->module->arena, redc_values, fields),
            ((op->operands.count - 1) / fields) - 1,
            op};
  for (int i = 0; i < f.count * fields; i++)
    REDC_PUSH(b->module->arena, f.fields[i % fields], redc_operand(op, 1 + fields + i));
  b->exact = b->module->precise;
  return redc_select_all(b, redc_operand(op, 0), fold_elements(&f), state);
}

static bool is_zero_unless(redc_facts *facts, const redc_value *value, redc_value *mask,
                           int depth) {
  if (value->type.element == REDC_F8E8M0) // it has no zero
    return false;
  if (redc_defined_by(value, REDC_OP_CAST) || redc_defined_by(value, REDC_OP_EXTRACT))
    return is_zero_unless(facts, redc_operand(value->op, 0), mask, depth);
  const redc_op *op = value->op;
  if (redc_is_constant(value))
    return redc_is_float(value->type.element)
               ? redc_float_value(value->type.element, value->bits) == 0
               : !value->bits;
  if (op && op->code == REDC_OP_LOAD)
    return redc_implies(facts, redc_conjuncts(facts, redc_operand(op, 2)), mask, true);
  bool is_zero =
      depth && op && op->code == REDC_OP_FOLD && op->reducers.items[0]->kind == REDC_REDUCER_SUM;
  for (int i = 1; is_zero && i < op->operands.count; i++)
    is_zero = is_zero_unless(facts, redc_operand(op, i), mask, depth - 1);
  return is_zero;
}

// A sum of loads that give zeros where its mask fails needs no mask. That frees a predicate for
// each load, and ptxas delays loads when it runs out of those.
static void drop_needless_mask(redc_module *module, redc_facts *facts, redc_op *op) {
  redc_reducer_kind kind = op->reducers.items[0]->kind;
  if ((kind != REDC_REDUCER_SUM && kind != REDC_REDUCER_BINNED) ||
      redc_is_constant(redc_operand(op, 0)))
    return;
  for (int i = 1 + op->results.count; i < op->operands.count; i++)
    if (!is_zero_unless(facts, redc_operand(op, i), redc_operand(op, 0), MAX_ZERO_DEPTH))
      return;
  op->operands.items[0] = redc_constant(module, REDC_BOOL, true);
}

// Elements wait for their peak in a register each, unless they are still in their tiles.
static int most_elements(const redc_op *op) {
  redc_reducer_kind kind = op->reducers.items[0]->kind;
  bool waits = (kind == REDC_REDUCER_SUMEXP || kind == REDC_REDUCER_EXPMOMENT) &&
               op->operands.count > 1 + op->results.count &&
               !source_slot(redc_operand(op, 1 + op->results.count));
  return waits ? MAX_WAITING_ELEMENTS : MAX_JOINED_ELEMENTS;
}

// Gives a fold the elements of the one that feeds it, which is then most likely unused.
static void join_with_feeder(redc_module *module, redc_op *op) {
  int fields = op->results.count;
  redc_op *feeder = redc_defined_by(redc_operand(op, 1), REDC_OP_FOLD);
  if (!feeder || feeder->parent != op->parent ||
      feeder->reducers.items[0] != op->reducers.items[0] ||
      redc_operand(feeder, 0) != redc_operand(op, 0) ||
      !redc_same_values(feeder->results, redc_slice(op->operands, 1, fields)) ||
      feeder->operands.count + op->operands.count > (most_elements(op) + 4) * fields)
    return;
  redc_values operands = {0};
  redc_push_all(module, &operands, feeder->operands);
  redc_push_all(module, &operands,
                redc_slice(op->operands, 1 + fields, op->operands.count - 1 - fields));
  op->operands = operands;
}

void redc_lower_folds(redc_pass *pass, redc_op *launch) {
  redc_facts facts = redc_facts_at(pass->module, launch);
  REDC_WALK (op, launch->regions[0])
    if (op->code == REDC_OP_FOLD) {
      drop_needless_mask(pass->module, &facts, op);
      join_with_feeder(pass->module, op);
    }
  redc_simplify_inside(pass->module, launch);
  facts = redc_facts_at(pass->module, launch);
  redc_replace_each(pass->module, launch, REDC_OP_FOLD, lower_fold, &facts);
}
