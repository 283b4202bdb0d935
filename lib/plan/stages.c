// The rules for a scan whose tiles pass through shared memory. That pays where threads which
// each load their own elements would move only a few bytes at a time, or parts of cache lines.
#include "plan/planner.h"

enum {
  // Points down a column that is staged (col_cumsum f32 M=100 N=21).
  FEWEST_LINES = 64,
  // Columns in a tile that has little to publish (col_cumsum f32 M=1000000 N=13).
  FEW_COLUMNS = 16,
  // Tiles that are made of one size (col_cumsum f32 M=6000 N=7).
  FEW_TILES = 16,
  // Points in a row that is staged (row_cumsum f32 M=1000000 N=7).
  SHORTEST_ROW = 5,
  // Up to which a block takes all the columns (col_cumsum f32 M=65536 N=201).
  WHOLE_LINE_BYTES = 1024,
  // Or of narrow elements, so many (col_cumsum bf16 M=65536 N=328).
  WHOLE_LINE_COLUMNS = 384,
  // Or so many, if strips would split vectors (col_cumsum bf16 M=65536 N=401).
  WHOLE_ODD_LINE_COLUMNS = 448,
  // Aligned narrow columns that are staged (col_cumsum bf16 M=8192 N=2048).
  MAX_STAGED_COLUMNS = 2048,
  // Few blocks share each, so tiles wait little (col_cumsum bf16 M=2048 N=20001).
  COUNTLESS_COLUMNS = 16384,
  // Columns. Two blocks write the sectors at each end (col_cumsum bf16 M=65536 N=1001).
  STAGED_STRIP = 256,
  // From where tall tiles, with fewer totals to publish, pay for a stage (col_cumsum bf16 M=8192
  // N=5000).
  TALL_BYTES = 64 << 20,
};

// ---- Down columns ----

static bool has_whole_lines(const redc_features *features) {
  return features->pitch * features->element_bytes % LINE_BYTES == 0;
}

static bool is_tall(const redc_features *features, const redc_device *device) {
  return total_bytes(features) > (double)scaled(device, TALL_BYTES) &&
         features->length > features->rows / 4;
}

static bool is_worth_staging_columns(const redc_features *features, const redc_device *device) {
  int64_t bytes = features->pitch * features->element_bytes;
  if (features->length < FEWEST_LINES || features->state_bytes > MAX_SMALL_STATE / 2)
    return false;
  if (features->element_bytes >= WORD_BYTES)
    return bytes % SECTOR_BYTES ? bytes <= WHOLE_LINE_BYTES
                                : bytes % LINE_BYTES && bytes < 2 * (int64_t)LINE_BYTES;
  return features->rows <= MAX_STAGED_COLUMNS ||
         (!has_whole_lines(features) && (bytes % WORD_BYTES || is_tall(features, device)));
}

// A strip's tile is taller than one of all the columns, but ends that split vectors cost more.
static int64_t strip_width(const redc_features *features) {
  if (has_whole_lines(features))
    return redc_min(features->rows, LINE_BYTES / features->element_bytes);
  if (features->element_bytes >= WORD_BYTES)
    return redc_min(features->rows, WHOLE_LINE_BYTES / features->element_bytes);
  bool splits_vectors = features->pitch * features->element_bytes % REDC_MAX_TILE_BYTES;
  if (features->rows <= (splits_vectors ? WHOLE_ODD_LINE_COLUMNS : WHOLE_LINE_COLUMNS))
    return features->rows;
  return splits_vectors ? STAGED_STRIP : STAGED_STRIP / 2;
}

// What a multiprocessor holds of the tiles.
typedef struct {
  int64_t threads, bytes;
} residents;

// A tile has one total to publish for each column, so more columns need more bytes. With less to
// publish, more threads do better, since they hide each other's chains of additions.
static residents residents_for(const redc_features *features, const redc_device *device,
                               int columns) {
  int64_t bytes = filling_threads(device) * resident_bytes(device);
  if (features->state_bytes > WORD_BYTES || features->rows > COUNTLESS_COLUMNS)
    return (residents){filling_threads(device), bytes};
  return columns <= FEW_COLUMNS ? (residents){2 * filling_threads(device), bytes}
                                : (residents){filling_threads(device), bytes * 5 / 4};
}

// The most threads of a warp that want different words of one bank of shared memory.
static int bank_conflicts(const redc_features *features, const redc_schedule *s, int64_t run) {
  int stride = redc_geometry_of(s).stride, wanted[REDC_WARP_SIZE] = {0}, most = 1;
  int64_t apart = run * redc_staged_pitch(features, s), last_word = -1;
  for (int lane = 0; s->threads > 1 && lane < REDC_WARP_SIZE; lane++) {
    int64_t element = (lane / stride * apart) + (lane % stride);
    int64_t word = element * features->element_bytes / WORD_BYTES;
    if (lane % stride < s->rows && word != last_word)
      most = (int)redc_max(most, ++wanted[word % REDC_WARP_SIZE]);
    last_word = word;
  }
  return most;
}

static int cost_of_run(const redc_features *features, const redc_schedule *s, int64_t run) {
  return (2 * bank_conflicts(features, s, run)) + (run % redc_staged_unroll((int)run) != 0);
}

// As long as a thread's share of the tile allows, or somewhat shorter if that costs less. A column
// of few tiles has them of one size, so that the last is not nearly empty.
static int64_t run_for(const redc_features *features, const redc_schedule *s, int64_t tile_bytes) {
  int64_t share = redc_ceil_div(redc_max(features->length, 1), s->threads);
  // The threads that copy a strip hold registers for a power of two of columns.
  int64_t width = s->rows < features->pitch ? redc_power_of_two_up(s->rows) : s->rows;
  int64_t longest = redc_clamp(tile_bytes / features->staged_bytes / width / s->threads, 1,
                               redc_min(share, REDC_MAX_RUN));
  int64_t tiles = redc_ceil_div(share, longest), best = longest;
  bool evens_out = tiles <= FEW_TILES;
  int64_t shortest = evens_out ? redc_ceil_div(share, tiles) : (3 * longest / 4) + 1;
  for (int64_t run = longest - 1; run >= shortest; run--) {
    int saving = cost_of_run(features, s, best) - cost_of_run(features, s, run);
    if (saving > 0 || (saving == 0 && evens_out))
      best = run;
  }
  return best;
}

static void choose_tile_of_columns(const redc_features *features, const redc_device *device,
                                   redc_schedule *s) {
  int64_t most = filling_threads(device) / redc_power_of_two_up(s->threads);
  choose(&s->rows, redc_clamp(most, 1, strip_width(features)));
  int64_t stride = s->rows <= REDC_WARP_SIZE ? redc_power_of_two_up(s->rows)
                                             : redc_round_up(s->rows, REDC_WARP_SIZE);
  choose(&s->threads, redc_power_of_two_down(redc_max(small_block(device) / stride, 1)));
  int64_t block = redc_round_up(stride * s->threads, REDC_WARP_SIZE);
  residents all = residents_for(features, device, s->rows);
  int64_t blocks = redc_clamp((all.threads + (block / 4)) / block, 1, MAX_RESIDENT_BLOCKS);
  // The rest of shared memory is for partial results, and for the driver's part of each block.
  int64_t bytes = redc_min(all.bytes, (int64_t)device->shared_kb * 1024 * 3 / 4);
  choose(&s->run, run_for(features, s, bytes / redc_max(blocks, 2)));
  choose(&s->occupancy, blocks);
}

// ---- Along rows ----

// A shorter row leaves its thread too little to do, and an aligned one moves in vectors anyway.
static bool is_worth_staging_rows(const redc_features *features, const redc_device *device) {
  int64_t most_bytes = (features->element_bytes < WORD_BYTES ? 3 : 1) * resident_bytes(device);
  return features->aligned < redc_widest_vector(features) && features->length >= SHORTEST_ROW &&
         features->length * features->staged_bytes <= most_bytes &&
         features->rows >= device->multiprocessors * small_block(device);
}

static void choose_tile_of_rows(const redc_features *features, const redc_device *device,
                                redc_schedule *s) {
  s->threads = s->blocks = s->cluster = 1;
  s->run = (int)features->length;
  int64_t bytes = features->length * features->staged_bytes;
  choose(&s->rows, redc_clamp(redc_power_of_two_down(saturating_bytes(device) / 4 / bytes),
                              2 * (int64_t)REDC_WARP_SIZE, large_block(device)));
  choose(&s->occupancy, redc_clamp(filling_threads(device) / s->rows * resident_bytes(device) /
                                       redc_max(bytes, resident_bytes(device)),
                                   1, MAX_RESIDENT_BLOCKS));
}

bool redc_plan_stage(const redc_features *features, const redc_device *device, redc_schedule *s) {
  bool along_rows = features->contiguous == REDC_LAYOUT_ROW;
  bool is_alone =
      s->threads <= 1 && s->blocks <= 1 && s->cluster <= 1 && features->length <= REDC_MAX_RUN;
  bool is_possible = features->pitch && s->vector <= 1 && s->unroll <= 1 && s->batch <= 1 &&
                     (!s->layout || s->layout == features->contiguous) && (is_alone || !along_rows);
  if (is_possible)
    choose(&s->staged, along_rows ? is_worth_staging_rows(features, device)
                                  : is_worth_staging_columns(features, device));
  if (!s->staged || !is_possible)
    return false;
  s->layout = features->contiguous;
  s->vector = s->unroll = s->batch = 1;
  if (along_rows)
    choose_tile_of_rows(features, device, s);
  else
    choose_tile_of_columns(features, device, s);
  return true;
}
