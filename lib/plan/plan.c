// The rules that choose a schedule. They aim at enough loads in flight on every multiprocessor,
// with few idle lanes, and with blocks short enough that the last ones do not leave the GPU idle.
#include "plan/planner.h"

#include <math.h>

enum {
  // Points for each result (mid_sum bf16 B=4 M=7 N=524288).
  FEW_POINTS = 8,
};
enum {
  // A longer row is a little faster through the cache (cumsum_all f32 N=50000000).
  LONG_SCAN_BYTES = 128 << 20,
};

// ---- What each thread and block does ----

static bool keeps_double(const planner *p) {
  return trips(p) * shares_kept(p) > max_resident_trips(p);
}

static void choose_unroll(planner *p) {
  redc_schedule *s = p->schedule;
  int64_t count = trips(p);
  bool keeps = p->features.rereads && p->features.length_bounded &&
               count <= max_resident_trips(p) && (!s->unroll || s->unroll >= count);
  bool unpacks = count * values_in_piece(p) <= (keeps_double(p) ? 2 : 1) * (int64_t)UNPACKED_VALUES;
  choose(&s->resident, !keeps ? REDC_REREAD : unpacks ? REDC_KEEP_VALUES : REDC_KEEP_PACKED);
  bool is_one_wave = teams(p) * s->threads * s->blocks * s->cluster <= threads_to_fill(p);
  // The last blocks of a plain reduction of long rows end sooner with more in flight.
  bool is_long = s->layout == REDC_LAYOUT_ROW && p->features.fields == 1 &&
                 p->features.sweeps == 1 && !p->features.is_open && count > 2 * (int64_t)depth(p);
  int64_t loads = redc_min(looping_depth(p), is_one_wave || is_long ? INT32_MAX : depth(p));
  // With open strides, each load down a column needs an address of its own.
  if (p->features.is_open && s->layout == REDC_LAYOUT_COLUMN)
    loads = redc_min(loads, (has_large_state(p) ? 1 : 2) * (int64_t)MAX_UNROLL);
  bool all_at_once =
      keeps ||
      (p->features.length_bounded &&
       count * s->run <=
           (p->features.fields > 1 && !p->features.length_varies ? loads : 2 * (int64_t)depth(p)));
  // What a thread then waits for is its own arithmetic, which a long trip lets it interleave.
  if (p->features.is_cached && s->layout == REDC_LAYOUT_COLUMN)
    choose(&s->unroll, redc_min(count, MAX_UNROLL));
  if (p->features.scans && !keeps) // each unrolled trip has shared memory of its own
    choose(&s->unroll, redc_min(count, MAX_UNROLL / 2));
  choose(&s->unroll, all_at_once ? count : redc_min(count, redc_max(loads / s->run, 1)));
  if (p->features.rereads)
    because(p, keeps ? s->shared_row ? "the row stays on chip between sweeps"
                                     : "the row stays in registers between sweeps"
                     : "the row is not kept on chip, so each sweep reads it");
}

static int64_t grid_for(const planner *p, int64_t rows_per_block) {
  return redc_ceil_div(teams(p), rows_per_block) * p->schedule->blocks * p->schedule->cluster;
}

static int64_t enough_blocks(const planner *p) {
  return (int64_t)BLOCKS_PER_SM * p->device->multiprocessors;
}

static void choose_rows(planner *p) {
  redc_schedule *s = p->schedule;
  // A block's registers are freed only when its slowest row is done, which tells on long kernels.
  bool only_reads = p->features.sweeps <= 1 && !p->features.stores;
  bool is_plain = only_reads && p->features.sweeps && p->features.fields <= 1;
  int64_t block = !is_plain                                  ? small_block(p->device) / 2
                  : s->threads >= small_block(p->device) / 2 ? large_block(p->device)
                                                             : small_block(p->device);
  bool stands_alone =
      s->blocks * s->cluster > 1 || (p->features.scans && s->threads > REDC_WARP_SIZE);
  int64_t rows = stands_alone ? 1 : redc_power_of_two_down(block / s->threads);
  int64_t in_a_warp =
      s->layout == REDC_LAYOUT_COLUMN ? REDC_WARP_SIZE : REDC_WARP_SIZE / s->threads;
  // Starting its blocks is much of a latency-bound launch.
  int64_t enough =
      only_reads && is_latency_bound(p) ? nearly(p->device->multiprocessors) : enough_blocks(p);
  while (rows > redc_max(in_a_warp, 1) && grid_for(p, rows) < enough)
    rows /= 2;
  choose(&s->rows, rows);
}

// Stores and a narrow team's shuffles take registers too, so those get a part of the usual depth.
static int64_t depth_for_batch(const planner *p) {
  const redc_features *features = &p->features;
  const redc_schedule *s = p->schedule;
  if (features->scans && features->element_bytes >= WORD_BYTES)
    return depth(p) / 4;
  if (features->stores)
    return depth(p) / redc_clamp(s->vector * features->element_bytes / WORD_BYTES, 2, 4);
  return depth(p) / (s->threads < REDC_WARP_SIZE && s->layout != REDC_LAYOUT_PACKED ? 2 : 1);
}

static void choose_batch(planner *p) {
  redc_schedule *s = p->schedule;
  int64_t loads =
      trips(p) * (s->layout == REDC_LAYOUT_PACKED ? s->run / redc_gcd(s->vector, s->run) : s->run);
  bool is_in_one_warp = s->threads <= REDC_WARP_SIZE && s->blocks * s->cluster == 1 &&
                        redc_geometry_of(s).stride == 1;
  int64_t batch = is_in_one_warp && p->features.length_bounded
                      ? redc_power_of_two_down(depth_for_batch(p) / loads)
                      : 1;
  while (batch > 1 && grid_for(p, s->rows * batch) < 2 * enough_blocks(p))
    batch /= 2;
  choose(&s->batch, batch);
  if (s->batch > 1)
    because(p, "one row is too little to have in flight, so a team takes %d", s->batch);
}

// A team that keeps its row has no loads in flight for most of its life, so it asks the cache for
// a row that a later block will take.
static void choose_prefetch(planner *p) {
  redc_schedule *s = p->schedule;
  int64_t rows = p->device->multiprocessors * (saturating_bytes(p->device) / 4) /
                 (p->features.length * p->features.stream_bytes);
  // With twice the values on the chip, memory is busy without that.
  bool is_full = keeps_double(p) && s->resident == REDC_KEEP_VALUES;
  if (s->layout == REDC_LAYOUT_ROW && s->resident && !s->parts && !p->features.scans && !is_full &&
      s->threads >= REDC_WARP_SIZE && p->features.rows > 4 * rows &&
      teams(p) * s->threads * s->cluster > threads_to_fill(p))
    choose(&s->ahead, rows);
}

// Left alone, ptxas saves registers by delaying loads, or spends so many that a block fewer fits.
static void choose_occupancy(planner *p) {
  redc_schedule *s = p->schedule;
  int points = s->unroll * s->run * s->vector;
  bool holds_much =
      points * p->features.stream_bytes > (s->resident ? 1.5 : 1.25) * BYTES_IN_FLIGHT;
  // An open count of blocks may not be one wave, and more of them should then fit.
  bool may_queue = p->features.is_open && has_large_state(p) && s->layout == REDC_LAYOUT_COLUMN;
  bool loops = trips(p) > s->unroll && (holds_much || p->features.fields > 1) && !may_queue &&
               !p->features.is_cached;
  int64_t threads = threads_to_fill(p) / p->device->multiprocessors;
  // A latency-bound launch is one round of loads, so they must all be in flight at once.
  bool is_one_round = holds_much && is_latency_bound(p) && !p->features.scans;
  bool is_large_block =
      redc_geometry_of(s).block >= small_block(p->device) && points >= UNPACKED_VALUES;
  // A thread that turns columns into rows holds them twice.
  bool is_kept = s->resident && !p->features.turned_bytes && (holds_much || is_large_block);
  if (loops || is_one_round || is_kept)
    choose(&s->occupancy, redc_clamp(threads / redc_geometry_of(s).block, 1, MAX_RESIDENT_BLOCKS));
}

// For what is read once, by loads that leave no part of a cache line to the next. Beside stores it
// costs more than it saves.
static bool bypasses_cache(const planner *p) {
  const redc_features *features = &p->features;
  const redc_schedule *s = p->schedule;
  bool has_short_runs =
      features->column_run && (int64_t)features->column_run * features->element_bytes < LINE_BYTES;
  bool takes_lines = (s->layout == REDC_LAYOUT_COLUMN && !has_short_runs) ||
                     (s->layout == REDC_LAYOUT_ROW && !s->strided &&
                      (trips(p) == 1 || s->threads * REDC_MAX_TILE_BYTES >= LINE_BYTES));
  return features->sweeps == 1 && !features->stores && !features->shared_bytes &&
         !features->ordered && takes_lines &&
         s->vector * features->element_bytes >= REDC_MAX_TILE_BYTES / 2;
}

// Blocks that wait for each other gain from it too, unless they load a narrow tile twice.
static bool scan_bypasses_cache(const planner *p) {
  const redc_features *features = &p->features;
  const redc_schedule *s = p->schedule;
  return features->sweeps == 1 && !features->shared_bytes && s->layout == REDC_LAYOUT_ROW &&
         s->blocks * s->cluster > 1 && features->element_bytes >= WORD_BYTES &&
         features->length_bounded &&
         features->length <= scaled(p->device, LONG_SCAN_BYTES) / features->element_bytes;
}

// Results that are a large share of the traffic would only push each other out of the cache.
static void choose_streams(planner *p) {
  redc_schedule *s = p->schedule;
  bool loads = bypasses_cache(p) || (p->features.scans && scan_bypasses_cache(p));
  bool stores = p->features.scans ? s->blocks > 1
                                  : loads && s->layout == REDC_LAYOUT_COLUMN &&
                                        p->features.length <= FEW_POINTS &&
                                        p->features.rows >= scaled(p->device, MANY_ROWS);
  choose(&s->stream, loads);
  choose(&s->evict, stores);
}

// ---- The whole plan ----

static planner planner_for(const redc_features *features, const redc_device *device,
                           redc_schedule *schedule, redc_text *reasons) {
  planner p = {*features, device, schedule, reasons};
  if (!features->batch_invariant)
    return p;
  // Nothing may tell the rules how many rows there are, or how they are aligned.
  p.features.rows = p.features.most_rows = MANY_ROWS;
  p.features.rows_bounded = p.features.splits_lines = false;
  p.features.is_open = features->length_varies;
  if (features->contiguous == REDC_LAYOUT_COLUMN)
    p.features.aligned = redc_widest_vector(features);
  else if (features->contiguous)
    p.features.aligned = (int)redc_gcd(redc_widest_vector(features), features->length);
  return p;
}

static void apply_rules(const redc_features *features, const redc_device *device,
                        redc_schedule *schedule, redc_text *reasons) {
  planner p = planner_for(features, device, schedule, reasons);
  bool asks_occupancy = schedule->occupancy;
  // The keys that describe a reduction mean nothing to an elementwise statement.
  if (!features->sweeps && (schedule->unroll || schedule->threads || schedule->rows ||
                            schedule->blocks || schedule->cluster || schedule->warp))
    because(&p, "nothing is reduced here, so of the schedule only vector applies");
  if (!features->sweeps)
    *schedule =
        (redc_schedule){.vector = (int)redc_min(schedule->vector, redc_widest_vector(features)),
                        .batch = schedule->batch,
                        .stream = schedule->stream,
                        .widen = schedule->widen};
  if (features->scans && features->sweeps == 1 && !redc_packs_rows(&p)) {
    const char *reason = redc_plan_scan(&p.features, device, schedule);
    because(&p, "%s", reason ? reason : "a team scans its row a tile at a time, with a carry");
    if (schedule->staged)
      because(&p, "threads would load too little each, so tiles pass through shared memory");
  } else {
    redc_choose_layout(&p);
    if (schedule->layout == REDC_LAYOUT_COLUMN || schedule->strided)
      redc_choose_column_team(&p);
    else
      redc_choose_row_team(&p);
    choose_unroll(&p);
  }
  choose_rows(&p);
  choose_batch(&p);
  choose_prefetch(&p);
  choose_occupancy(&p);
  if (!asks_occupancy && schedule->occupancy)
    schedule->occupancy =
        (int)redc_clamp(redc_resident_blocks(features, device, schedule), 1, schedule->occupancy);
  choose_streams(&p);
}

void redc_plan(const redc_features *features, const redc_device *device, redc_schedule *schedule,
               redc_text *reasons) {
  redc_schedule wanted = *schedule, trial;
  int trials = 0;
  do {
    trial = *schedule;
    apply_rules(features, device, &trial, NULL);
    trials++;
  } while (redc_limit_shared_memory(features, device, &wanted, &trial, schedule));
  if (trial.staged && !wanted.staged && !redc_fits_shared_memory(features, device, &trial)) {
    redc_features unstaged = *features;
    unstaged.pitch = 0;
    *schedule = wanted;
    redc_plan(&unstaged, device, schedule, reasons);
    return;
  }
  apply_rules(features, device, schedule, reasons);
  if (trials > 1)
    because(&(planner){.reasons = reasons},
            "a block does less than it might, so that its partial results fit in shared memory");
}

redc_forecast redc_plan_forecast(const redc_features *features, const redc_device *device,
                                 redc_schedule schedule) {
  planner p = planner_for(features, device, &schedule, NULL);
  redc_geometry g = redc_geometry_of(&schedule);
  double slots = (double)trips(&p) * g.team * g.spread * g.sweep_slots;
  double across = g.stride > 1 ? (double)redc_min(teams(&p), schedule.rows) / g.stride : 1;
  return (redc_forecast){.serial =
                             (int)redc_min(redc_ceil_div(trips(&p), schedule.unroll), INT32_MAX),
                         .utilization = fmin((double)p.features.length / slots, 1) * across};
}

int64_t redc_plan_resident_bytes(const redc_features *features, const redc_device *device) {
  int64_t threads = redc_max(large_block(device) * device->max_cluster, filling_threads(device));
  return threads * resident_bytes(device) * features->element_bytes / features->stream_bytes;
}

int64_t redc_plan_invariant_part(const redc_features *features, const redc_device *device) {
  bool is_column = features->contiguous == REDC_LAYOUT_COLUMN;
  return is_column ? small_block(device) : 2 * saturating_bytes(device) / features->element_bytes;
}

int64_t redc_plan_invariant_parts(const redc_features *features, const redc_device *device) {
  int64_t parts = features->length / redc_plan_invariant_part(features, device);
  return parts < REDC_FEWEST_PARTS || features->ragged || features->scans
             ? 1
             : redc_min(redc_power_of_two_down(parts), MAX_PARTIALS);
}

bool redc_plan_separates_sweeps(const redc_features *features, const redc_device *device,
                                redc_schedule wanted) {
  if (features->sweeps < 2 || wanted.blocks || wanted.cluster > 1)
    return features->sweeps > 1 && wanted.blocks > 1;
  redc_plan(features, device, &wanted, NULL);
  if (features->batch_invariant)
    return !wanted.resident && redc_plan_invariant_parts(features, device) > 1;
  planner p = planner_for(features, device, &wanted, NULL);
  bool is_idle = grid_for(&p, wanted.rows) < device->multiprocessors;
  // Blocks of a large cluster would each take a part of every cache line.
  bool splits_lines = wanted.strided && wanted.cluster > PORTABLE_CLUSTER && !is_latency_bound(&p);
  splits_lines |= features->has_open_short_runs && !wanted.resident; // and so would rows
  return splits_lines || (is_idle && !wanted.resident && trips(&p) > wanted.unroll);
}
