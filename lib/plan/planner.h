// What the plan's rules share: their constants, and the counts that follow from a partial schedule.
#ifndef REDC_PLAN_PLANNER_H
#define REDC_PLAN_PLANNER_H

#include "plan/plan.h"
#include "plan/scale.h"

enum {
  // Bytes of accumulators in one thread (mid_sum bf16 B=64 M=4096 N=128).
  MAX_SMALL_STATE = 40,
  // Trips whose loads are in flight together (row_sum f32 M=8000000 N=3).
  MAX_UNROLL = 8,
  // The most of a row that one thread keeps as f32 (argmax_all f32 N=67108864).
  UNPACKED_VALUES = 32,
  // With fewer blocks, each gets fewer rows (row_sum bf16 M=1000000 N=7).
  BLOCKS_PER_SM = 4,
  // Blocks in a cluster that any GPU can place (row_argmax f32 M=8 N=128256).
  PORTABLE_CLUSTER = 8,
  // Blocks asked to share a multiprocessor (channel_stats f32 B=2 C=3 S=1000001).
  MAX_RESIDENT_BLOCKS = 16,
  // Blocks that share one row (total f32 N=268435456).
  MAX_PARTIALS = 4096,
  // In a shorter stored row the ends outweigh the body (softmax bf16 M=262144 N=41).
  MIN_PEELED_BYTES = 64,
  // Points in a peeled row that is only read (row_sum bf16 M=1000000 N=7).
  MIN_PEELED_LENGTH = 14,
  // Vectors in a peeled row (row_sum bf16 M=1048576 N=32).
  MIN_PEELED_VECTORS = 8,
  // Of whole rows, for one thread (row_sum f32 M=8000000 N=3).
  MAX_PACKED_BYTES = 48,
  // A shorter row gets part of a warp (row_min i16 M=262144 N=256).
  WARP_ROW_BYTES = 384,
  WORD_BYTES = 4,
  SECTOR_BYTES = 32,
  LINE_BYTES = REDC_LINE_BYTES,
  // Rows on an H100, and in any batch-invariant plan (col_sum f32 M=1024 N=4096 --batch-
  // invariant).
  MANY_ROWS = 1 << 16,
};

typedef struct {
  redc_features features;
  const redc_device *device;
  redc_schedule *schedule;
  redc_text *reasons;
} planner;

REDC_PRINTF(2, 3) static inline void because(const planner *p, const char *format, ...) {
  if (!p->reasons)
    return;
  va_list arguments;
  va_start(arguments, format);
  redc_append_va(p->reasons, format, arguments);
  redc_append(p->reasons, "\n");
  va_end(arguments);
}

static inline void choose(int *field, int64_t value) {
  if (!*field)
    *field = (int)value;
}

static inline int64_t row_bytes(const redc_features *features) {
  return features->length * features->element_bytes;
}

static inline double total_bytes(const redc_features *features) {
  return (double)features->rows * (double)features->length * features->stream_bytes;
}

static inline bool has_large_state(const planner *p) {
  int results = p->schedule->layout == REDC_LAYOUT_COLUMN ? p->schedule->vector : 1;
  return p->features.state_bytes * results > MAX_SMALL_STATE;
}

// Each takes a whole register, so a thread cannot have many bytes of them in flight.
static inline bool has_narrow_loads(const planner *p) {
  return p->schedule->layout == REDC_LAYOUT_COLUMN &&
         p->schedule->vector * p->features.stream_bytes < WORD_BYTES;
}

// Half of what the GPU can hold, so that each thread has registers for twice the loads, and half
// again if its accumulators need as many.
static inline int64_t threads_to_fill(const planner *p) {
  int64_t threads = has_large_state(p)    ? filling_threads(p->device) / 2
                    : has_narrow_loads(p) ? p->device->threads
                                          : filling_threads(p->device);
  return (int64_t)p->device->multiprocessors * threads;
}

// How many loads of each stream a thread should have in flight.
static inline int depth(const planner *p) {
  return (int)redc_clamp(BYTES_IN_FLIGHT / (p->schedule->vector * p->features.stream_bytes), 1,
                         2 * (int64_t)MAX_UNROLL);
}

// The same for a thread that loops, with no other wave of blocks to cover its waits. Several fields
// leave it no registers for more.
static inline int64_t looping_depth(const planner *p) {
  int64_t loads = has_narrow_loads(p) ? depth(p) : 2 * depth(p);
  bool is_crowded = p->features.fields > 1 && !has_large_state(p);
  return is_crowded ? redc_min(loads, UNPACKED_VALUES / p->schedule->vector) : loads;
}

// Enough such threads to keep memory busy; more would only have more results to combine. Open sizes
// may come out smaller than planned, so they keep a margin, and threads that store also wait on
// that. So, beside fast memory, do those that search their loads for a position.
static inline int64_t threads_to_saturate(const planner *p) {
  int64_t each = redc_max(looping_depth(p), 1) * p->schedule->vector * p->features.stream_bytes;
  // However much one thread loads, as for a wide window, each multiprocessor needs a block.
  int64_t threads =
      p->device->multiprocessors *
      redc_max(redc_power_of_two_up(saturating_bytes(p->device) / each), p->device->threads / 8);
  bool waits_longer = p->features.stores || (p->features.locates && has_fast_memory(p->device));
  return p->features.is_open || waits_longer ? threads_to_fill(p)
                                             : redc_min(threads_to_fill(p), threads);
}

// Somewhat too few threads or blocks will do, and are better than a second wave.
static inline int64_t nearly(int64_t count) {
  return redc_ceil_div(7 * count, 8);
}

// One round of loads covers it, so what counts is how soon its results are combined.
static inline bool is_latency_bound(const planner *p) {
  return total_bytes(&p->features) <=
         (double)(p->device->multiprocessors * saturating_bytes(p->device));
}

// Of one row, in trips of one thread.
static inline int64_t pieces(const planner *p) {
  const redc_schedule *s = p->schedule;
  int64_t points = s->layout == REDC_LAYOUT_ROW ? (int64_t)s->vector * s->run : s->run;
  return s->peel && s->layout == REDC_LAYOUT_ROW ? redc_max(p->features.length / points, 1)
                                                 : redc_ceil_div(p->features.length, points);
}

static inline int64_t teams(const planner *p) {
  const redc_schedule *s = p->schedule;
  int64_t per_thread =
      s->layout == REDC_LAYOUT_PACKED ? s->vector / redc_gcd(s->vector, s->run) : s->vector;
  return redc_ceil_div(p->features.rows, s->layout == REDC_LAYOUT_ROW ? 1 : per_thread);
}

static inline int64_t trips(const planner *p) {
  const redc_schedule *s = p->schedule;
  return redc_ceil_div(pieces(p), (int64_t)s->threads * s->blocks * s->cluster);
}

static inline int values_in_piece(const planner *p) {
  return p->schedule->vector * p->schedule->run *
         (p->features.stream_bytes / p->features.element_bytes);
}

// How many times its usual share of a row a thread may keep. See choose_threads_to_keep.
static inline int shares_kept(const planner *p) {
  const redc_schedule *s = p->schedule;
  bool is_small = s->threads && s->threads <= small_block(p->device);
  return s->layout == REDC_LAYOUT_ROW && s->cluster > PORTABLE_CLUSTER && is_small ? 2 : 1;
}

// Beside a peeled row, what all rows share is loaded singly. If the elements are narrow, that takes
// half the registers.
static inline int max_resident_trips(const planner *p) {
  const redc_features *features = &p->features;
  const redc_schedule *s = p->schedule;
  bool is_crowded =
      s->peel && features->shared_bytes && features->element_bytes < WORD_BYTES && !s->parts;
  int64_t bytes = (resident_bytes(p->device) / (is_crowded ? 2 : 1)) + s->shared_row;
  int64_t trips = bytes / (s->vector * s->run * features->stream_bytes);
  return shares_kept(p) * (int)redc_clamp(trips, 1, UNPACKED_VALUES);
}

// Whether columns that are read twice are too tall for one block to keep, but not for a cluster
// that takes a narrow strip of them.
static inline bool keeps_tall_columns(const planner *p) {
  const redc_features *features = &p->features;
  int64_t strip =
      features->length * (LINE_BYTES / 2) * features->stream_bytes / features->element_bytes;
  int64_t in_block = small_block(p->device) * resident_bytes(p->device);
  return p->schedule->layout == REDC_LAYOUT_COLUMN && features->rereads && !features->scans &&
         features->length_bounded && !features->batch_invariant && strip > in_block &&
         strip <= in_block * p->device->max_cluster;
}

// vectors.c
bool redc_packs_rows(const planner *p);
void redc_choose_layout(planner *p);

// stages.c. If a scan is to be staged, chooses its tile and returns true.
bool redc_plan_stage(const redc_features *features, const redc_device *device, redc_schedule *s);

// teams.c
void redc_choose_row_team(planner *p);
void redc_choose_column_team(planner *p);

#endif
