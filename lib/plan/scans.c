// The rules for a nest whose one sweep is a scan. A team holds a whole tile in registers while it
// combines, so tiles are as large as registers allow, and a row is shared only if it must be.
#include "plan/plan.h"

#include "support/numbers.h"

enum {
  HELD_BYTES = 128, // of a tile, in one thread
  TEAM = 256,
  LARGE_TEAM = 512,
  PORTABLE_CLUSTER = 8,
  MAX_BLOCKS = 65536,
  BUSY_THREADS = 512, // on one multiprocessor, if each holds that much
  // Unaligned rows that are shorter go without vectors, by the width of their elements.
  MIN_NARROW_LENGTH = 128,
  MIN_WIDE_LENGTH = 8193,
  MAX_COLUMN_STRIPES = 8,
  FEWEST_LANES = 8,
  AHEAD_BYTES = 64 << 10, // for each multiprocessor
  LINE_BYTES = 128,
};

typedef struct {
  const redc_problem *problem;
  const redc_target *target;
  redc_schedule *schedule;
  int64_t pieces, teams; // of one row; side by side
  int64_t stripes;       // the most that a thread should hold
} scan_planner;

static void choose(int *field, int64_t value) {
  if (!*field)
    *field = (int)value;
}

static void choose_vector(scan_planner *p) {
  const redc_problem *problem = p->problem;
  redc_schedule *s = p->schedule;
  int bytes = (int)redc_max(problem->element_bytes, problem->stored_bytes);
  int widest = REDC_MAX_TILE_BYTES / bytes;
  if (!s->layout)
    s->layout = problem->contiguous ? problem->contiguous : REDC_LAYOUT_ROW;
  bool along_row = s->layout == REDC_LAYOUT_ROW;
  // A vector of columns is as many scans, each with its own shuffles and words on the board.
  if (!along_row && bytes < 4)
    widest = 4 / bytes;
  bool is_long = along_row && problem->length >= (bytes < 4 ? MIN_NARROW_LENGTH : MIN_WIDE_LENGTH);
  choose(&s->vector, is_long && problem->contiguous ? widest : redc_min(problem->aligned, widest));
  // A wide column's points are lines apart anyway, and a run of them saves shuffles.
  int64_t held = redc_max(HELD_BYTES / redc_max(problem->state_bytes, problem->stream_bytes), 1);
  int64_t run = problem->rows * bytes >= LINE_BYTES / 4 ? held : held / MAX_COLUMN_STRIPES;
  choose(&s->run,
         along_row || s->unroll ? 1 : redc_clamp(run / s->vector, 1, redc_max(problem->length, 1)));
  p->stripes = redc_clamp(held / s->vector / s->run, 1, along_row ? held : MAX_COLUMN_STRIPES);
  p->stripes = s->unroll ? s->unroll : p->stripes;
  int64_t shift = along_row && problem->shiftable ? s->vector - 1 : 0;
  p->pieces = redc_ceil_div(redc_max(problem->length, 1) + shift,
                            (int64_t)s->run * (along_row ? s->vector : 1));
  p->teams = redc_ceil_div(problem->rows, along_row ? 1 : s->vector);
}

static int64_t busy_threads(const scan_planner *p) {
  return (int64_t)p->target->multiprocessors * BUSY_THREADS;
}

static int64_t largest_cluster(const scan_planner *p) {
  return p->problem->length_bounded ? redc_min(p->target->max_cluster, PORTABLE_CLUSTER) : 1;
}

// For a row that one block holds: threads that are half full, and whose last stripe is not wasted.
static int64_t threads_to_hold(const scan_planner *p) {
  int64_t threads = redc_min(redc_ceil_div(p->pieces, redc_max(p->stripes / 2, 1)), TEAM);
  if (threads > REDC_WARP_SIZE)
    return redc_round_up(redc_ceil_div(p->pieces, redc_ceil_div(p->pieces, threads)),
                         REDC_WARP_SIZE);
  threads = redc_min(redc_power_of_two_up(p->pieces), REDC_WARP_SIZE);
  while (threads > FEWEST_LANES && 3 * redc_round_up(p->pieces, threads) > 4 * p->pieces &&
         threads / 2 * p->stripes >= p->pieces)
    threads /= 2;
  return threads;
}

static void choose_row_team(scan_planner *p) {
  int64_t tiles = redc_ceil_div(p->pieces, p->stripes * TEAM), cluster = largest_cluster(p);
  bool needs_large_teams =
      p->teams * TEAM < busy_threads(p) && cluster > 1 && tiles > cluster && tiles <= 2 * cluster;
  int64_t threads = needs_large_teams ? LARGE_TEAM : tiles > 1 ? TEAM : threads_to_hold(p);
  choose(&p->schedule->threads,
         redc_clamp(REDC_MAX_BLOCK / redc_power_of_two_up(p->schedule->rows), 1, threads));
}

static void choose_column_team(scan_planner *p) {
  redc_schedule *s = p->schedule;
  int64_t line =
      redc_clamp(LINE_BYTES / (s->vector * p->problem->element_bytes), 1, REDC_WARP_SIZE);
  int64_t across =
      s->rows ? redc_power_of_two_up(s->rows) : redc_min(redc_power_of_two_up(p->teams), line);
  int64_t wanted =
      redc_min(redc_ceil_div(busy_threads(p), p->teams), redc_ceil_div(p->pieces, p->stripes));
  choose(&s->threads, redc_clamp(redc_power_of_two_up(wanted), 1,
                                 redc_clamp(TEAM / across, 1, across > 1 ? REDC_WARP_SIZE : TEAM)));
  int64_t padded = redc_power_of_two_up(s->threads);
  if (s->threads > 1 || s->cluster > 1)
    choose(&s->rows, redc_min(redc_clamp(redc_min(TEAM / padded, redc_power_of_two_up(p->teams)),
                                         across, REDC_WARP_SIZE),
                              redc_max(REDC_MAX_BLOCK / padded, 1)));
}

static const char *choose_spread(scan_planner *p) {
  redc_schedule *s = p->schedule;
  int64_t tiles = redc_ceil_div(p->pieces, s->threads * p->stripes);
  int64_t across = s->layout == REDC_LAYOUT_COLUMN ? redc_max(s->rows, 1) : 1;
  bool is_idle = redc_round_up(p->teams, across) * s->threads < busy_threads(p);
  if (s->blocks || s->cluster || !is_idle || tiles <= 2)
    return NULL;
  if (tiles <= largest_cluster(p)) {
    s->cluster = (int)tiles;
    return "there are too few rows to fill the GPU, so a cluster holds each";
  }
  if (p->problem->ragged)
    return NULL;
  s->blocks = (int)(p->problem->length_bounded ? redc_min(tiles, MAX_BLOCKS) : MAX_BLOCKS);
  return "there are too few rows to fill the GPU, so blocks take turns at the tiles of each";
}

// Far enough that memory stays busy while blocks wait, and not so far that the cache forgets.
static void choose_prefetch(scan_planner *p) {
  redc_schedule *s = p->schedule;
  int64_t bytes = redc_min((int64_t)p->target->multiprocessors * AHEAD_BYTES,
                           ((int64_t)p->target->cache_megabytes << 20) / 6);
  int64_t each = (int64_t)s->threads * s->unroll * s->run * s->vector * p->problem->stream_bytes;
  int64_t ahead = bytes / (s->layout == REDC_LAYOUT_COLUMN ? 2 : 1) / each / p->teams;
  bool is_long = !p->problem->length_bounded || p->pieces > 2 * ahead * s->threads * s->unroll;
  if (s->blocks > 1 && is_long)
    choose(&s->ahead, redc_min(ahead, MAX_BLOCKS));
}

const char *redc_plan_scan(const redc_problem *problem, const redc_target *target,
                           redc_schedule *schedule) {
  scan_planner p = {.problem = problem, .target = target, .schedule = schedule};
  choose_vector(&p);
  if (schedule->layout == REDC_LAYOUT_COLUMN)
    choose_column_team(&p);
  else
    choose_row_team(&p);
  const char *reason = choose_spread(&p);
  choose(&schedule->blocks, 1);
  choose(&schedule->cluster, 1);
  // As few tiles as can be, of equal size.
  int64_t each = redc_ceil_div(p.pieces, (int64_t)schedule->threads * schedule->cluster);
  choose(&schedule->unroll, redc_ceil_div(each, redc_ceil_div(each, p.stripes)));
  choose_prefetch(&p);
  return reason;
}
