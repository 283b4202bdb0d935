// The sampler's walk over a nest. It deals rows and points out as split does.
#include "plan/sampler.h"

#include "ir/arithmetic.h"
#include "ir/nests.h"
#include "support/numbers.h"

#include <math.h>

// The sample is cut to these, since planning must be quick.
enum { MAX_SLOTS = 64, MAX_POINTS = 2048, MAX_INNER_TRIPS = 4 };
// A thread's place, its addresses and the arithmetic under way.
enum { BASE_REGISTERS = 20, USUAL_LIVE_VALUES = 2, BASE_INSTRUCTIONS = 16, LOOP_INSTRUCTIONS = 4 };
// A thread that takes one tile of a scan has no loop, and no carry.
enum { TILE_BASE_REGISTERS = 16 };
enum { NEAR_LOADS = 256 };
enum { SAMPLED_PLACE = 383 }; // in thousandths of the grid
// A buffer that all rows read stays in a multiprocessor's cache if it is no larger.
enum { CACHED_BYTES = 96 << 10 };

static double warps_of(const redc_sampler *s, const redc_level *level) {
  int warps = s->threads / REDC_WARP_SIZE;
  return level->weight * warps;
}

// ---- Values ----

static redc_sampled *define(redc_sampler *s, const redc_value *value, int slots) {
  redc_sampled *sampled = REDC_NEW(s->arena, redc_sampled);
  sampled->slots = slots;
  sampled->names = REDC_ARRAY(s->arena, uint64_t, slots);
  if (redc_get(&s->in_offsets, value))
    sampled->numbers = REDC_ARRAY(s->arena, int64_t, slots * s->threads);
  redc_set(&s->values, value, sampled);
  return sampled;
}

static const int64_t *numbers_in(const redc_sampler *s, const redc_sampled *value, int slot) {
  return value->numbers + ((ptrdiff_t)(slot % value->slots) * s->threads);
}

// What comes from outside the nest is the same everywhere.
static const redc_sampled *sampled(redc_sampler *s, const redc_value *value) {
  redc_sampled *known = redc_get(&s->values, value);
  if (known)
    return known;
  known = define(s, value, 1);
  known->names[0] = (uint64_t)value->id;
  int64_t number = known->numbers ? redc_typical(s->sizes, value) : 0;
  for (int thread = 0; known->numbers && thread < s->threads; thread++)
    known->numbers[thread] = number;
  return known;
}

// Most offsets are made of these alone, so they have loops of their own.
static void compute(const redc_sampler *s, const redc_op *op, const int64_t *const *in,
                    int64_t *out) {
  const redc_value *last = redc_operand(op, op->operands.count - 1);
  redc_element type = redc_result(op)->type.element;
  const int64_t *a = in[0], *b = in[1], *c = in[2];
  int threads = s->threads;
  if (type == REDC_I64 && op->code == REDC_OP_ADD) {
    for (int t = 0; t < threads; t++)
      out[t] = (int64_t)((uint64_t)a[t] + (uint64_t)b[t]);
  } else if (type == REDC_I64 && op->code == REDC_OP_MUL) {
    for (int t = 0; t < threads; t++)
      out[t] = (int64_t)((uint64_t)a[t] * (uint64_t)b[t]);
  } else {
    for (int t = 0; t < threads; t++) {
      uint64_t operands[] = {(uint64_t)a[t], (uint64_t)b[t], (uint64_t)c[t]};
      bool repeats = t && a[t] == a[t - 1] && b[t] == b[t - 1] && c[t] == c[t - 1];
      out[t] = repeats ? out[t - 1]
                       : (int64_t)redc_compute(op->code, type, last->type.element, operands);
    }
  }
}

// The bounds of ragged rows ascend by their mean length. Any other loaded subscript is scattered,
// but like a mesh's neighbours or a sparse matrix's columns, it stays near those loaded near it.
static void invent(const redc_sampler *s, const redc_op *op, const int64_t *from, int64_t *out) {
  bool is_bound = s->summary->features.ragged && redc_parent_op(op)->code == REDC_OP_NEST;
  for (int t = 0; t < s->threads; t++)
    out[t] = is_bound ? (int64_t)((uint64_t)from[t] * (uint64_t)s->summary->features.length)
                      : (int64_t)((redc_mix((uint64_t)from[t] / NEAR_LOADS, 1) >> 44) +
                                  (redc_mix((uint64_t)from[t], 2) % NEAR_LOADS));
}

// A loaded subscript that is clamped to its tensor is taken to have been somewhere inside it.
static void wrap(const redc_sampler *s, const int64_t *const *in, int64_t *out) {
  for (int t = 0; t < s->threads; t++)
    out[t] = in[0][t] > in[1][t] && in[1][t] > 0 ? in[0][t] % in[1][t] : out[t];
}

static void compute_numbers(redc_sampler *s, const redc_op *op, redc_sampled *result) {
  bool is_arithmetic = redc_has(op, REDC_TRAIT_ARITHMETIC);
  const redc_sampled *operands[3] = {result, result, result};
  for (int i = 0; is_arithmetic && i < 3; i++)
    operands[i] = sampled(s, redc_operand(op, i < op->operands.count ? i : 0));
  for (int slot = 0; slot < result->slots; slot++) {
    int64_t *out = result->numbers + ((ptrdiff_t)slot * s->threads);
    const int64_t *in[3];
    for (int i = 0; i < 3; i++)
      in[i] = numbers_in(s, operands[i], slot);
    if (is_arithmetic)
      compute(s, op, in, out);
    else if (op->code == REDC_OP_LOAD)
      invent(s, op, numbers_in(s, sampled(s, redc_operand(op, 1)), slot), out);
    if (op->code == REDC_OP_MIN && result->is_irregular && redc_is_of_sizes(redc_operand(op, 1)))
      wrap(s, in, out);
    // A running count, as of the elements that are kept, gives each point a place of its own.
    for (int t = 0; op->code == REDC_OP_PREFIX && t < s->threads; t++)
      out[t] = ((int64_t)slot * s->threads) + t;
    result->names[slot] = redc_mix((uint64_t)out[0], (uint64_t)op->code);
  }
}

// Slots share a quotient only if the divisor is whole vectors, or a vector whole divisors.
static bool breaks_vectors(redc_sampler *s, const redc_op *op) {
  return (op->code == REDC_OP_FLOORDIV || op->code == REDC_OP_MOD) &&
         redc_divisor_of(&s->summary->facts, redc_operand(op, 1)) % s->schedule.vector &&
         !(redc_is_constant(redc_operand(op, 1)) &&
           redc_is_power_of_two((int64_t)redc_operand(op, 1)->bits));
}

// Returns how many different values the op has in the first thread, of those not yet computed.
static int define_results(redc_sampler *s, const redc_op *op, int slots) {
  redc_sampled like = {.slots = 1, .is_irregular = op->code == REDC_OP_LOAD};
  uint64_t *names = REDC_ARRAY(s->arena, uint64_t, slots);
  for (int i = 0; i < op->operands.count - (op->code == REDC_OP_LOAD); i++) {
    const redc_sampled *operand = sampled(s, redc_operand(op, i));
    like.slots = (int)redc_max(like.slots, operand->slots);
    like.depth = (int)redc_max(like.depth, operand->depth);
    like.is_irregular |= operand->is_irregular;
    for (int slot = 0; slot < slots; slot++)
      names[slot] = redc_mix(names[slot], operand->names[slot % operand->slots]);
  }
  int fresh = 0;
  for (int i = 0; i < op->results.count; i++) {
    redc_sampled *result = define(s, op->results.items[i], like.slots);
    result->depth = like.depth + (op->code == REDC_OP_LOAD);
    result->is_irregular = like.is_irregular || breaks_vectors(s, op);
    for (int slot = 0; slot < like.slots; slot++)
      result->names[slot] = redc_mix(names[slot], op->code + ((uint64_t)i * REDC_OP_COUNT));
    if (result->numbers)
      compute_numbers(s, op, result);
    for (int slot = 0; !i && slot < like.slots; slot++)
      fresh += redc_add_key(&s->computed, result->names[slot]);
  }
  return fresh;
}

// ---- Ops ----

static void sample_ops(redc_sampler *s, const redc_region *region, redc_level *level);

// Regular indices and their masks are computed once for a vector, and constant steps are free.
static double times_computed(redc_sampler *s, const redc_op *op, const redc_level *level,
                             int fresh) {
  if (!op->operands.count || !op->results.count || sampled(s, redc_result(op))->is_irregular ||
      redc_is_float(redc_result(op)->type.element) ||
      redc_element_bytes(redc_operand(op, 0)->type.element) % 8 > 1)
    return fresh;
  if (op->code == REDC_OP_ADD && redc_is_constant(redc_operand(op, 1)))
    return 0;
  int vector = s->schedule.vector * s->schedule.run;
  return fmin(fresh, (double)redc_ceil_div(level->slots, vector));
}

static void add_access(redc_sampler *s, const redc_op *op, redc_level *level) {
  const redc_sampled *offset = sampled(s, redc_operand(op, 1));
  for (int slot = 0; slot < (int)redc_max(offset->slots, 1); slot++)
    if (level->exists[(ptrdiff_t)slot * s->threads])
      REDC_PUSH(s->arena, level->accesses,
                (redc_element_access){op, numbers_in(s, offset, slot),
                                      level->exists + ((ptrdiff_t)slot * s->threads),
                                      slot * level->trips / level->slots});
  if (op->code == REDC_OP_LOAD)
    level->depth = (int)redc_max(level->depth, offset->depth + 1);
}

// Sums of the same exponentials compute them once.
static void count_folds(redc_sampler *s, redc_reducers reducers, redc_values fields, double times) {
  for (int i = 0, field = 0; i < reducers.count; field += reducers.items[i++]->identity.count) {
    redc_cost cost = redc_cost_of_folding(reducers.items[i], fields.items[field]);
    bool shares = cost.special > 0 && redc_position(fields, fields.items[field]) < field;
    redc_add_cost(&s->work.cost, shares ? (redc_cost){2, 0, 0} : cost, times);
  }
}

// Each step among lanes shuffles every field and combines them, and warps and blocks take more.
static void count_team(redc_sampler *s, redc_reducers reducers, double times) {
  int lanes = (int)redc_clamp(REDC_WARP_SIZE / s->geometry.stride, 1, s->geometry.team);
  double steps = log2(lanes) + (s->geometry.team * s->geometry.spread > lanes ? 2.5 : 0) +
                 ((s->schedule.cluster - 1) / 2.0);
  for (int i = 0; i < reducers.count; i++) {
    double shuffles = times * steps * reducers.items[i]->identity.count;
    redc_add_cost(&s->work.cost, redc_cost_of_combining(reducers.items[i]), times * steps);
    s->work.cost.instructions += shuffles;
    s->work.wavefronts += shuffles;
  }
}

// A loop in one thread: its first trips stand for all.
static void sample_loop(redc_sampler *s, const redc_op *loop, redc_level *outer) {
  const redc_value *index = redc_indices(loop).items[0];
  double all =
      ceil((double)redc_typical_extent(s->sizes, index) / (double)redc_operand(loop, 2)->bits);
  int trips = (int)fmin(all, MAX_INNER_TRIPS);
  redc_level level = {outer->slots, outer->trips, outer->exists, outer->weight * all / trips, 0, 0,
                      {0}};
  for (int trip = 0; trip < trips; trip++) {
    const redc_sampled *begin = sampled(s, redc_operand(loop, 0));
    redc_sampled *at = define(s, index, begin->slots);
    for (int i = 0; at->numbers && i < at->slots * s->threads; i++)
      at->numbers[i] = (int64_t)((uint64_t)begin->numbers[i] + (uint64_t)trip);
    for (int slot = 0; slot < at->slots; slot++)
      at->names[slot] = redc_mix(begin->names[slot], (uint64_t)trip);
    for (int i = 1; i < redc_indices(loop).count; i++) {
      redc_sampled *carried = define(s, redc_indices(loop).items[i], level.slots);
      for (int slot = 0; slot < level.slots; slot++)
        carried->names[slot] = redc_mix((uint64_t)s->computed.count, (uint64_t)slot);
    }
    sample_ops(s, loop->regions[0], &level);
  }
  redc_count_accesses(s, &level);
  s->work.cost.instructions += warps_of(s, &level) * LOOP_INSTRUCTIONS;
  outer->depth += level.depth * (int)fmin(all / trips, 1000);
  outer->loaded_bytes += level.loaded_bytes;
  for (int i = 0; i < loop->results.count; i++) {
    redc_sampled *result = define(s, loop->results.items[i], level.slots);
    for (int slot = 0; slot < level.slots; slot++)
      result->names[slot] =
          redc_mix((uint64_t)loop->results.items[i]->id + s->computed.count, (uint64_t)slot);
  }
}

// The slots of one group share its results.
static void sample_groups(redc_sampler *s, const redc_op *op, const redc_level *level) {
  int rows = s->geometry.kept_slots * s->schedule.batch, size = (int)redc_operand(op, 0)->bits;
  int own = (int)redc_min(size, s->geometry.sweep_slots);
  for (int i = 0; i < op->results.count; i++) {
    redc_sampled *result = define(s, op->results.items[i], level->slots);
    for (int slot = 0; slot < level->slots; slot++)
      result->names[slot] =
          redc_mix((uint64_t)op->results.items[i]->id,
                   ((uint64_t)(slot / rows / own) * (uint64_t)rows) + (uint64_t)(slot % rows));
  }
  double steps = 1 + (2 * log2((double)size / own) / own);
  for (int i = 0; i < op->reducers.count; i++)
    redc_add_cost(&s->work.cost, redc_cost_of_combining(op->reducers.items[i]),
                  warps_of(s, level) * level->slots * steps);
}

static void sample_op(redc_sampler *s, const redc_op *op, redc_level *level) {
  if (op->code == REDC_OP_FOR) {
    sample_loop(s, op, level);
    return;
  }
  if (op->code == REDC_OP_GROUP_REDUCE) {
    sample_groups(s, op, level);
    return;
  }
  if (op->code == REDC_OP_IF)
    sample_ops(s, op->regions[0], level);
  if (op->code == REDC_OP_LOAD || op->code == REDC_OP_STORE)
    add_access(s, op, level);
  double warps = warps_of(s, level);
  int fresh = define_results(s, op, level->slots);
  redc_add_cost(&s->work.cost, redc_cost_of(op), warps * times_computed(s, op, level, fresh));
  if (op->code == REDC_OP_FOLD) {
    for (int i = 1 + op->results.count; i < op->operands.count; i += op->results.count)
      count_folds(s, op->reducers, redc_slice(op->operands, i, op->results.count), warps * fresh);
  } else if (op->reducers.count) { // a scan combines each point twice, and each vector with others
    redc_add_cost(&s->work.cost, redc_cost_of_combining(op->reducers.items[0]),
                  2 * warps * level->slots);
    count_team(s, op->reducers, warps * level->slots / s->geometry.sweep_slots);
  }
}

static void sample_ops(redc_sampler *s, const redc_region *region, redc_level *level) {
  REDC_EACH_OP (op, region)
    if (op->code != REDC_OP_YIELD)
      sample_op(s, op, level);
}

// ---- Rows and sweeps ----

static int team_of(const redc_sampler *s, int thread) {
  return s->geometry.stride > 1 ? thread % s->geometry.stride : thread / s->geometry.team;
}

static int lane_of(const redc_sampler *s, int thread) {
  return s->geometry.stride > 1 ? thread / s->geometry.stride : thread % s->geometry.team;
}

static int row_slots(const redc_sampler *s) {
  return s->geometry.kept_slots * s->schedule.batch;
}

static redc_sampled *define_index(redc_sampler *s, const redc_op *loop, redc_level *level) {
  redc_set(&s->in_offsets, redc_indices(loop).items[0], s);
  level->exists = REDC_ARRAY(s->arena, bool, level->slots * s->threads);
  return define(s, redc_indices(loop).items[0], level->slots);
}

// Those of a block that is no simple fraction of the way through the grid, and so at no edge.
static redc_level deal_rows(redc_sampler *s, const redc_op *nest, int64_t rows) {
  const redc_schedule *schedule = &s->schedule;
  redc_level level = {.slots = row_slots(s), .trips = 1};
  redc_sampled *index = define_index(s, nest, &level);
  int kept = s->geometry.kept_slots;
  int64_t in_block = (int64_t)schedule->rows * level.slots,
          first = rows / in_block * SAMPLED_PLACE / 1000 * in_block;
  int64_t step = schedule->parts ? schedule->parts : (int64_t)schedule->rows * kept;
  for (int slot = 0; slot < level.slots; slot++) {
    for (int thread = 0; thread < s->threads; thread++) {
      int64_t row =
          first + (slot / kept * step) + ((int64_t)team_of(s, thread) * kept) + (slot % kept);
      index->numbers[(slot * s->threads) + thread] = row;
      level.exists[(slot * s->threads) + thread] =
          row < rows && team_of(s, thread) < schedule->rows;
    }
    index->names[slot] = redc_mix((uint64_t)slot, 1);
  }
  double groups = ceil((double)rows / (double)in_block);
  s->work.blocks = schedule->parts ? ceil((double)schedule->parts / schedule->rows)
                                   : groups * s->geometry.spread;
  level.weight = groups * s->geometry.spread * s->geometry.block / s->threads;
  return level;
}

static redc_level deal_points(redc_sampler *s, const redc_op *sweep, const redc_level *rows,
                              int64_t length, int trips) {
  int slots = s->geometry.sweep_slots;
  redc_level level = {.slots = rows->slots * trips * slots, .trips = trips};
  redc_sampled *index = define_index(s, sweep, &level);
  int64_t members = (int64_t)s->schedule.threads * s->geometry.spread;
  for (int slot = 0; slot < level.slots; slot++) {
    int place = slot / rows->slots;
    for (int thread = 0; thread < s->threads; thread++) {
      int64_t point = (((place / slots * members) + lane_of(s, thread)) * slots) + (place % slots);
      index->numbers[(slot * s->threads) + thread] = point;
      level.exists[(slot * s->threads) + thread] =
          rows->exists[(slot % rows->slots * s->threads) + thread] && point < length &&
          lane_of(s, thread) < s->schedule.threads;
    }
    index->names[slot] = redc_mix((uint64_t)place, 2);
  }
  return level;
}

static int sampled_trips(const redc_sampler *s) {
  return (int)redc_clamp(MAX_SLOTS / (row_slots(s) * s->geometry.sweep_slots), 1,
                         s->schedule.unroll);
}

static double count_existing(const redc_sampler *s, const redc_level *level) {
  int count = 0;
  for (int i = 0; i < level->slots * s->threads; i++)
    count += level->exists[i];
  return fmax(count, 1);
}

static void define_totals(redc_sampler *s, const redc_op *sweep, const redc_level *rows) {
  for (int i = 0; i < sweep->results.count; i++) {
    redc_sampled *result = define(s, sweep->results.items[i], rows->slots);
    for (int slot = 0; slot < rows->slots; slot++)
      result->names[slot] = redc_mix((uint64_t)sweep->results.items[i]->id, (uint64_t)slot);
  }
}

// A row that is kept, and lies in runs that do not divide a trip, keeps an offset for each load.
static bool steps_unevenly(redc_sampler *s) {
  const redc_value *run = s->summary->along_sweep.period;
  int64_t trip = (int64_t)s->schedule.threads * s->geometry.spread * s->geometry.sweep_slots;
  return s->schedule.resident && run && redc_is_constant(run) && run->bits &&
         trip % (int64_t)run->bits && (int64_t)run->bits % trip;
}

// Returns the bytes of a thread's registers that the sweep's loads take.
static double sample_sweep(redc_sampler *s, const redc_op *sweep, const redc_level *rows,
                           double row_count) {
  const redc_features *features = &s->summary->features;
  // The later sweeps of ragged rows are most often empty.
  bool is_first = sweep == redc_first_sweep(redc_parent_op(sweep));
  int64_t length = !features->ragged ? redc_typical_extent(s->sizes, redc_indices(sweep).items[0])
                   : is_first || !redc_bin_of(redc_parent_op(sweep)) ? features->length
                                                                     : 0;
  if (!length) {
    define_totals(s, sweep, rows);
    return 0;
  }
  double all = ceil((double)length /
                    ((double)s->schedule.threads * s->geometry.spread * s->geometry.sweep_slots));
  int trips = (int)fmin(sampled_trips(s), all);
  redc_level level = deal_points(s, sweep, rows, length, trips);
  level.weight = row_count * (double)length / count_existing(s, &level);
  if (s->schedule.resident != REDC_KEEP_VALUES)
    s->computed = (redc_key_set){.arena = s->arena};
  if (!s->schedule.resident)
    s->loaded = s->sectors = (redc_key_set){.arena = s->arena};
  sample_ops(s, sweep->regions[0], &level);
  redc_count_accesses(s, &level);
  count_folds(s, sweep->reducers, redc_yielded(sweep->regions[0]),
              warps_of(s, &level) * level.slots);
  count_team(s, sweep->reducers, warps_of(s, rows) * rows->slots);
  define_totals(s, sweep, rows);
  double rounds = ceil(all / s->schedule.unroll);
  bool meets = (s->geometry.team * s->geometry.stride > REDC_WARP_SIZE && s->geometry.team > 1) ||
               s->geometry.spread > 1;
  s->work.waits += level.loaded_bytes > 0 ? rounds * level.depth : 0;
  // Each prefix meets once a round, or once a trip beside other sweeps.
  double scans = redc_count_ops(sweep, REDC_OP_PREFIX) * (features->sweeps > 1 ? all : rounds);
  s->work.meetings += meets * (scans + (sweep->results.count > 0));
  double in_flight = fmin(all, s->schedule.unroll);
  return (level.loaded_bytes * in_flight / trips) +
         (is_first && steps_unevenly(s) ? 4 * in_flight : 0);
}

static int state_bytes(const redc_op *sweep) {
  int bytes = 0;
  for (int i = 0; i < sweep->results.count; i++)
    bytes += (int)redc_max(redc_type_bytes(sweep->results.items[i]->type), 4);
  return bytes;
}

// Of the row's values that the sweep computes with. Each holds a register throughout, and tends to
// tempt the driver's compiler into another.
static int live_bytes(redc_sampler *s, const redc_op *sweep) {
  redc_table seen = {.arena = s->arena};
  int count = 0;
  REDC_WALK (op, sweep->regions[0]) {
    for (int i = 0; i < op->operands.count; i++) {
      redc_value *value = redc_operand(op, i);
      if (!value->op || value->op->parent != sweep->parent || redc_get(&s->in_offsets, value) ||
          redc_get(&seen, value))
        continue;
      redc_set(&seen, value, value);
      count++;
    }
  }
  return s->schedule.layout == REDC_LAYOUT_ROW ? 8 * (int)redc_max(count - USUAL_LIVE_VALUES, 0)
                                               : 0;
}

static void sample_nest(redc_sampler *s, const redc_op *nest) {
  int64_t count = redc_typical_extent(s->sizes, redc_indices(nest).items[0]);
  redc_level rows = deal_rows(s, nest, count);
  double loaded = 0, state = 0;
  REDC_EACH_OP (op, nest->regions[0]) {
    if (!redc_is_sweep(op)) {
      sample_op(s, op, &rows);
      continue;
    }
    double own = sample_sweep(s, op, &rows, (double)count);
    // Beside a row that it keeps, a thread loads the rest a little at a time.
    loaded = s->schedule.resident && loaded > 0 ? loaded + (own / 4) : fmax(loaded, own);
    state = fmax(state, (state_bytes(op) + live_bytes(s, op)) * rows.slots);
  }
  // Each block of a team reads and computes its rows' values, and one stores them.
  redc_count_accesses(s, &rows);
  s->work.cost.instructions += warps_of(s, &rows) * BASE_INSTRUCTIONS;
  s->work.waits += s->summary->features.sweeps ? rows.depth > 1 : rows.depth;
  bool takes_one_tile = s->summary->features.scans && s->schedule.blocks > 1;
  s->work.registers =
      (takes_one_tile ? TILE_BASE_REGISTERS : BASE_REGISTERS) +
      (int)fmin((loaded + state + rows.loaded_bytes - s->schedule.shared_row) / 4, INT16_MAX);
}

// ---- The whole ----

static void find_offsets(redc_sampler *s, const redc_region *region) {
  for (const redc_op *op = region->last; op; op = op->previous) {
    for (int i = 0; i < 2 && op->regions[i]; i++)
      find_offsets(s, op->regions[i]);
    if (op->code == REDC_OP_LOAD || op->code == REDC_OP_STORE)
      redc_set(&s->in_offsets, redc_operand(op, 1), s);
    else if (op->code == REDC_OP_FOR)
      redc_set(&s->in_offsets, redc_operand(op, 0), s);
    else if (redc_has(op, REDC_TRAIT_ARITHMETIC) && redc_get(&s->in_offsets, redc_result(op)))
      redc_map_all(&s->in_offsets, op->operands, op->operands);
  }
}

// A staged tile is copied in whole vectors, whichever thread then takes each element.
static redc_schedule as_memory_sees_it(const redc_features *features, redc_schedule schedule) {
  if (!schedule.staged)
    return schedule;
  schedule.vector = redc_widest_vector(features);
  schedule.unroll = (int)redc_ceil_div(schedule.run, schedule.vector);
  schedule.run = schedule.peel = 1;
  if (schedule.layout == REDC_LAYOUT_ROW) {
    schedule.threads =
        (int)redc_min(redc_power_of_two_up(features->length / schedule.vector), REDC_WARP_SIZE);
    schedule.rows = (int)redc_ceil_div(schedule.rows, schedule.threads);
  }
  return schedule;
}

redc_work redc_sample_work(redc_module *module, redc_sizes *sizes, const redc_device *device,
                           const redc_op *nest, redc_summary *summary,
                           const redc_schedule *schedule) {
  redc_arena *arena = redc_arena_create();
  redc_sampler s = {.arena = arena,
                    .module = module,
                    .sizes = sizes,
                    .summary = summary,
                    .schedule = as_memory_sees_it(&summary->features, *schedule)};
  s.values.arena = s.in_offsets.arena = s.computed.arena = s.loaded.arena = s.sectors.arena = arena;
  s.geometry = redc_geometry_of(&s.schedule);
  int slots = row_slots(&s) * s.geometry.sweep_slots * sampled_trips(&s);
  s.threads =
      (int)redc_clamp(redc_power_of_two_down(MAX_POINTS / slots), REDC_WARP_SIZE, s.geometry.block);
  find_offsets(&s, nest->regions[0]);
  sample_nest(&s, nest);
  redc_arena_destroy(arena);
  for (redc_traffic *t = s.work.buffers.items; t < s.work.buffers.items + s.work.buffers.count;
       t++) {
    double everywhere = t->size * fmin(s.work.blocks, device->multiprocessors);
    t->is_shared = t->size <= CACHED_BYTES && t->first_read > 2 * t->size;
    if (t->is_shared) {
      t->read = t->first_read = fmin(t->read, everywhere);
      t->read_lines = t->read / REDC_LINE_BYTES;
    }
  }
  return s.work;
}
