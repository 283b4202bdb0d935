// The rules for factor: into how many parts to cut a column reduction, alone or as a rider.
#include "plan/planner.h"

enum {
  // The rows that a part must have to pay for its results, with the widest loads or half as wide.
  ROWS_PER_WIDE_PART = 64,
  ROWS_PER_NARROW_PART = 28,
  ROWS_PER_RIDING_PART = 4,
  FEWEST_POINTS = 1 << 20, // that pay for a second launch
  RIDING_VECTOR = 4,       // each column has accumulators, and a short row gets more threads
};

int64_t redc_plan_widening(const redc_problem *problem, const redc_target *target) {
  int widest = redc_widest_vector(problem);
  int64_t parts = widest / redc_gcd(problem->rows, widest);
  bool is_short = problem->length < ROWS_PER_WIDE_PART * parts;
  if (is_short && problem->aligned * problem->element_bytes < WORD_BYTES) {
    bool pays = problem->length >= ROWS_PER_NARROW_PART * (parts / 2) &&
                problem->rows * problem->length >= 4 * (int64_t)FEWEST_POINTS;
    return pays ? parts / 2 : 1;
  }
  // Wide enough that each group of columns has a block to itself.
  while (parts > 1 && 2 * parts * problem->rows * problem->element_bytes <=
                          (int64_t)target->multiprocessors * LINE_BYTES * BLOCKS_PER_SM)
    parts *= 2;
  return problem->length >= ROWS_PER_WIDE_PART * parts &&
                 problem->rows * problem->length >= FEWEST_POINTS
             ? parts
             : 1;
}

// Rows are peeled only if a load would otherwise be less than a word.
static int riding_vector(const redc_problem *rows) {
  bool peels = rows->peelable && rows->aligned * rows->element_bytes < WORD_BYTES;
  return (int)redc_min(peels ? redc_widest_vector(rows) : rows->aligned, RIDING_VECTOR);
}

// Parts that divide the rows need no mask, which is worth a few idle multiprocessors.
static int dividing_parts(const redc_problem *rows, int most, int step) {
  for (int parts = most; !rows->is_open && 16 * parts >= 15 * most; parts -= step)
    if (rows->rows % parts == 0)
      return parts;
  return most;
}

bool redc_plan_ride(const redc_problem *rows, const redc_problem *columns,
                    const redc_target *target, redc_schedule *schedule) {
  int vector = riding_vector(rows);
  int64_t count = rows->length / vector;
  if (rows->contiguous != REDC_LAYOUT_ROW || !rows->length_bounded || rows->scans ||
      columns->contiguous != REDC_LAYOUT_COLUMN || count < REDC_WARP_SIZE)
    return false;
  // A thread's accumulators take as many registers as its loads in flight.
  int64_t least = redc_ceil_div(rows->length * columns->state_bytes, BYTES_IN_FLIGHT);
  int threads = redc_fit_team(count, redc_clamp(least, REDC_WARP_SIZE, SMALL_BLOCK),
                              redc_min(redc_max(least / 2, REDC_WARP_SIZE), MAX_TEAM), MAX_TEAM);
  // Rows a whole number of vectors apart have one head, so a thread's columns stay the same.
  int per_multiprocessor = MAX_TEAM / threads, step = vector > rows->aligned ? vector : 1;
  int most = target->multiprocessors * per_multiprocessor / step * step;
  if (least > 2 * (int64_t)MAX_TEAM ||
      (rows->rows_bounded && rows->rows < (int64_t)ROWS_PER_RIDING_PART * most))
    return false;
  int64_t held = redc_ceil_div(count, threads) * vector * rows->stream_bytes;
  bool has_registers = held <= BYTES_IN_FLIGHT || per_multiprocessor * threads <= 3 * MAX_TEAM / 4;
  *schedule = (redc_schedule){.vector = vector,
                              .threads = threads,
                              .rows = 1,
                              .blocks = 1,
                              .cluster = 1,
                              .parts = dividing_parts(rows, most, step),
                              .rider = 1,
                              .batch = has_registers ? 2 : 1,
                              .ahead = has_registers ? 2 : 1,
                              .occupancy = per_multiprocessor};
  return true;
}
