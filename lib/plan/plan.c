// The rules that choose a schedule. They aim at enough loads in flight on every multiprocessor,
// with few idle lanes, and with blocks short enough that the last ones do not leave the GPU idle.
#include "plan/plan.h"

#include "support/numbers.h"

#include <math.h>

enum {
  FILLING_THREADS = 1024, // on one multiprocessor
  BYTES_IN_FLIGHT = 64,   // for one thread
  MAX_SMALL_STATE = 40,   // bytes of accumulators in one thread
  MAX_UNROLL = 8,
  RESIDENT_BYTES = 128, // of a row that one thread keeps in registers
  UNPACKED_VALUES = 32, // the most that it keeps as f32
  MAX_TEAM = 512,       // in one block, unless a row must be kept
  SMALL_BLOCK = 256,
  BLOCKS_PER_SM = 4, // fewer, and a block gets fewer rows
  PORTABLE_CLUSTER = 8,
  MAX_RESIDENT_BLOCKS = 16,
  MAX_PARTIALS = 4096,
  MIN_PEELED_BYTES = 64, // in shorter rows the ends outweigh the body
  MIN_PEELED_VECTORS = 8,
  MAX_PACKED_BYTES = 48, // of rows, for one thread
  WARP_ROW_BYTES = 384,  // a shorter row gets part of a warp
  WORD_BYTES = 4,
  ROWS_PER_PART = 8,
  MAX_PARTS = 1 << 20,
  LINE_BYTES = 128,
  MANY_ROWS = 1 << 16, // what a batch-invariant plan assumes
};

typedef struct {
  redc_problem problem;
  const redc_target *target;
  redc_schedule *schedule;
  redc_text *reasons;
} planner;

REDC_PRINTF(2, 3) static void because(const planner *p, const char *format, ...) {
  if (!p->reasons)
    return;
  va_list arguments;
  va_start(arguments, format);
  redc_append(p->reasons, "  - ");
  redc_append_va(p->reasons, format, arguments);
  redc_append(p->reasons, "\n");
  va_end(arguments);
}

static void choose(int *field, int64_t value) {
  if (!*field)
    *field = (int)value;
}

static int widest_vector(const redc_problem *problem) {
  return REDC_MAX_TILE_BYTES / problem->element_bytes;
}

static bool has_large_state(const planner *p) {
  int results = p->schedule->layout == REDC_LAYOUT_COLUMN ? p->schedule->vector : 1;
  return p->problem.state_bytes * results > MAX_SMALL_STATE;
}

// Each takes a whole register, so a thread cannot have many bytes of them in flight.
static bool has_narrow_loads(const planner *p) {
  return p->schedule->layout == REDC_LAYOUT_COLUMN &&
         p->schedule->vector * p->problem.stream_bytes < WORD_BYTES;
}

// Half of what the GPU can hold, so that each thread has registers for twice the loads, and half
// again if its accumulators need as many.
static int64_t threads_to_fill(const planner *p) {
  int threads = has_large_state(p)    ? FILLING_THREADS / 2
                : has_narrow_loads(p) ? p->target->resident_threads
                                      : FILLING_THREADS;
  return (int64_t)p->target->multiprocessors * threads;
}

// How many loads of each stream a thread should have in flight.
static int depth(const planner *p) {
  return (int)redc_clamp(BYTES_IN_FLIGHT / (p->schedule->vector * p->problem.stream_bytes), 1,
                         2 * (int64_t)MAX_UNROLL);
}

// ---- The layout and its vector ----

static int64_t row_bytes(const redc_problem *problem) {
  return problem->length * problem->element_bytes;
}

// The widest vector with which adjacent threads still share cache lines, and at least a word.
static int packed_vector(const redc_problem *problem) {
  int vector = widest_vector(problem);
  while (vector * problem->element_bytes > WORD_BYTES && vector > 1 &&
         row_bytes(problem) * (vector / redc_gcd(vector, problem->length)) > MAX_PACKED_BYTES)
    vector /= 2;
  return vector;
}

// Not beside a map, whose stores would each fill only part of a sector.
static bool packs_rows(const planner *p) {
  const redc_problem *problem = &p->problem;
  const redc_schedule *s = p->schedule;
  bool is_free = s->threads <= 1 && s->blocks <= 1 && s->cluster <= 1 &&
                 !problem->batch_invariant && s->vector != 1;
  return is_free && problem->dense_rows && !problem->stores &&
         problem->aligned < packed_vector(problem) && row_bytes(problem) < MIN_PEELED_BYTES;
}

static void choose_vector(planner *p) {
  const redc_problem *problem = &p->problem;
  redc_schedule *s = p->schedule;
  int widest = widest_vector(problem);
  bool along_row = s->layout == REDC_LAYOUT_ROW, contiguous = s->layout == problem->contiguous;
  bool may_peel = contiguous && problem->peelable && !problem->batch_invariant;
  int64_t run = along_row ? problem->length : problem->rows;
  if (!along_row && problem->state_bytes * widest > 2 * MAX_SMALL_STATE && widest > 2)
    widest /= 2; // each column has accumulators of its own
  if (s->layout == REDC_LAYOUT_PACKED)
    choose(&s->vector, packed_vector(problem));
  else if (may_peel && run * problem->element_bytes >= MIN_PEELED_BYTES)
    choose(&s->vector,
           redc_min(widest,
                    redc_max(problem->aligned, redc_power_of_two_down(run / MIN_PEELED_VECTORS))));
  choose(&s->vector, contiguous ? redc_min(problem->aligned, widest) : 1);
  choose(&s->peel, may_peel && s->vector > problem->aligned);
  if (s->peel)
    because(p, "the data is not always aligned, so its ends are loaded apart from its vectors");
  else if (s->layout != REDC_LAYOUT_PACKED && s->vector > problem->aligned)
    because(p, "only %d adjacent elements are sure to be aligned, so a vector takes several loads",
            problem->aligned);
}

static void choose_layout(planner *p) {
  redc_schedule *s = p->schedule;
  const redc_problem *problem = &p->problem;
  if (!s->layout && packs_rows(p)) {
    s->layout = REDC_LAYOUT_PACKED;
    because(p, "rows are short and follow each other, so a thread loads whole vectors of them");
  } else if (!s->layout && (problem->contiguous == REDC_LAYOUT_COLUMN || !problem->sweeps)) {
    s->layout = REDC_LAYOUT_COLUMN;
    because(p, "vectors run across the kept index");
  } else if (!s->layout) {
    s->layout = REDC_LAYOUT_ROW;
    because(p, problem->contiguous ? "vectors run along the row, which is contiguous"
                                   : "no index is contiguous, so loads are single elements");
  }
  choose(&s->strided,
         s->layout == REDC_LAYOUT_ROW && problem->interleaved_run && !problem->batch_invariant);
  choose_vector(p);
  choose(&s->run, s->layout == REDC_LAYOUT_PACKED ? problem->length : 1);
}

// ---- The team ----

// Of one row, in trips of one thread.
static int64_t pieces(const planner *p) {
  const redc_schedule *s = p->schedule;
  int64_t points = s->layout == REDC_LAYOUT_ROW ? (int64_t)s->vector * s->run : s->run;
  return s->peel && s->layout == REDC_LAYOUT_ROW ? redc_max(p->problem.length / points, 1)
                                                 : redc_ceil_div(p->problem.length, points);
}

static int64_t teams(const planner *p) {
  const redc_schedule *s = p->schedule;
  int64_t per_thread =
      s->layout == REDC_LAYOUT_PACKED ? s->vector / redc_gcd(s->vector, s->run) : s->vector;
  return redc_ceil_div(p->problem.rows, s->layout == REDC_LAYOUT_ROW ? 1 : per_thread);
}

static int64_t trips(const planner *p) {
  const redc_schedule *s = p->schedule;
  return redc_ceil_div(pieces(p), (int64_t)s->threads * s->blocks * s->cluster);
}

static int values_in_piece(const planner *p) {
  return p->schedule->vector * p->schedule->run *
         (p->problem.stream_bytes / p->problem.element_bytes);
}

static int max_resident_trips(const planner *p) {
  return (int)redc_clamp((RESIDENT_BYTES + p->schedule->stash) /
                             (p->schedule->vector * p->schedule->run * p->problem.stream_bytes),
                         1, UNPACKED_VALUES);
}

// The fewest threads that could keep a row between sweeps, or 0 if a team cannot or need not.
static int64_t threads_to_keep(const planner *p, int64_t per_block) {
  int64_t needed = redc_ceil_div(pieces(p), max_resident_trips(p));
  bool fits = p->problem.length_bounded && needed <= per_block * p->target->max_cluster;
  return p->problem.rereads && fits ? needed : 0;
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
  double loads_each = (double)teams(p) * (double)pieces(p) / (double)threads_to_fill(p);
  // A row of open length may be half as long, and must keep enough in flight even then.
  bool may_be_half = p->problem.length_varies && p->problem.length_bounded && !p->problem.stores;
  return redc_ceil_div(pieces(p),
                       (int64_t)fmin(fmax(loads_each, 2), depth(p) * (may_be_half ? 2 : 1)));
}

static bool may_use_blocks(const redc_problem *problem) {
  return !problem->scans && (!problem->reduces || (problem->sweeps == 1 && problem->rows_bounded));
}

// Shares a row among blocks where one block each would leave the GPU idle. They all run at once.
static void choose_spread(planner *p, int64_t groups, int64_t block) {
  redc_schedule *s = p->schedule;
  int64_t useful = redc_ceil_div(pieces(p), (int64_t)s->threads * depth(p)),
          room = threads_to_fill(p) / block / groups;
  int64_t blocks = redc_clamp(redc_min(room, useful), 1, MAX_PARTIALS);
  // Each cluster must fit in one part of the GPU, so clusters cannot fill all of it at once.
  int64_t cluster = redc_min(
      redc_min(useful, redc_power_of_two_down(4 * threads_to_fill(p) / (5 * block * groups))),
      PORTABLE_CLUSTER);
  // A cluster combines sooner than the grid. That is worth half the blocks if the launch is brief,
  // or if the last block would have many results to gather.
  bool is_worth_it =
      2 * cluster >= blocks - 1 && (blocks == useful || s->layout == REDC_LAYOUT_COLUMN);
  bool in_cluster = (p->problem.reduces || p->problem.scans) && p->target->max_cluster > 1 &&
                    (is_worth_it || !may_use_blocks(&p->problem));
  if (!s->blocks && !s->cluster) {
    s->cluster = in_cluster ? (int)cluster : 1;
    s->blocks = !in_cluster && may_use_blocks(&p->problem) ? (int)blocks : 1;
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
  if (blocks <= 1 || s->blocks > 1 || s->cluster || p->target->max_cluster == 1)
    return;
  s->cluster = (int)(blocks <= PORTABLE_CLUSTER ? blocks : p->target->max_cluster);
  because(p, "a row fits in the registers of %d blocks", s->cluster);
}

// Lanes that read one row side by side: enough to fill sectors, and a whole warp if the row is long
// enough to pay for its shuffles.
static int64_t narrowest_team(const planner *p, int64_t count) {
  const redc_problem *problem = &p->problem;
  if (problem->stores && count < REDC_WARP_SIZE && !p->schedule->peel &&
      p->schedule->layout == REDC_LAYOUT_ROW)
    return redc_power_of_two_up((count + 1) / 2 + (count < MIN_PEELED_VECTORS ? count / 2 : 0));
  int64_t lanes = row_bytes(problem) >= WARP_ROW_BYTES || problem->scans
                      ? REDC_WARP_SIZE
                      : redc_power_of_two_down(row_bytes(problem) / 24);
  if (p->schedule->vector == widest_vector(problem) && !p->schedule->peel)
    lanes = redc_max(lanes, redc_gcd(count, REDC_WARP_SIZE));
  return redc_min(lanes, redc_power_of_two_down(count));
}

// A row that registers alone cannot hold may fit with each thread's share of shared memory.
static void choose_stash(planner *p) {
  redc_schedule *s = p->schedule;
  bool is_free = !s->threads && !s->rows && !s->unroll && !s->blocks && !s->cluster &&
                 s->warp != REDC_WARP_SHARED;
  if (!is_free || p->problem.scans || s->vector < widest_vector(&p->problem) ||
      threads_to_keep(p, REDC_MAX_BLOCK) ||
      2 * teams(p) * p->target->max_cluster < p->target->multiprocessors)
    return;
  int piece = s->vector * p->problem.stream_bytes;
  s->stash = ((p->target->shared_bytes / REDC_MAX_BLOCK) - 1) / piece * piece;
  if (p->problem.state_bytes > MAX_SMALL_STATE / 2 || !threads_to_keep(p, REDC_MAX_BLOCK))
    s->stash = 0;
  else
    because(p, "the row is too long for registers alone, so part of it waits in shared memory");
}

static void plan_row_team(planner *p) {
  redc_schedule *s = p->schedule;
  choose_stash(p);
  int64_t most = REDC_MAX_BLOCK / redc_power_of_two_up(s->rows), wanted = wanted_threads(p);
  int64_t keepers = threads_to_keep(p, most);
  // Small blocks mix on a multiprocessor, so that some load while others compute.
  int64_t per_block =
      keepers <= (int64_t)PORTABLE_CLUSTER * SMALL_BLOCK / 2 ? SMALL_BLOCK / 2 : SMALL_BLOCK;
  if (keepers > (s->threads ? s->threads : redc_min(MAX_TEAM, most)))
    choose_cluster_to_keep(p, keepers, s->threads ? s->threads : redc_min(per_block, most));
  if (s->cluster > 1 && keepers > per_block)
    choose(&s->threads,
           redc_min(redc_round_up(redc_ceil_div(keepers, s->cluster), REDC_WARP_SIZE), most));
  int64_t spread = redc_max(s->cluster, 1) * redc_max(s->blocks, 1),
          count = redc_ceil_div(pieces(p), spread);
  int64_t least = redc_max(redc_ceil_div(keepers, spread), narrowest_team(p, count));
  int64_t unpacked = redc_ceil_div(count * values_in_piece(p), UNPACKED_VALUES);
  if (keepers && spread == 1 && unpacked <= MAX_TEAM)
    least = redc_max(least, unpacked);
  // Combining several fields costs more, so such teams are smaller and make more trips.
  bool is_costly = (p->problem.fields > 1 || !p->problem.length_bounded) &&
                   teams(p) * SMALL_BLOCK >= threads_to_fill(p);
  int64_t limit = is_costly ? SMALL_BLOCK : MAX_TEAM;
  most = redc_max(redc_min(most, least > limit ? redc_power_of_two_up(least) : limit), 1);
  choose(&s->threads,
         fit_team(count, redc_clamp(redc_ceil_div(wanted, spread), redc_min(least, most), most),
                  least, most));
  choose_spread(p, teams(p), redc_max(s->threads, REDC_WARP_SIZE));
}

static void plan_column_team(planner *p) {
  redc_schedule *s = p->schedule;
  int64_t wanted =
      redc_clamp(redc_min(threads_to_fill(p) / teams(p), wanted_threads(p)), 1, INT32_MAX);
  int64_t line = redc_clamp(
      redc_power_of_two_up(LINE_BYTES / ((s->strided ? p->problem.interleaved_run : s->vector) *
                                         p->problem.element_bytes)),
      1, REDC_WARP_SIZE);
  bool is_free = !s->threads;
  int64_t widest = p->problem.rows_bounded
                       ? redc_ceil_div(p->problem.most_rows, s->strided ? 1 : s->vector)
                       : line;
  int64_t across = s->rows ? s->rows : redc_min(redc_power_of_two_up(widest), line);
  int64_t most = redc_max(REDC_MAX_BLOCK / redc_power_of_two_up(across), 1);
  // Blocks of a cluster exchange every column's fields, so such clusters are kept small.
  int64_t keepers = threads_to_keep(p, s->strided ? most / 2 : most / 4);
  choose_cluster_to_keep(p, keepers, s->threads ? s->threads : redc_max(most / 2, 1));
  int64_t least = redc_power_of_two_up(redc_ceil_div(keepers, redc_max(s->cluster, 1)));
  choose(&s->threads, redc_clamp(redc_max(redc_min(redc_power_of_two_down(wanted),
                                                   has_narrow_loads(p) ? most : most / 2),
                                          least),
                                 1, most));
  // A trip of whole runs moves every thread by the same distance.
  int in_run = s->strided ? p->problem.interleaved_run / s->vector : 0;
  if (is_free && in_run && s->threads > in_run)
    s->threads -= s->threads % in_run;
  if (s->threads > 1) {
    int64_t limit = redc_power_of_two_down(REDC_MAX_BLOCK / redc_power_of_two_up(s->threads));
    choose(&s->rows,
           redc_min(redc_max(across, redc_min(redc_min(SMALL_BLOCK / s->threads, REDC_WARP_SIZE),
                                              redc_power_of_two_up(teams(p)))),
                    limit));
  }
  int64_t rows = s->rows ? s->rows : SMALL_BLOCK;
  choose_spread(p, redc_ceil_div(teams(p), rows), redc_max(rows * s->threads, REDC_WARP_SIZE));
}

// ---- What each thread and block does ----

static void choose_unroll(planner *p) {
  redc_schedule *s = p->schedule;
  int64_t count = trips(p);
  bool keeps = p->problem.rereads && p->problem.length_bounded && count <= max_resident_trips(p) &&
               (!s->unroll || s->unroll >= count);
  int64_t values = count * values_in_piece(p);
  choose(&s->resident, !keeps                     ? REDC_REREAD
                       : values > UNPACKED_VALUES ? REDC_KEEP_PACKED
                                                  : REDC_KEEP_VALUES);
  bool is_one_wave = teams(p) * s->threads * s->blocks * s->cluster <= threads_to_fill(p);
  int64_t loads = is_one_wave && !has_narrow_loads(p) ? 2 * depth(p) : depth(p);
  if (p->problem.fields > 1 && !has_large_state(p))
    loads = redc_min(loads, UNPACKED_VALUES / s->vector);
  // With open strides, each load down a column needs an address of its own.
  if (p->problem.is_open && s->layout == REDC_LAYOUT_COLUMN)
    loads = redc_min(loads, (has_large_state(p) ? 1 : 2) * (int64_t)MAX_UNROLL);
  bool all_at_once = keeps || (p->problem.length_bounded &&
                               count * s->run <= (p->problem.fields > 1 && !p->problem.length_varies
                                                      ? loads
                                                      : 2 * (int64_t)depth(p)));
  if (p->problem.scans && !keeps) // each unrolled trip has shared memory of its own
    choose(&s->unroll, redc_min(count, MAX_UNROLL / 2));
  choose(&s->unroll, all_at_once ? count : redc_min(count, redc_max(loads / s->run, 1)));
  if (p->problem.rereads)
    because(p, keeps ? s->stash ? "the row stays on chip between sweeps"
                                : "the row stays in registers between sweeps"
                     : "the row is not kept on chip, so each sweep reads it");
}

static int64_t grid_for(const planner *p, int64_t rows_per_block) {
  return redc_ceil_div(teams(p), rows_per_block) * p->schedule->blocks * p->schedule->cluster;
}

static void choose_rows(planner *p) {
  redc_schedule *s = p->schedule;
  int64_t enough = (int64_t)BLOCKS_PER_SM * p->target->multiprocessors;
  // A block's registers are freed only when its slowest row is done, which tells on long kernels.
  bool is_brief = p->problem.sweeps <= 1 && p->problem.fields <= 1 && !p->problem.stores;
  int64_t block = !is_brief                       ? SMALL_BLOCK / 2
                  : s->threads >= SMALL_BLOCK / 2 ? MAX_TEAM
                                                  : SMALL_BLOCK;
  int64_t rows = s->blocks * s->cluster > 1 ? 1 : redc_power_of_two_down(block / s->threads);
  int64_t least = s->layout == REDC_LAYOUT_COLUMN ? REDC_WARP_SIZE : 1;
  while (rows > least && grid_for(p, rows) < enough)
    rows /= 2;
  choose(&s->rows, rows);

  int64_t loads =
      trips(p) * (s->layout == REDC_LAYOUT_PACKED ? s->run / redc_gcd(s->vector, s->run) : s->run);
  bool is_in_one_warp = s->threads <= REDC_WARP_SIZE && s->blocks * s->cluster == 1 &&
                        redc_geometry_of(s).stride == 1;
  int64_t batch =
      is_in_one_warp && p->problem.length_bounded
          ? redc_power_of_two_down(
                depth(p) / loads /
                (p->problem.stores
                     ? redc_clamp(s->vector * p->problem.element_bytes / WORD_BYTES, 2, 4)
                 : s->threads < REDC_WARP_SIZE && s->layout != REDC_LAYOUT_PACKED ? 2
                                                                                  : 1))
          : 1;
  while (batch > 1 && grid_for(p, s->rows * batch) < 2 * enough)
    batch /= 2;
  choose(&s->batch, batch);
  if (s->batch > 1)
    because(p, "one row is too little to have in flight, so a team takes %d", s->batch);
}

// Rows a whole number of vectors apart have the same head. A team that takes such rows loads what
// all rows share once, and that matters because those loads are not aligned.
static void choose_parts(planner *p) {
  redc_schedule *s = p->schedule;
  bool pays = s->peel && s->layout == REDC_LAYOUT_ROW && p->problem.shared_bytes &&
              s->serial == 1 && s->blocks * s->cluster * s->batch == 1;
  int64_t parts =
      redc_round_up(redc_max(p->problem.rows / ROWS_PER_PART, threads_to_fill(p) / s->threads),
                    (int64_t)s->vector * s->rows);
  if (pays && p->problem.rows_bounded && !p->problem.batch_invariant &&
      p->problem.rows >= 2 * parts)
    choose(&s->parts, redc_min(parts, MAX_PARTS));
}

// Left alone, ptxas saves registers by delaying loads, or spends so many that a block fewer fits.
static void choose_occupancy(planner *p) {
  redc_schedule *s = p->schedule;
  int points = s->unroll * s->run * s->vector;
  bool holds_much = points * p->problem.stream_bytes > (s->resident ? 1.5 : 1.25) * BYTES_IN_FLIGHT;
  // An open count of blocks may not be one wave, and more of them should then fit.
  bool may_queue = p->problem.is_open && has_large_state(p) && s->layout == REDC_LAYOUT_COLUMN;
  bool loops = s->serial > 1 && (holds_much || p->problem.fields > 1) && !may_queue;
  int64_t threads = threads_to_fill(p) / p->target->multiprocessors / (s->parts ? 2 : 1);
  bool is_large_block = redc_geometry_of(s).block >= SMALL_BLOCK && points >= UNPACKED_VALUES;
  if (loops || s->parts || (s->resident && (holds_much || is_large_block)))
    choose(&s->occupancy, redc_clamp(threads / redc_geometry_of(s).block, 1, MAX_RESIDENT_BLOCKS));
}

// For what is read once, by loads that leave no part of a cache line to the next. Beside stores it
// costs more than it saves.
static bool bypasses_cache(const planner *p) {
  const redc_problem *problem = &p->problem;
  const redc_schedule *s = p->schedule;
  bool takes_lines = s->layout == REDC_LAYOUT_COLUMN ||
                     (s->layout == REDC_LAYOUT_ROW && !s->strided &&
                      (trips(p) == 1 || s->threads * REDC_MAX_TILE_BYTES >= LINE_BYTES));
  return problem->sweeps == 1 && !problem->stores && !problem->shared_bytes && !problem->ordered &&
         takes_lines && s->vector * problem->element_bytes >= REDC_MAX_TILE_BYTES / 2;
}

static void describe(planner *p) {
  redc_schedule *s = p->schedule;
  redc_geometry g = redc_geometry_of(s);
  double slots = (double)trips(p) * g.team * g.spread * g.sweep_slots;
  double across = g.stride > 1 ? (double)redc_min(teams(p), s->rows) / g.stride : 1;
  s->utilization = (int)lround(1000 * fmin((double)p->problem.length / slots, 1) * across);
  s->serial = (int)redc_min(redc_ceil_div(trips(p), s->unroll), INT32_MAX);
}

static planner planner_for(const redc_problem *problem, const redc_target *target,
                           redc_schedule *schedule, redc_text *reasons) {
  planner p = {*problem, target, schedule, reasons};
  if (!problem->batch_invariant)
    return p;
  // Nothing may tell the rules how many rows there are, or how they are aligned.
  p.problem.rows = p.problem.most_rows = MANY_ROWS;
  p.problem.rows_bounded = false;
  p.problem.is_open = problem->length_varies;
  if (problem->contiguous == REDC_LAYOUT_COLUMN)
    p.problem.aligned = widest_vector(problem);
  else if (problem->contiguous)
    p.problem.aligned = (int)redc_gcd(widest_vector(problem), problem->length);
  return p;
}

static void apply_rules(const redc_problem *problem, const redc_target *target,
                        redc_schedule *schedule, redc_text *reasons) {
  planner p = planner_for(problem, target, schedule, reasons);
  // The keys that describe a reduction mean nothing to an elementwise statement.
  if (!problem->sweeps && (schedule->unroll || schedule->threads || schedule->rows ||
                           schedule->blocks || schedule->cluster || schedule->warp))
    because(&p, "nothing is reduced here, so of the schedule only vector applies");
  if (!problem->sweeps)
    *schedule = (redc_schedule){.vector = (int)redc_min(schedule->vector, widest_vector(problem)),
                                .batch = schedule->batch,
                                .stream = schedule->stream};
  if (problem->scans && problem->sweeps == 1 && !packs_rows(&p)) {
    const char *reason = redc_plan_scan(&p.problem, target, schedule);
    because(&p, "%s", reason ? reason : "a team scans its row a tile at a time, with a carry");
  } else {
    choose_layout(&p);
    if (schedule->layout == REDC_LAYOUT_COLUMN || schedule->strided)
      plan_column_team(&p);
    else
      plan_row_team(&p);
    choose_unroll(&p);
  }
  choose_rows(&p);
  describe(&p);
  choose_parts(&p);
  choose_occupancy(&p);
  choose(&schedule->stream, bypasses_cache(&p));
}

void redc_plan(const redc_problem *problem, const redc_target *target, redc_schedule *schedule,
               redc_text *reasons) {
  redc_schedule wanted = *schedule, trial;
  int trials = 0;
  do {
    trial = *schedule;
    apply_rules(problem, target, &trial, NULL);
    trials++;
  } while (redc_limit_shared_memory(problem, target, &wanted, &trial, schedule));
  apply_rules(problem, target, schedule, reasons);
  if (trials > 1)
    because(&(planner){.reasons = reasons},
            "a block does less than it might, so that its partial results fit in shared memory");
}

int64_t redc_plan_resident_bytes(const redc_problem *problem, const redc_target *target) {
  int64_t threads = redc_max((int64_t)MAX_TEAM * target->max_cluster, REDC_MAX_BLOCK);
  return threads * RESIDENT_BYTES * problem->element_bytes / problem->stream_bytes;
}

bool redc_plan_separates_sweeps(const redc_problem *problem, const redc_target *target,
                                redc_schedule wanted) {
  if (problem->sweeps < 2 || wanted.blocks || wanted.cluster)
    return problem->sweeps > 1 && wanted.blocks > 1;
  redc_plan(problem, target, &wanted, NULL);
  planner p = planner_for(problem, target, &wanted, NULL);
  bool is_idle = grid_for(&p, wanted.rows) < target->multiprocessors;
  return is_idle && !wanted.resident && wanted.serial > 1;
}

int64_t redc_plan_widening(const redc_problem *problem, const redc_target *target) {
  int widest = widest_vector(problem);
  int64_t parts = widest / redc_gcd(problem->rows, widest);
  // Wide enough that each group of columns has a block to itself.
  while (parts > 1 && 2 * parts * problem->rows * problem->element_bytes <=
                          (int64_t)target->multiprocessors * LINE_BYTES * 4)
    parts *= 2;
  return problem->length >= 64 * parts && problem->rows * problem->length >= 1 << 20 ? parts : 1;
}

bool redc_plan_ride(const redc_problem *rows, const redc_problem *columns,
                    const redc_target *target, redc_schedule *schedule) {
  int vector = widest_vector(rows);
  int64_t count = rows->length / vector;
  if (rows->contiguous != REDC_LAYOUT_ROW || rows->aligned < vector || !rows->length_bounded ||
      rows->scans || columns->contiguous != REDC_LAYOUT_COLUMN || count < REDC_WARP_SIZE)
    return false;
  // A thread's accumulators take as many registers as its loads in flight.
  int64_t least = redc_ceil_div(rows->length * columns->state_bytes, BYTES_IN_FLIGHT);
  int threads = fit_team(count, redc_clamp(least, REDC_WARP_SIZE, SMALL_BLOCK),
                         redc_min(redc_max(least / 2, REDC_WARP_SIZE), MAX_TEAM), MAX_TEAM);
  int per_multiprocessor = MAX_TEAM / threads, most = target->multiprocessors * per_multiprocessor,
      parts = most;
  if (least > 2 * (int64_t)MAX_TEAM ||
      (rows->rows_bounded && rows->rows < (int64_t)ROWS_PER_PART * most))
    return false;
  // Parts that divide the rows need no mask.
  while (!rows->is_open && rows->rows % parts && 8 * parts > 7 * most)
    parts--;
  *schedule = (redc_schedule){.threads = threads,
                              .rows = 1,
                              .blocks = 1,
                              .cluster = 1,
                              .parts = rows->rows % parts ? most : parts,
                              .rider = 1,
                              .occupancy = per_multiprocessor};
  schedule->batch = (int)redc_clamp(
      2 * (int64_t)BYTES_IN_FLIGHT / (redc_ceil_div(count, threads) * vector * rows->stream_bytes),
      1, 4);
  return true;
}
