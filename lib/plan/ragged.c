// A bin's limit is what its team covers in one trip of 128 bytes a thread, so that a row waits for
// memory once. A warp may make two trips, and past that a whole block makes several.
#include "plan/ragged.h"

#include "plan/scale.h"

enum {
  // Threads (segment_sum f32 N=33554432 S=8192).
  BLOCK = 128,
  // Points that are worth a block (segment_sum f32 N=33554432 S=8192).
  BLOCK_POINTS = 8192,
  // Rows in a block that is then given half as many, and points that any lane may take (spmv_dot).
  FEW_ROWS = 8,
  // Spans of adjacent rows in a block's share (segment_sum f32 N=33554432 S=8192).
  SPANS = 8,
  // The same, for narrow columns (edge_softmax).
  NARROW_SPANS = 32,
  // Bytes to prefetch, since a trip over narrow columns is only a line or two (edge_softmax).
  NARROW_ROW_START = 1024,
  // Blocks, for columns of several fields (edge_softmax).
  HEAVY_OCCUPANCY = 6,
  // Blocks that leave a thread the registers for all its loads, so that ptxas delays none
  // (spmv_dot).
  OCCUPANCY = 8,
  // Blocks, where it needs few others (segment_sum f32 N=33554432 S=8192).
  LIGHT_OCCUPANCY = 9,
  // Blocks, where most rows are also tiny (scatter_many).
  LIGHTEST_OCCUPANCY = 12,
  // In flight for one thread (segment_sum f32 N=33554432 S=8192).
  TRIP_BYTES = 128,
  // Trips whose loads are in flight together (row_sum f32 M=8000000 N=3).
  MAX_UNROLL = 8,
  // ptxas widens them all before it adds any (segment_sum i8 N=33554432 S=8192).
  MAX_TRIP_POINTS = 64,
  // The least limit of the bin whose rows get one thread (scatter_many).
  FEWEST_OWN_POINTS = 16,
  // Trips. Each load may need a subscript too (edge_softmax).
  COLUMN_UNROLL = 4,
  // Of one column, that leave the registers for full occupancy (pna_aggregate).
  MAX_LONE_FIELDS = 8,
  // With fewer blocks, each gets fewer rows (row_sum bf16 M=1000000 N=7).
  BLOCKS_PER_SM = 4,
  // About what memory delivers while the first rows are measured (segment_sum f32 N=33554432
  // S=8192).
  WARM_BYTES = 4 << 20,
  // Shorter rows are held up by other things (segment_sum f32 N=33554432 S=131072 lengths=zipf).
  WARM_ROW_BYTES = 1024,
  // Points (segment_sum f32 N=33554432 S=8192).
  ROW_CHUNK = 8192,
  // Points (edge_softmax).
  COLUMN_CHUNK = 128,
  // Past so many chunks they grow, as one team may have to combine them all (scatter_rows).
  COLUMN_CHUNKS = 2048,
  // Points (embedding_bag f32 K=100000 D=128 N=4000000 S=65536).
  LONGEST_COLUMN_CHUNK = 1024,
  // Points that cost less than measuring them does (embedding_bag f32 K=100000 D=256 N=200000
  // S=65536).
  SHORT_COLUMN = 4,
};

// The rows of up to `limit` points that no earlier bin takes, and the team that each gets.
typedef struct {
  int64_t limit;
  int threads;
} bin_rule;

typedef struct {
  redc_layout layout;
  int least_rows;
  bool is_light; // most rows are so short that their threads need few registers
  redc_chunking chunks;
  int bin_count;
  bin_rule bins[REDC_MAX_BINS];
} ragged_plan;

static ragged_plan along_rows(void) {
  return (ragged_plan){
      .layout = REDC_LAYOUT_ROW,
      .least_rows = 1,
      .chunks = {.chunk = ROW_CHUNK,
                 .long_row = 2 * ROW_CHUNK,
                 .chunks_per_block = 8,
                 .probes = 7,
                 .block_points = BLOCK_POINTS},
      .bin_count = 5,
      .bins = {{32, 1}, {256, 8}, {2048, 32}, {(2 * ROW_CHUNK) - 1, BLOCK}, {INT64_MAX, BLOCK}},
  };
}

// Teams are small, since the block's other threads go to the adjacent columns.
static ragged_plan across_rows(void) {
  return (ragged_plan){
      .layout = REDC_LAYOUT_COLUMN,
      .least_rows = REDC_WARP_SIZE,
      .chunks = {.chunk = COLUMN_CHUNK,
                 .long_row = 2 * COLUMN_CHUNK,
                 .chunks_per_block = 32,
                 .probes = 3,
                 .block_points = BLOCK_POINTS},
      .bin_count = 3,
      .bins = {{64, 1}, {(2 * COLUMN_CHUNK) - 1, 8}, {INT64_MAX, 16}},
  };
}

static void double_lengths(ragged_plan *plan) {
  plan->chunks.chunk *= 2;
  plan->chunks.long_row *= 2;
  plan->chunks.block_points *= 2;
  for (int i = 0; i < plan->bin_count - 2; i++)
    plan->bins[i].limit *= 2;
  plan->bins[plan->bin_count - 2].limit = plan->chunks.long_row - 1;
}

// A smaller multiprocessor takes as long over a shorter chunk.
static void shorten_chunks(ragged_plan *plan, int factor) {
  plan->chunks.chunk /= factor;
  plan->chunks.long_row /= factor;
  plan->bins[plan->bin_count - 3].limit /= factor;
  plan->bins[plan->bin_count - 2].limit = plan->chunks.long_row - 1;
}

// Most rows are under twice the mean, and their bin should leave few of its slots empty.
static void fit_bins(ragged_plan *plan, int64_t mean) {
  bin_rule *own = &plan->bins[0], *next = &plan->bins[1];
  plan->is_light = 4 * mean <= own->limit;
  while (4 * mean <= own->limit && own->limit > FEWEST_OWN_POINTS)
    own->limit /= 2;
  if (8 * mean >= 5 * own->limit && 4 * mean <= next->limit)
    *next = (bin_rule){next->limit / 2, next->threads / 2};
}

static bool has_narrow_columns(redc_ragged_rows rows) {
  return rows.vector && rows.columns &&
         rows.columns <= REDC_LINE_BYTES / REDC_MAX_TILE_BYTES * rows.vector;
}

// A block then has dozens of ranges, and would take long over them if many were long. Its chunks
// are few bytes each, so the search for their rows is much of their time.
static ragged_plan across_few_rows(redc_ragged_rows rows) {
  ragged_plan plan = across_rows();
  plan.least_rows = (int)redc_power_of_two_up(redc_ceil_div(rows.columns, rows.vector));
  plan.chunks.chunks_per_block = BLOCK;
  plan.chunks.probes = along_rows().chunks.probes;
  return plan;
}

static ragged_plan plan_for(redc_ragged_rows rows, const redc_device *device) {
  if (rows.vector)
    return has_narrow_columns(rows) ? across_few_rows(rows) : across_rows();
  ragged_plan plan = along_rows();
  shorten_chunks(&plan, (int)(REDC_MAX_BLOCK / filling_threads(device)));
  // Lengths along rows are given for 32-bit elements, and narrower ones take no longer to load.
  if (rows.element_bytes < 4)
    double_lengths(&plan);
  // Lanes that each walk through much of a row of their own would crowd each other out of the
  // cache.
  while (plan.bins[0].limit * rows.point_bytes > TRIP_BYTES && plan.bins[0].limit > FEW_ROWS)
    plan.bins[0].limit /= 2;
  if (rows.mean)
    fit_bins(&plan, rows.mean);
  return plan;
}

static bool has_short_columns(redc_ragged_rows rows) {
  return rows.vector && rows.mean && rows.mean <= SHORT_COLUMN;
}

int redc_plan_column_vectors(redc_ragged_rows rows, int64_t columns) {
  int vectors = !has_short_columns(rows) ? 1 : rows.mean > 1 ? 2 : 4;
  while (vectors > 1 && columns % ((int64_t)vectors * REDC_WARP_SIZE * rows.vector))
    vectors /= 2;
  return vectors;
}

redc_chunking redc_plan_chunks(redc_ragged_rows rows, const redc_device *device) {
  redc_chunking chunks = plan_for(rows, device).chunks;
  chunks.few_rows = FEW_ROWS;
  bool is_vast = rows.vector && rows.domain / COLUMN_CHUNKS >= 2 * (int64_t)COLUMN_CHUNK;
  chunks.partial_unroll = is_vast ? COLUMN_UNROLL / (has_narrow_columns(rows) ? 2 : 1) : 1;
  if (is_vast && !has_narrow_columns(rows)) {
    chunks.chunk =
        (int)redc_min(redc_power_of_two_down(rows.domain / COLUMN_CHUNKS), LONGEST_COLUMN_CHUNK);
    chunks.long_row = 2 * chunks.chunk;
  }
  if (!rows.vector && (!rows.mean || rows.mean >= WARM_ROW_BYTES / redc_max(rows.element_bytes, 1)))
    chunks.warming_blocks =
        (int)redc_min(WARM_BYTES, (int64_t)device->l2_kb * 1024 / 4) / REDC_LINE_BYTES / BLOCK;
  return chunks;
}

redc_schedule redc_plan_bin_teams(redc_ragged_rows rows, int64_t longest, int64_t step,
                                  const redc_device *device, redc_bin *bins) {
  ragged_plan plan = plan_for(rows, device);
  redc_schedule binned = {.layout = REDC_LAYOUT_BINNED,
                          .threads = BLOCK,
                          .least_rows = plan.least_rows,
                          .spans = SPANS,
                          .least_blocks = BLOCKS_PER_SM * device->multiprocessors,
                          .bins = bins};
  if (has_narrow_columns(rows)) {
    binned.spans = NARROW_SPANS;
    binned.window = binned.least_blocks + 1;
    binned.row_start = NARROW_ROW_START;
  }
  if (!rows.vector && rows.mean <= plan.bins[0].limit)
    binned.ahead = LIGHT_OCCUPANCY * device->multiprocessors;
  for (int64_t i = 0, shortest = 0; i < plan.bin_count && shortest <= INT32_MAX; i++) {
    int64_t limit = redc_min(plan.bins[i].limit, longest) / step * step;
    int threads = plan.bins[i].threads;
    if (limit >= shortest)
      bins[binned.bin_count++] = (redc_bin){
          shortest, {.layout = plan.layout, .threads = threads, .rows = BLOCK / threads}};
    shortest = limit + step;
  }
  return binned;
}

static void plan_bin_of_rows(const redc_features *features, bool is_light, redc_schedule *s) {
  int point_bytes = (int)redc_max(features->stream_bytes, features->shared_bytes);
  bool has_one_load = point_bytes == features->element_bytes;
  bool is_contiguous = features->contiguous == REDC_LAYOUT_ROW;
  int widest = redc_widest_vector(features);
  // A few lanes that gather would spend more on a row's unaligned ends than whole vectors save.
  if (!has_one_load && !s->vector && s->threads > 1 && s->threads < REDC_WARP_SIZE)
    widest = (int)redc_max(widest / 2, 1);
  s->vector = s->vector ? (int)redc_min(s->vector, widest) : is_contiguous ? widest : 1;
  s->peel = is_contiguous && features->peelable && s->vector > features->aligned;
  // A thread alone reads a line in several loads, and needs the cache to hold it.
  s->stream = is_contiguous && has_one_load && s->threads > 1;
  if (!s->unroll)
    s->unroll = (int)redc_clamp(redc_power_of_two_down(TRIP_BYTES / (s->vector * point_bytes)), 1,
                                redc_min(MAX_UNROLL, MAX_TRIP_POINTS / s->vector));
  bool has_vectors = s->peel || s->vector <= features->aligned;
  if (has_one_load && s->vector <= 8 && features->fields <= 2)
    s->occupancy = is_light && has_vectors ? LIGHTEST_OCCUPANCY : LIGHT_OCCUPANCY;
}

void redc_plan_bin(redc_ragged_rows rows, const redc_features *features, const redc_device *device,
                   redc_schedule *schedule) {
  schedule->blocks = schedule->cluster = schedule->batch = schedule->run = 1;
  schedule->occupancy = OCCUPANCY;
  // A thread with one column has few bytes in flight, and registers to spare (pna_aggregate).
  if (rows.vector && schedule->vector == 1 && features->fields <= MAX_LONE_FIELDS &&
      !has_short_columns(rows)) {
    schedule->unroll =
        schedule->unroll ? schedule->unroll : MAX_UNROLL / (features->fields > 2 ? 2 : 1);
    return;
  }
  // Short rows are one wait for memory each, so they need the blocks more than the registers.
  if (rows.vector && features->fields > 1 && !has_short_columns(rows))
    schedule->occupancy = features->fields > 2 ? OCCUPANCY / 2 : HEAVY_OCCUPANCY;
  if (schedule->layout == REDC_LAYOUT_ROW)
    plan_bin_of_rows(features, plan_for(rows, device).is_light, schedule);
  else if (!schedule->unroll)
    schedule->unroll = has_short_columns(rows) ? (schedule->threads > 1 && rows.mean > 1 ? 2 : 1)
                                               : COLUMN_UNROLL / (features->fields > 2 ? 2 : 1);
}
