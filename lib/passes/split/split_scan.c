// split's work on a sweep that has a prefix. The row is cut into tiles, and a team scans one tile a
// trip. Each warp's part of a tile is `unroll` stripes, so that every access is coalesced:
//
//   | warp 0                          | warp 1
//   | stripe 0       | stripe 1       | stripe 0       ...
//   | lane 0, 1, ... | lane 0, 1, ... | lane 0, 1, ...
//
// What came before a tile is carried in registers, unless the row is shared among `blocks`: then a
// block takes tile ids, and team.scan looks back at the earlier tiles.
//
// A sweep that also reduces carries the thread's partial results from tile to tile in the same way.
#include "passes/split/split.h"
#include "passes/split/stage.h"
#include "support/numbers.h"

enum { FEW_PREFIX_BYTES = 32 }; // in a thread, of all its stripes

typedef struct {
  splitter *s;
  const redc_op *sweep;
  int stripes, lanes, points; // the last is a thread's, in one trip
  redc_value *count, *shift;  // the first tile starts `shift` points before the row
  bool ends_evenly;           // no piece is partly outside the row
  bool carries_twice;         // to keep the chain of roundings short
  redc_value *trip, *tile_id; // the id is null without `blocks`

  // The tile. Point `i` of row `r` is in slots[i * row_count + r].
  slot *slots;
  redc_value **pieces; // each stripe's number in the row
} scanner;

// ---- Tiles ----

// A nest's sweeps must agree on which thread holds a point, and the others have no stripes.
static bool is_only_sweep(const splitter *s) {
  return s->summary.features.sweeps == 1;
}

static int stripe_count(const splitter *s) {
  return is_only_sweep(s) ? s->place.schedule.unroll : 1;
}

// To how many elements the row's stores can be aligned by starting early; 1 if they are already.
static int shift_modulus(splitter *s) {
  const redc_schedule *schedule = &s->place.schedule;
  const redc_features *features = &s->summary.features;
  if (schedule->layout != REDC_LAYOUT_ROW || !features->shiftable || !is_only_sweep(s))
    return 1;
  return (int)redc_min(schedule->vector, REDC_MAX_TILE_BYTES / features->stored_bytes);
}

int64_t redc_points_in_tile(splitter *s) {
  return (int64_t)s->place.geometry.sweep_slots * stripe_count(s) * s->place.schedule.threads *
         s->place.schedule.cluster;
}

redc_value *redc_tile_count(splitter *s, redc_builder *b, redc_value *count) {
  return redc_divide_up(b, redc_binary_by(b, REDC_OP_ADD, count, shift_modulus(s) - 1),
                        redc_points_in_tile(s));
}

static redc_value *find_shift(splitter *s, const redc_op *sweep) {
  redc_builder *b = &s->b;
  if (shift_modulus(s) == 1)
    return redc_index(b, 0);
  const redc_op *store = s->summary.scan_store;
  redc_table at_start = values_at(s, 0, sweep, redc_index(b, 0));
  redc_value *offset = redc_recompute(b, &at_start, sweep, redc_operand(store, 1));
  bool descends = s->summary.along_scan.descends;
  return redc_misalignment(s, redc_operand(store, 0),
                           redc_binary_by(b, REDC_OP_ADD, offset, descends), descends ? -1 : 1,
                           shift_modulus(s));
}

// The last lanes of a padded team hold nothing, so its last warp's stripes are narrower.
static void find_pieces(scanner *c, redc_value *tile) {
  redc_builder *b = &c->s->b;
  const redc_place *place = &c->s->place;
  int threads = place->schedule.threads;
  redc_value *lane = redc_binary_by(b, REDC_OP_MOD, place->lane, c->lanes);
  redc_value *leader = redc_binary_by(b, REDC_OP_MUL,
                                      redc_binary_by(b, REDC_OP_FLOORDIV, place->lane, c->lanes),
                                      c->lanes),
             *width = redc_index(b, c->lanes);
  if (threads % c->lanes)
    width = redc_binary(b, REDC_OP_MIN, redc_binary(b, REDC_OP_SUB, redc_index(b, threads), leader),
                        width);
  redc_value *first =
      redc_binary_by(b, REDC_OP_MUL, tile, (int64_t)threads * place->schedule.cluster);
  if (!c->s->tiles.count) // the blocks of a cluster before this one
    first =
        redc_binary(b, REDC_OP_ADD, first, redc_binary(b, REDC_OP_SUB, place->member, place->lane));
  first = redc_binary_by(b, REDC_OP_MUL, redc_binary(b, REDC_OP_ADD, first, leader), c->stripes);
  first = redc_binary(b, REDC_OP_ADD, first, lane);
  for (int i = 0; i < c->stripes; i++)
    c->pieces[i] = redc_binary(b, REDC_OP_ADD, first, redc_binary_by(b, REDC_OP_MUL, width, i));
}

static redc_value *point_at(const scanner *c, int position) {
  redc_builder *b = &c->s->b;
  int slots = c->s->place.geometry.sweep_slots;
  redc_value *first = redc_binary_by(b, REDC_OP_MUL, c->pieces[position / slots], slots);
  return redc_binary_by(b, REDC_OP_ADD, redc_binary(b, REDC_OP_SUB, first, c->shift),
                        position % slots);
}

static redc_value *is_in_row(const scanner *c, int position) {
  redc_builder *b = &c->s->b;
  int slots = c->s->place.geometry.sweep_slots;
  redc_value *inside = NULL;
  if (c->ends_evenly) {
    inside = redc_binary(b, REDC_OP_LT, c->pieces[position / slots],
                         redc_binary_by(b, REDC_OP_FLOORDIV, c->count, slots));
  } else {
    redc_value *point = point_at(c, position);
    inside = redc_binary(b, REDC_OP_LT, point, c->count);
    if (position < shift_modulus(c->s) - 1)
      inside =
          redc_binary(b, REDC_OP_AND, inside, redc_binary(b, REDC_OP_LE, redc_index(b, 0), point));
  }
  return redc_binary(b, REDC_OP_AND, c->s->place.active, inside);
}

static void open_tile(scanner *c, redc_value *tile) {
  splitter *s = c->s;
  find_pieces(c, tile);
  for (int i = 0; i < c->points; i++) {
    redc_value *point = point_at(c, i);
    for (int row = 0; row < s->row_count; row++)
      c->slots[(i * s->row_count) + row].values = values_at(s, row, c->sweep, point);
  }
}

// ---- The ops between prefixes ----

typedef struct {
  REDC_LIST(const redc_op *) ops; // the accesses, and what depends on them
  redc_values used_later;
  const redc_op *end; // the prefix or yield that takes its fields, or null
} stretch;

static redc_values identity_of(redc_module *module, const redc_op *end) {
  return redc_identities(module,
                         (end->code == REDC_OP_YIELD ? redc_parent_op(end) : end)->reducers);
}

static bool is_used_from(const redc_op *op, redc_module *module, redc_value *value) {
  redc_table wanted = redc_table_in(module);
  redc_set(&wanted, value, value);
  while (op && !redc_uses_any(op, &wanted))
    op = op->next;
  return op != NULL;
}

// Copies what needs no memory at once, where the offsets stay plain for later stretches to see.
static stretch find_stretch(scanner *c, const redc_op *op) {
  splitter *s = c->s;
  redc_table defined = redc_table_in(s->module);
  stretch found = {0};
  for (; op && op->code != REDC_OP_PREFIX && op->code != REDC_OP_YIELD; op = op->next) {
    if (redc_has(op, REDC_TRAIT_PURE) && !redc_uses_any(op, &defined)) {
      for (int i = 0; i < c->points * s->row_count; i++)
        redc_clone_op(&s->b, &c->slots[i].values, op);
      continue;
    }
    REDC_PUSH(s->module->arena, found.ops, op);
    redc_map_all(&defined, op->results, op->results);
  }
  found.end = op;
  for (int i = 0; op && i < found.ops.count; i++)
    for (int j = 0; j < found.ops.items[i]->results.count; j++)
      if (is_used_from(op->next, s->module, found.ops.items[i]->results.items[j]))
        REDC_PUSH(s->module->arena, found.used_later, found.ops.items[i]->results.items[j]);
  return found;
}

// What lies past the row's end reaches no prefix before it, so it need not be the identity.
static bool ignores_outside(const scanner *c, const redc_op *end) {
  const redc_place *place = &c->s->place;
  return end->code == REDC_OP_PREFIX && redc_equals(c->shift, 0) &&
         redc_equals(place->active, true);
}

// Gives its fields for every slot, and then every slot's values that are used later.
static redc_values copy_stretch(scanner *c, const stretch *work, bool is_whole) {
  splitter *s = c->s;
  redc_builder *b = &s->b;
  int count = c->points * s->row_count;
  redc_value *yes = redc_truth(b, true);
  for (int i = 0; i < count; i++) {
    slot *at = &c->slots[i];
    int row = i % s->row_count;
    at->in_row = is_whole ? yes : row ? at[-1].in_row : is_in_row(c, i / s->row_count);
    at->exists = is_whole ? yes : redc_binary(b, REDC_OP_AND, s->rows[row].exists, at->in_row);
  }
  for (int i = 0; i < work->ops.count; i++)
    copy_for_slots(s, work->ops.items[i], c->slots, count, yes);

  redc_values results = {0};
  for (int i = 0; work->end && i < count; i++)
    redc_push_all(s->module, &results,
                  redc_select_all(b, ignores_outside(c, work->end) ? yes : c->slots[i].in_row,
                                  redc_all_mapped(&c->slots[i].values, work->end->operands),
                                  identity_of(s->module, work->end)));
  for (int i = 0; i < count; i++)
    redc_push_all(s->module, &results, redc_all_mapped(&c->slots[i].values, work->used_later));
  return results;
}

static redc_value *holds_all_slots(const scanner *c) {
  splitter *s = c->s;
  redc_value *rows =
      redc_binary(&s->b, REDC_OP_AND, s->rows[0].exists, s->rows[s->row_count - 1].exists);
  redc_value *first = redc_binary(&s->b, REDC_OP_AND, rows, is_in_row(c, 0));
  return redc_binary(&s->b, REDC_OP_AND, first, is_in_row(c, c->points - 1));
}

// Slots share a vector only if they share a mask, so a thread that has them all goes without.
static redc_values split_stretch(scanner *c, const stretch *work) {
  splitter *s = c->s;
  bool has_vectors = s->place.schedule.layout == REDC_LAYOUT_ROW && s->place.schedule.vector > 1;
  if (!s->rows_may_end && (c->ends_evenly || !has_vectors))
    return copy_stretch(c, work, false);
  redc_op *choice = redc_open_if(&s->b, holds_all_slots(c));
  redc_yield(&s->b, copy_stretch(c, work, true));
  redc_enter(&s->b, choice, 1);
  redc_values results = redc_yield(&s->b, copy_stretch(c, work, false));
  int count = c->points * s->row_count, each = work->used_later.count;
  for (int i = 0; i < count; i++)
    redc_map_all(&c->slots[i].values, work->used_later,
                 redc_slice(results, results.count - ((count - i) * each), each));
  return results;
}

// ---- A prefix ----

typedef struct {
  redc_builder *b;
  redc_reducers reducers; // for each row
  redc_values identity;
  bool reverse;
} combiner;

// Fields of no values stand for the identity, at no cost.
static redc_values then(const combiner *k, redc_values earlier, redc_values later) {
  if (!earlier.count || !later.count)
    return earlier.count ? earlier : later;
  return redc_combine_next(k->b, k->reducers, earlier, later, k->reverse);
}

static redc_values nth(const combiner *k, redc_values sets, int position) {
  return redc_slice(sets, position * k->identity.count, k->identity.count);
}

// Gives what comes before each stripe's piece among the warp's, and returns the warp's total.
static redc_values scan_stripes(scanner *c, const combiner *k, const redc_values *local,
                                redc_values *before) {
  splitter *s = c->s;
  int slots = s->place.geometry.sweep_slots;
  redc_values total = {0};
  for (int i = 0; i < c->stripes; i++) {
    redc_values own = local[(i * slots) + slots - 1];
    before[i] = total;
    if (c->lanes > 1) {
      redc_op *scan = team_op(s, REDC_OP_TEAM_SCAN, k->reducers, own);
      scan->attributes[REDC_ATTR_THREADS] = c->lanes;
      scan->attributes[REDC_ATTR_CLUSTER] = scan->attributes[REDC_ATTR_BLOCKS] = 0;
      scan->attributes[REDC_ATTR_REVERSE] = k->reverse;
      before[i] = then(k, total, nth(k, scan->results, 0));
      own = nth(k, scan->results, 1);
    }
    total = then(k, total, own);
  }
  return total;
}

// The last lane speaks for its warp. Returns what comes before the warp, and widens the total.
static redc_values scan_warps(scanner *c, const combiner *k, redc_values *total) {
  splitter *s = c->s;
  if (s->place.geometry.team * s->place.geometry.spread == c->lanes)
    return (redc_values){0};
  redc_values fields = *total;
  if (c->lanes > 1) {
    redc_value *lane = redc_binary_by(k->b, REDC_OP_MOD, s->place.lane, c->lanes);
    fields = redc_select_all(k->b, redc_binary_by(k->b, REDC_OP_EQ, lane, c->lanes - 1), fields,
                             k->identity);
  }
  redc_op *scan = team_op(s, REDC_OP_TEAM_SCAN, k->reducers, fields);
  scan->attributes[REDC_ATTR_REVERSE] = k->reverse;
  if (c->tile_id)
    REDC_PUSH(s->module->arena, scan->operands, c->tile_id);
  *total = nth(k, scan->results, 1);
  return nth(k, scan->results, 0);
}

// With two carries, the second gathers REDC_MAX_CHAIN tiles and then joins the first.
static void carry_on(const scanner *c, const combiner *k, redc_values carries, redc_values total,
                     redc_values *next) {
  redc_builder *b = k->b;
  redc_values recent = then(k, nth(k, carries, c->carries_twice), total);
  if (c->carries_twice) {
    redc_value *is_full = redc_binary_by(
        b, REDC_OP_EQ, redc_binary_by(b, REDC_OP_MOD, c->trip, REDC_MAX_CHAIN), REDC_MAX_CHAIN - 1);
    redc_values early = nth(k, carries, 0);
    redc_push_all(b->module, next, redc_select_all(b, is_full, then(k, early, recent), early));
    recent = redc_select_all(b, is_full, k->identity, recent);
  }
  redc_push_all(b->module, next, recent);
}

static combiner combiner_for(splitter *s, const redc_op *prefix) {
  redc_reducers reducers = for_each_row(s, prefix->reducers);
  return (combiner){&s->b, reducers, redc_identities(s->module, reducers),
                    prefix->attributes[REDC_ATTR_REVERSE]};
}

// All that comes before a warp with this total. `carries` are all the prefixes', or none; this
// one's follow those already in `next`.
static redc_values before_warp(scanner *c, const combiner *k, redc_values total,
                               redc_values carries, redc_values *next) {
  redc_values start = scan_warps(c, k, &total);
  if (!carries.count)
    return start;
  carries = redc_slice(carries, next->count, carries.count - next->count);
  for (int i = c->carries_twice; i >= 0; i--)
    start = then(k, nth(k, carries, i), start);
  carry_on(c, k, carries, total, next);
  return start;
}

static redc_values *scan_pieces(const scanner *c, const combiner *k, redc_values fields) {
  redc_values none = {0}, *local = REDC_ARRAY(k->b->module->arena, redc_values, c->points);
  for (int i = 0; i < c->points; i++)
    local[i] =
        then(k, i % c->s->place.geometry.sweep_slots ? local[i - 1] : none, nth(k, fields, i));
  return local;
}

static redc_values fold_points(const scanner *c, const combiner *k, redc_values fields) {
  redc_values *elements = REDC_ARRAY(k->b->module->arena, redc_values, c->points);
  for (int i = 0; i < c->points; i++)
    elements[i] = nth(k, fields, i);
  return redc_build_folds(k->b, k->reducers, redc_truth(k->b, true), k->identity, elements,
                          c->points);
}

// Narrow inputs take fewer registers than their prefixes do. Then the stretch is done again after
// the wait, and keep-on-chip gives it the packed values of the first time.
static bool repeats(const scanner *c, const stretch *work) {
  for (int i = 0; i < work->ops.count; i++)
    if (redc_has_effects(work->ops.items[i]))
      return false;
  return is_only_sweep(c->s) && c->s->place.schedule.resident == REDC_KEEP_PACKED &&
         redc_count_ops(c->sweep, REDC_OP_PREFIX) == 1;
}

// Later tiles wait for this one's total. If any order gives that, it can be found first, and the
// stripes' prefixes then take no registers during the wait. That pays for a second pass over the
// points where the prefixes are many, or there is a second pass anyway.
static bool publishes_early(const scanner *c, const combiner *k, const stretch *work) {
  int bytes = c->stripes * c->s->row_count * c->s->summary.features.state_bytes;
  return c->tile_id && c->lanes > 1 && redc_all_commute(k->reducers) &&
         (bytes > FEW_PREFIX_BYTES || repeats(c, work));
}

static void split_prefix(scanner *c, const stretch *work, redc_values fields, redc_values carries,
                         redc_values *next) {
  splitter *s = c->s;
  const redc_op *prefix = work->end;
  combiner k = combiner_for(s, prefix);
  int slots = s->place.geometry.sweep_slots;
  redc_values none = {0}, *before = REDC_ARRAY(s->module->arena, redc_values, c->stripes);
  bool reduces_first = publishes_early(c, &k, work);
  redc_values *local = reduces_first ? NULL : scan_pieces(c, &k, fields);
  redc_values total = local ? scan_stripes(c, &k, local, before)
                            : redc_build_warp_reduces(k.b, k.reducers, fold_points(c, &k, fields),
                                                      c->lanes, s->place.geometry.stride);
  redc_values start = before_warp(c, &k, total, carries, next);
  if (repeats(c, work))
    local = scan_pieces(c, &k, split_stretch(c, work));
  else if (!local)
    local = scan_pieces(c, &k, fields);
  if (reduces_first)
    scan_stripes(c, &k, local, before);
  for (int i = 0; i < c->stripes; i++)
    before[i] = then(&k, start, before[i]);
  int exclusive = prefix->attributes[REDC_ATTR_EXCLUSIVE];
  for (int i = 0; i < c->points; i++) {
    redc_values result =
        then(&k, before[i / slots], i % slots < exclusive ? none : local[i - exclusive]);
    define_results(s, &c->slots[(ptrdiff_t)i * s->row_count], prefix->results,
                   result.count ? result : k.identity);
  }
}

// A tile's fields are folded apart from the earlier tiles', which keeps the chain of roundings
// short.
static void reduce_tile(scanner *c, redc_values fields, redc_values carries, redc_values *next) {
  combiner k = combiner_for(c->s, c->sweep);
  redc_values total = fold_points(c, &k, fields);
  if (carries.count)
    carry_on(c, &k, redc_slice(carries, next->count, carries.count - next->count), total, next);
  else
    *next = total;
}

// ---- Trips ----

// The block's part of the tile that find_pieces was last given.
static redc_stage stage_for(const scanner *c) {
  redc_builder *b = &c->s->b;
  redc_value *piece = redc_binary(b, REDC_OP_SUB, c->pieces[0], c->s->place.lane);
  return redc_stage_at(c->s, c->sweep, redc_binary_by(b, REDC_OP_MUL, piece, c->points), c->count);
}

static void prefetch_tile(scanner *c, redc_value *tile) {
  splitter *s = c->s;
  const redc_schedule *schedule = &s->place.schedule;
  find_pieces(c, tile);
  if (schedule->staged) {
    redc_stage stage = stage_for(c);
    redc_prefetch_stage(&stage);
    return;
  }
  int step = schedule->layout == REDC_LAYOUT_ROW ? schedule->vector : 1;
  for (int i = 0; i < c->points; i += step) {
    redc_value *exists = redc_binary(&s->b, REDC_OP_AND, s->rows[0].exists, is_in_row(c, i));
    slot at = {values_at(s, 0, c->sweep, point_at(c, i)), exists, NULL};
    redc_prefetch_loads(s, c->sweep, c->sweep, at, true);
  }
}

static void prefetch_after(scanner *c, redc_value *tile) {
  int ahead = c->s->place.schedule.ahead;
  if (!ahead)
    return;
  prefetch_tile(c, redc_binary_by(&c->s->b, REDC_OP_ADD, tile, ahead));
  find_pieces(c, tile);
}

// No earlier tile prefetches the first ones, so the leading blocks do, while they wait for ids.
static void prefetch_first(scanner *c) {
  splitter *s = c->s;
  if (!s->tiles.leading)
    return;
  redc_open_if(&s->b, redc_binary_by(&s->b, REDC_OP_LT, s->tiles.rank, s->tiles.leading));
  prefetch_tile(c, s->tiles.rank);
  redc_leave(&s->b);
}

static redc_values scan_staged_tile(scanner *c, redc_value *tile, redc_values carries) {
  find_pieces(c, tile);
  redc_stage stage = stage_for(c);
  combiner k = combiner_for(c->s, stage.prefix);
  redc_fill_stage(&stage);
  prefetch_after(c, tile);
  redc_values next = {0}, start = before_warp(c, &k, redc_total_of_run(&stage), carries, &next);
  redc_scan_run(&stage, start.count ? start : k.identity);
  redc_empty_stage(&stage);
  return next;
}

// Gives the next carries. Given none, it gives the tile's partial results if the sweep reduces.
static redc_values scan_tile(scanner *c, redc_value *tile, redc_values carries) {
  if (c->s->place.schedule.staged)
    return scan_staged_tile(c, tile, carries);
  open_tile(c, tile);
  redc_values next = {0};
  for (const redc_op *op = c->sweep->regions[0]->first; op;) {
    stretch work = find_stretch(c, op);
    redc_values fields = split_stretch(c, &work);
    if (op == c->sweep->regions[0]->first)
      prefetch_after(c, tile);
    if (work.end && work.end->code == REDC_OP_PREFIX)
      split_prefix(c, &work, fields, carries, &next);
    else if (work.end)
      reduce_tile(c, fields, carries, &next);
    op = work.end ? work.end->next : NULL;
  }
  return next;
}

static void start_carry(const scanner *c, const redc_op *op, redc_values *carries) {
  for (int i = 0; i <= c->carries_twice; i++)
    redc_push_all(c->s->module, carries,
                  redc_identities(c->s->module, for_each_row(c->s, op->reducers)));
}

static redc_values carry_through_tiles(scanner *c) {
  splitter *s = c->s;
  redc_value *tiles = redc_tile_count(s, &s->b, c->count), *zero = redc_index(&s->b, 0);
  int64_t most = redc_range_of(&s->summary.facts, tiles).high;
  redc_values carries = {0};
  if (most <= 1)
    return scan_tile(c, zero, carries);
  bool rounds = redc_rounds(c->sweep->reducers);
  REDC_EACH_OP (op, c->sweep->regions[0])
    rounds |= redc_rounds(op->reducers);
  c->carries_twice = rounds && most > 2 * (int64_t)REDC_MAX_CHAIN;
  REDC_EACH_OP (op, c->sweep->regions[0])
    if (op->code == REDC_OP_PREFIX)
      start_carry(c, op, &carries);
  int of_prefixes = carries.count;
  start_carry(c, c->sweep, &carries);
  redc_op *loop = redc_open_for(&s->b, zero, tiles, 1, carries);
  loop->attributes[REDC_ATTR_UNROLL] = is_only_sweep(s) ? 0 : s->place.schedule.unroll;
  c->trip = redc_indices(loop).items[0];
  carries =
      redc_yield(&s->b, scan_tile(c, c->trip, redc_slice(redc_indices(loop), 1, carries.count)));
  redc_values own = redc_slice(carries, of_prefixes, carries.count - of_prefixes);
  combiner k = combiner_for(s, c->sweep);
  return c->carries_twice ? then(&k, nth(&k, own, 0), nth(&k, own, 1)) : own;
}

// The blocks of a group take as many ids as there are tiles, whichever each happens to get.
static void take_tiles(scanner *c) {
  splitter *s = c->s;
  int blocks = s->place.schedule.blocks;
  bool loops = redc_range_of(&s->summary.facts, s->tiles.count).high > blocks;
  prefetch_first(c);
  if (loops)
    redc_open_for(&s->b, s->tiles.rank, s->tiles.count, blocks, (redc_values){0});
  c->tile_id = redc_take_tile_id(s);
  redc_values fields = scan_tile(c, c->tile_id, (redc_values){0});
  if (fields.count)
    redc_store_tile_partials(s, c->sweep, c->tile_id, fields);
  if (loops)
    redc_leave(&s->b);
}

redc_values redc_split_scan(splitter *s, const redc_op *sweep) {
  const redc_geometry *g = &s->place.geometry;
  scanner c = {.s = s, .sweep = sweep, .stripes = stripe_count(s), .lanes = 1};
  if (c.stripes > 1 && s->place.schedule.warp != REDC_WARP_SHARED)
    c.lanes = (int)redc_clamp(REDC_WARP_SIZE / g->stride, 1, g->team);
  c.points = c.stripes * g->sweep_slots;
  c.slots = REDC_ARRAY(s->module->arena, slot, c.points * s->row_count);
  c.pieces = REDC_ARRAY(s->module->arena, redc_value *, c.stripes);
  c.count = redc_mapped(&s->rows[0].values, redc_point_count(sweep));
  c.shift = find_shift(s, sweep);
  int64_t divisor = redc_divisor_of(&s->summary.facts, c.count);
  c.ends_evenly = redc_equals(c.shift, 0) && divisor % g->sweep_slots == 0;
  if (!s->tiles.count)
    return carry_through_tiles(&c);
  take_tiles(&c);
  return (redc_values){0};
}
