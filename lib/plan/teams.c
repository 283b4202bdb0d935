// The rules for a team: how many threads share a row, and how many blocks.
#include "plan/planner.h"

#include <math.h>

enum {
  // Groups of columns (batch_norm_backward).
  FEW_GROUPS = 4,
  // What one lane takes of a short row (row_sum bf16 M=524288 N=96).
  LANE_BYTES = 24,
  // The same, if its ends are single elements (row_sum f32 M=1048576 N=16).
  PEELED_LANE_BYTES = 15,
  // Lanes in a short row's team (row_sum f32 M=1048576 N=16).
  FEW_LANES = 4,
  // Spans in a row that takes several waves (row_sum f32 M=64 N=1000000).
  MIN_SPANS = 16,
  // Waves of spans, at one to a multiprocessor (total f32 N=16777216).
  MIN_WAVES = 5,
  // Of a block that takes a span of a stencil (jacobi).
  STENCIL_TRIPS = 4,
  // Rows for each member of a team that takes rounds of odd rows (col_sum bf16 M=24 N=100001).
  ROUNDS_EACH = 8,
};

// The fewest threads that could keep a row between sweeps, or 0 if a team cannot or need not.
static int64_t threads_to_keep(const planner *p, int64_t per_block) {
  int64_t needed = redc_ceil_div(pieces(p), max_resident_trips(p));
  bool fits = p->features.length_bounded && needed <= per_block * p->device->max_cluster;
  return p->features.rereads && fits ? needed : 0;
}

// A team near the wanted size whose last trip leaves few lanes idle.
static int fit_team(int64_t count, int64_t wanted, int64_t least, int64_t most) {
  int best = (int)most;
  double best_cost = INFINITY;
  for (int team = 1; team <= most; team += team < REDC_WARP_SIZE ? team : REDC_WARP_SIZE) {
    double slots_per_piece = (double)redc_round_up(count, team) / (double)count;
    double distance = log2((double)team / (double)wanted);
    double cost =
        slots_per_piece + (0.06 * distance * distance) + (redc_is_power_of_two(team) ? 0 : 0.04);
    if (team >= least && cost < best_cost) {
      best = team;
      best_cost = cost;
    }
  }
  return best;
}

// Threads for one row: each with a full set of loads in flight, or with fewer if the GPU has room.
static int64_t wanted_threads(const planner *p) {
  const redc_features *features = &p->features;
  int64_t room = features->sweeps == 1 ? threads_to_saturate(p) : threads_to_fill(p);
  double loads_each = (double)teams(p) * (double)pieces(p) / (double)room;
  int fewest = features->fields > 1 && features->sweeps == 1 ? 1 : 2;
  // A row of open length may be half as long, and must keep enough in flight even then.
  bool may_be_half = features->length_varies && features->length_bounded && !features->stores;
  return redc_ceil_div(pieces(p),
                       (int64_t)fmin(fmax(loads_each, fewest), depth(p) * (may_be_half ? 2 : 1)));
}

static int64_t usual_cluster(const planner *p) {
  return redc_min(PORTABLE_CLUSTER, p->device->max_cluster);
}

static bool may_use_blocks(const redc_features *features) {
  return !features->scans &&
         (!features->reduces || (features->sweeps == 1 && features->rows_bounded));
}

// Shares a row among blocks where one block each would leave the GPU idle. They all run at once.
static void choose_spread(planner *p, int64_t groups, int64_t block) {
  redc_schedule *s = p->schedule;
  int64_t useful = redc_ceil_div(pieces(p), (int64_t)s->threads * depth(p)),
          wanted = threads_to_saturate(p) / block;
  int64_t enough = redc_ceil_div(nearly(wanted), groups),
          fitting = threads_to_fill(p) / block / groups;
  int64_t room = redc_max(wanted / groups, redc_min(enough, fitting));
  double group_bytes = total_bytes(&p->features) / (double)groups;
  int64_t least_share = saturating_bytes(p->device) / 4; // that pays for one more block to combine
  useful = (int64_t)fmin((double)useful, group_bytes / (double)least_share);
  int64_t blocks = redc_clamp(redc_min(room, useful), 1, MAX_PARTIALS);
  int64_t cluster = redc_min(blocks, usual_cluster(p));
  // A cluster combines sooner than the grid. That is worth half the blocks if the launch is
  // latency-bound.
  bool is_worth_it = cluster == blocks || (is_latency_bound(p) && 2 * cluster >= blocks - 1);
  bool may_use_grid = !s->blocks && may_use_blocks(&p->features);
  bool in_cluster = !s->cluster && (p->features.reduces || p->features.scans) &&
                    p->device->max_cluster > 1 && (is_worth_it || !may_use_grid);
  if (s->blocks <= 1 && s->cluster <= 1) {
    s->cluster = in_cluster ? (int)cluster : 1;
    s->blocks = !in_cluster && may_use_grid ? (int)blocks : 1;
    if (s->cluster * s->blocks > 1)
      because(p, "there are too few rows to fill the GPU, so %d blocks share each",
              s->cluster * s->blocks);
  }
  choose(&s->blocks, 1);
  choose(&s->cluster, 1);
}

static void choose_cluster_to_keep(planner *p, int64_t needed, int64_t per_block) {
  redc_schedule *s = p->schedule;
  int64_t blocks = redc_ceil_div(needed, per_block);
  if (blocks <= 1 || s->blocks > 1 || s->cluster || p->device->max_cluster == 1)
    return;
  s->cluster = (int)(blocks <= usual_cluster(p) ? blocks : p->device->max_cluster);
  because(p, "a row fits in the registers of %d blocks", s->cluster);
}

// The largest clusters pack badly if their blocks are large too. Half the threads then keep twice
// as much each, which also leaves fewer registers to other things, and more rows on the chip.
static void choose_threads_to_keep(planner *p, int64_t needed, int64_t most) {
  redc_schedule *s = p->schedule;
  int64_t threads = redc_ceil_div(needed, s->cluster);
  if (s->cluster > PORTABLE_CLUSTER && threads > small_block(p->device) &&
      threads <= large_block(p->device) && !s->shared_row && !s->unroll && !p->features.scans &&
      !(p->features.is_open &&
        teams(p) * s->cluster < BLOCKS_PER_SM * (int64_t)p->device->multiprocessors))
    threads = redc_ceil_div(threads, 2);
  choose(&s->threads, redc_min(redc_round_up(threads, REDC_WARP_SIZE), most));
}

// Lanes that store whole sectors of a short, aligned row in three trips, or five of single
// elements.
static int64_t lanes_to_store(const planner *p, int64_t count) {
  int64_t lanes = redc_power_of_two_up(redc_ceil_div(count, p->schedule->vector > 1 ? 3 : 5));
  return redc_max(lanes, redc_min(redc_power_of_two_down(count), FEW_LANES));
}

// Lanes that read one row side by side: enough to fill sectors, and a whole warp if the row is long
// enough to pay for its shuffles. Several fields make those dearer.
static int64_t narrowest_team(const planner *p, int64_t count) {
  const redc_features *features = &p->features;
  const redc_schedule *s = p->schedule;
  if (features->group)
    return redc_min(redc_power_of_two_up(count), REDC_WARP_SIZE);
  if (features->stores && count < REDC_WARP_SIZE && !s->peel && s->layout == REDC_LAYOUT_ROW)
    return lanes_to_store(p, count);
  int64_t bytes = row_bytes(features), cost = features->fields > 1 ? 2 : 1;
  int64_t lanes =
      redc_max(bytes / (LANE_BYTES * cost), redc_min(bytes / LANE_BYTES, 2 * (int64_t)FEW_LANES));
  if (bytes >= WARP_ROW_BYTES * cost * cost || features->scans)
    lanes = REDC_WARP_SIZE;
  else if (s->peel && features->stores)
    lanes =
        redc_max(lanes, redc_min(features->length / (FEW_LANES * cost), 2 * (int64_t)FEW_LANES));
  else if (s->peel)
    lanes = redc_max(lanes, redc_min(bytes / PEELED_LANE_BYTES, FEW_LANES));
  else if (s->vector == redc_widest_vector(features))
    lanes = redc_max(lanes, redc_gcd(count, REDC_WARP_SIZE) / cost);
  return redc_power_of_two_down(redc_min(redc_min(lanes, REDC_WARP_SIZE), count));
}

// A row that registers alone cannot hold may fit with each thread's share of shared memory.
static void choose_shared_row(planner *p) {
  redc_schedule *s = p->schedule;
  bool is_free = s->threads <= filling_threads(p->device) && s->rows <= 1 && s->blocks <= 1 &&
                 s->warp != REDC_WARP_SHARED;
  if (!is_free || p->features.scans || s->vector < redc_widest_vector(&p->features) ||
      threads_to_keep(p, filling_threads(p->device)) ||
      2 * teams(p) * p->device->max_cluster < p->device->multiprocessors)
    return;
  int piece = s->vector * p->features.stream_bytes;
  int share = redc_block_shared_bytes(p->device) / (int)filling_threads(p->device);
  s->shared_row = (share - 1) / piece * piece;
  int64_t team = (s->threads ? s->threads : filling_threads(p->device)) *
                 (s->cluster ? s->cluster : p->device->max_cluster),
          needed = threads_to_keep(p, filling_threads(p->device));
  if (p->features.state_bytes > MAX_SMALL_STATE / 2 || !needed || needed > team ||
      (s->unroll && s->unroll * team < pieces(p)))
    s->shared_row = 0;
  else
    because(p, "the row is too long for registers alone, so part of it waits in shared memory");
}

// Small teams spread a single wave evenly over the multiprocessors, and combine several fields more
// cheaply. But large clusters land unevenly, so rows that can have one or two whole multiprocessors
// each get them.
static int64_t largest_team(const planner *p) {
  const redc_features *features = &p->features;
  int64_t all = p->device->multiprocessors, paired = teams(p) * (2 * teams(p) <= all ? 2 : 1);
  int64_t small_teams = threads_to_fill(p) / small_block(p->device);
  bool is_one_wave = features->sweeps == 1 && !is_latency_bound(p) && teams(p) <= small_teams;
  if (is_one_wave && !features->is_open && paired <= all && paired >= nearly(all))
    return threads_to_saturate(p) / all;
  // A small team takes so long over a long row that the last few would keep the GPU waiting.
  bool is_long = features->length_bounded && row_bytes(features) > 2 * saturating_bytes(p->device);
  bool is_costly =
      (features->fields > 1 || !features->length_bounded) && teams(p) >= small_teams && !is_long;
  return is_one_wave || is_costly ? small_block(p->device) : large_block(p->device);
}

// Multiprocessors differ in speed, and in one long wave the others wait for the slowest. So a vast,
// cheap reduction has a block for each span of it, and the GPU deals those out. A stencil's blocks
// make few trips, or they would drift apart and miss each other's loads in the cache. But where
// memory is too fast to hold any of them up, one wave keeps in step.
static void choose_many_waves(planner *p) {
  const redc_features *features = &p->features;
  redc_schedule *s = p->schedule;
  int64_t all = p->device->multiprocessors, span = 2 * saturating_bytes(p->device);
  bool is_free = (!s->threads || s->threads >= large_block(p->device)) && s->rows <= 1 &&
                 !s->blocks && s->cluster <= 1 && !features->is_open;
  bool is_cheap =
      features->fields == 1 && may_use_blocks(features) && !features->ordered && !features->ragged;
  bool is_vast = features->rows <= all && row_bytes(features) >= MIN_SPANS * span &&
                 total_bytes(features) >= (double)(all * MIN_WAVES * span);
  if (!is_free || !is_cheap || !is_vast || (features->overlaps && has_fast_memory(p->device)))
    return;
  int64_t spans = features->overlaps ? pieces(p) / (large_block(p->device) * STENCIL_TRIPS)
                                     : features->length * features->stream_bytes / span;
  choose(&s->threads, spans > MAX_PARTIALS && !features->overlaps ? filling_threads(p->device)
                                                                  : large_block(p->device));
  s->blocks = (int)redc_clamp(spans, 1, MAX_PARTIALS * (features->overlaps ? STENCIL_TRIPS : 1));
  choose(&s->unroll, features->overlaps ? depth(p) : looping_depth(p));
  because(p, "the rows are vast, so %d blocks share each, in several waves", s->blocks);
}

void redc_choose_row_team(planner *p) {
  redc_schedule *s = p->schedule;
  choose_shared_row(p);
  choose_many_waves(p);
  int64_t most = redc_max(filling_threads(p->device) / redc_power_of_two_up(s->rows), 1);
  int64_t wanted = wanted_threads(p);
  int64_t keepers = threads_to_keep(p, most);
  // Small blocks mix on a multiprocessor, so that some load while others compute.
  int64_t per_block = keepers <= (int64_t)PORTABLE_CLUSTER * small_block(p->device) / 2
                          ? small_block(p->device) / 2
                          : small_block(p->device);
  if (keepers > (s->threads ? s->threads : redc_min(large_block(p->device), most)))
    choose_cluster_to_keep(p, keepers, s->threads ? s->threads : redc_min(per_block, most));
  if (s->cluster > 1 && keepers > per_block)
    choose_threads_to_keep(p, keepers, most);
  int64_t spread = redc_max(s->cluster, 1) * redc_max(s->blocks, 1),
          count = redc_ceil_div(pieces(p), spread);
  int64_t least = redc_max(redc_ceil_div(keepers, spread), narrowest_team(p, count));
  int64_t unpacked = redc_ceil_div(count * values_in_piece(p), UNPACKED_VALUES);
  if (keepers && spread == 1 && unpacked <= large_block(p->device))
    least = redc_max(least, unpacked);
  int64_t limit = largest_team(p);
  most = redc_max(redc_min(most, least > limit ? redc_power_of_two_up(least) : limit), 1);
  choose(&s->threads,
         fit_team(count, redc_clamp(redc_ceil_div(wanted, spread), redc_min(least, most), most),
                  least, most));
  if (p->features.group) // the team may have come out with fewer lanes
    s->run = (int)redc_max(s->run, redc_run_for_groups(s, p->features.group));
  choose_spread(p, teams(p), redc_max(s->threads, REDC_WARP_SIZE));
}

// A block takes a strip of columns one cache line wide. It takes more where strips would straddle
// lines or are stored, or where a second strip would be only partly there.
static int64_t teams_across(const planner *p) {
  const redc_schedule *s = p->schedule;
  const redc_features *features = &p->features;
  int bytes = (s->strided ? features->interleaved_run : s->vector) * features->element_bytes;
  int64_t line = redc_clamp(redc_power_of_two_up(LINE_BYTES / bytes), 1, REDC_WARP_SIZE);
  // Several fields are dear to shuffle, and a warp's width of such columns needs no shuffles.
  if (keeps_tall_columns(p))
    return features->fields > 2 &&
                   features->length * REDC_WARP_SIZE * s->vector * features->stream_bytes <=
                       small_block(p->device) * resident_bytes(p->device) * PORTABLE_CLUSTER
               ? REDC_WARP_SIZE
               : redc_min(LINE_BYTES / 2 / bytes, REDC_WARP_SIZE);
  if (!features->rows_bounded)
    return line;
  int64_t all =
      redc_power_of_two_up(redc_ceil_div(features->most_rows, s->strided ? 1 : s->vector));
  bool is_plain = !s->strided && !features->is_open && !features->rereads;
  bool is_wide = is_plain ? features->splits_lines || features->stores
                          : features->stores && features->sweeps == 1 && !s->strided;
  if (is_wide && all > REDC_WARP_SIZE * FEW_GROUPS)
    return REDC_WARP_SIZE;
  return redc_min(all, is_plain && all == 2 * line ? REDC_WARP_SIZE : line);
}

// Threads down each column, to be rounded down to a power of two. Large accumulators leave little
// room for more than saturate memory.
static int64_t wanted_height(const planner *p) {
  int64_t all = threads_to_saturate(p);
  int64_t room = p->features.is_open ? all : has_large_state(p) ? 5 * all / 4 : 2 * nearly(all);
  int64_t wanted = redc_clamp(redc_min(room / teams(p), wanted_threads(p)), 1, INT32_MAX);
  // Two threads store a sector of a column that becomes a row.
  if (p->features.turned_bytes)
    return redc_max(wanted, redc_min(pieces(p), SECTOR_BYTES / REDC_MAX_TILE_BYTES));
  // Rounds of odd rows share sectors with their neighbours, which must still be in the cache.
  return p->schedule->run > 1
             ? redc_max(wanted, redc_min(p->features.length / ROUNDS_EACH, FEW_LANES))
             : wanted;
}

// About one strip for each multiprocessor is too few blocks, and they would spread unevenly.
// Twice as many strips are cheaper than two blocks for each.
static bool halves_strips(const planner *p, int64_t across) {
  int64_t strips = redc_ceil_div(teams(p), across), all = p->device->multiprocessors;
  return p->features.reduces && p->features.sweeps == 1 && !p->features.is_open &&
         !p->schedule->strided && !is_latency_bound(p) && strips >= nearly(all) &&
         2 * strips <= (has_large_state(p) ? 3 : 2) * all &&
         across * p->schedule->vector * p->features.element_bytes >= LINE_BYTES;
}

void redc_choose_column_team(planner *p) {
  redc_schedule *s = p->schedule;
  int64_t wanted = wanted_height(p);
  bool is_free = !s->threads;
  int64_t across = s->rows ? s->rows : teams_across(p);
  if (!s->rows && halves_strips(p, across)) {
    across /= 2;
    wanted = redc_max(wanted, small_block(p->device) / across);
  }
  int64_t most = redc_max(filling_threads(p->device) / redc_power_of_two_up(across), 1);
  // Blocks of a cluster exchange every column's fields, so such clusters are kept small.
  int64_t keepers = threads_to_keep(p, s->strided ? most / 2 : most / 4);
  int64_t in_block = keeps_tall_columns(p) ? most / 4 : most / 2;
  choose_cluster_to_keep(p, keepers, s->threads ? s->threads : redc_max(in_block, 1));
  int64_t least = redc_power_of_two_up(redc_ceil_div(keepers, redc_max(s->cluster, 1)));
  // Small blocks spread evenly, but the last of many would have too many results to gather.
  bool is_gathering = redc_ceil_div(teams(p), across) <= FEW_GROUPS || is_latency_bound(p);
  int64_t tallest = has_narrow_loads(p) ? most : is_gathering || s->strided ? most / 2 : most / 4;
  choose(&s->threads,
         redc_clamp(redc_max(redc_min(redc_power_of_two_down(wanted), tallest), least), 1, most));
  // A trip of whole runs moves every thread by the same distance.
  int in_run = s->strided ? p->features.interleaved_run / s->vector : 0;
  if (is_free && in_run && s->threads > in_run)
    s->threads -= s->threads % in_run;
  if (s->threads > 1) {
    int64_t limit =
        redc_power_of_two_down(filling_threads(p->device) / redc_power_of_two_up(s->threads));
    choose(&s->rows,
           redc_min(redc_max(across,
                             redc_min(redc_min(small_block(p->device) / s->threads, REDC_WARP_SIZE),
                                      redc_power_of_two_up(teams(p)))),
                    limit));
  }
  int64_t rows = s->rows ? s->rows : small_block(p->device);
  choose_spread(p, redc_ceil_div(teams(p), rows), redc_max(rows * s->threads, REDC_WARP_SIZE));
}
