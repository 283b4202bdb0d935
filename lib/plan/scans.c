// The rules for a nest whose one sweep is a scan. A team holds a whole tile in registers while it
// combines, so tiles are as large as registers allow, and a row is shared only if it must be.
#include "plan/planner.h"

enum {
  // Rows. With more, few tiles wait for each other (row_cumsum f32 M=128 N=262144).
  FEW_CHAINS = 8,
  // Blocks that share one row's tiles (cumsum_all f64 N=400000000).
  MAX_BLOCKS = 65536,
  // Points. A shorter unaligned row goes without whole vectors (row_cumsum bf16 M=32768 N=1001).
  MIN_NARROW_LENGTH = 1000,
  // The same, for elements of a word or more (row_cumsum f32 M=8192 N=4096).
  MIN_WIDE_LENGTH = 8193,
  // Points. A shorter narrow row goes without words (row_cumsum bf16 M=100000 N=151).
  MIN_WORDS_LENGTH = 192,
  // Runs that a thread holds of a few columns (col_cumsum f32 M=1000000 N=3).
  MAX_COLUMN_STRIPES = 8,
  // Points in a run, where strides are open (col_cumsum f32 M=4096).
  MAX_STRIDED_RUN = 12,
  // Columns from which a vector is wide (scatter_many).
  MANY_COLUMNS = 1024,
  // Lanes in a team (col_cumsum bf16 M=2048 N=20001).
  FEWEST_LANES = 8,
  STAGGER_LIMIT = 1024, // clock cycles
  // Fields that a block scans, past which each row gets a warp (volume_render).
  MAX_BLOCK_FIELDS = 8,
  // Columns (col_cumsum bf16 M=65536 N=1001).
  UNALIGNED_STRIP = 128,
};

typedef struct {
  const redc_features *features;
  const redc_device *device;
  redc_schedule *schedule;
  int64_t pieces, teams; // of one row; side by side
  int64_t stripes;       // the most that a thread should hold
  bool holds_double;
} scan_planner;

// Half as many as fill the GPU are enough, since each holds a whole share of a tile.
static int64_t busy_threads(const scan_planner *p) {
  return p->device->multiprocessors * large_block(p->device);
}

static int widest_element(const redc_features *features) {
  return (int)redc_max(features->element_bytes, features->stored_bytes);
}

static bool has_few_columns(const redc_features *features) {
  return features->rows * widest_element(features) < SECTOR_BYTES;
}

// Each has its own shuffles and tile status, so a vector is wide only where columns abound.
static int64_t columns_in_a_vector(const redc_features *features) {
  int64_t in_a_word = has_few_columns(features) ? 1 : redc_max(4 / widest_element(features), 1);
  if (widest_element(features) < 4 || features->rows < MANY_COLUMNS)
    return in_a_word;
  return redc_power_of_two_down(redc_max(REDC_MAX_TILE_BYTES / features->state_bytes, 1));
}

// The threads at an unaligned row's ends take all their elements singly. So a shorter row gets
// less, unless it nearly fills one stripe of vectors.
static int vector_along_row(const redc_features *features) {
  int bytes = widest_element(features), widest = REDC_MAX_TILE_BYTES / bytes;
  int aligned = (int)redc_min(features->aligned, widest);
  if (bytes >= WORD_BYTES)
    return features->length >= MIN_WIDE_LENGTH ? widest : aligned;
  int64_t pieces = redc_ceil_div(features->length + widest - 1, widest),
          lanes = redc_power_of_two_up(pieces);
  bool is_one_stripe = lanes >= 2 * (int64_t)FEWEST_LANES && lanes <= REDC_WARP_SIZE &&
                       4 * pieces > 3 * lanes && !features->length_varies;
  if (features->length >= MIN_NARROW_LENGTH || (is_one_stripe && aligned * bytes <= WORD_BYTES))
    return widest;
  return features->length < MIN_WORDS_LENGTH ? aligned : (int)redc_max(aligned, WORD_BYTES / bytes);
}

static void choose_vector(scan_planner *p) {
  const redc_features *features = p->features;
  redc_schedule *s = p->schedule;
  int bytes = widest_element(features), widest = REDC_MAX_TILE_BYTES / bytes;
  if (!s->layout)
    s->layout = features->contiguous ? features->contiguous : REDC_LAYOUT_ROW;
  bool along_row = s->layout == REDC_LAYOUT_ROW;
  if (!along_row)
    widest = (int)redc_min(widest, columns_in_a_vector(features));
  choose(&s->vector, along_row && features->contiguous ? vector_along_row(features)
                                                       : redc_min(features->aligned, widest));
  p->teams = redc_ceil_div(features->rows, along_row ? 1 : s->vector);
}

// Blocks that wait for each other need more points in flight, so narrow ones are held packed. A
// thread that may be at a row's end has to unpack them all at once.
static int64_t points_to_hold(scan_planner *p) {
  const redc_features *features = p->features;
  redc_schedule *s = p->schedule;
  int64_t held = redc_max(
      resident_bytes(p->device) / redc_max(features->state_bytes, features->stream_bytes), 1);
  bool is_narrow =
      features->state_bytes == 4 && features->stream_bytes < 4 && widest_element(features) < 4;
  if (s->layout != REDC_LAYOUT_ROW || !is_narrow || s->vector < 8 ||
      p->teams * small_block(p->device) >= busy_threads(p) ||
      features->length < 4 * busy_threads(p) * held / p->teams)
    return held;
  choose(&s->resident, REDC_KEEP_PACKED);
  bool has_ends = features->shiftable || features->aligned < s->vector;
  return has_ends ? held : resident_bytes(p->device) / features->stream_bytes;
}

// A wide column's points are lines apart anyway, and a run of them saves shuffles.
static void choose_pieces(scan_planner *p) {
  const redc_features *features = p->features;
  redc_schedule *s = p->schedule;
  bool along_row = s->layout == REDC_LAYOUT_ROW;
  int64_t held = points_to_hold(p) / s->vector, length = redc_max(features->length, 1);
  // With open strides, masks and addresses take some of the registers.
  if (!along_row && features->is_open)
    held = redc_clamp(held * 3 / 4, 1, MAX_STRIDED_RUN);
  int64_t run = has_few_columns(features) ? held / MAX_COLUMN_STRIPES : held;
  choose(&s->run, along_row || s->unroll ? 1 : redc_clamp(run, 1, length));
  p->stripes = s->unroll ? s->unroll : redc_max(held / s->run, 1);
  int64_t shift = along_row && features->shiftable ? s->vector - 1 : 0;
  p->pieces = redc_ceil_div(length + shift, (int64_t)s->run * (along_row ? s->vector : 1));
}

// Larger clusters than are portable pack badly, so they must all fit at once.
static int64_t largest_cluster(const scan_planner *p) {
  int most = p->device->max_cluster;
  bool fits = p->schedule->layout == REDC_LAYOUT_ROW &&
              p->teams * most * small_block(p->device) <= 2 * busy_threads(p);
  return p->features->length_bounded ? redc_min(most, fits ? most : PORTABLE_CLUSTER) : 1;
}

// For a row that one block holds: threads that are half full, and whose last stripe is not wasted.
static int64_t threads_to_hold(const scan_planner *p) {
  // Shuffles would cost a tiny row more than its loads.
  int64_t bytes = p->features->length * widest_element(p->features);
  if (bytes <= SECTOR_BYTES && p->schedule->vector > 1 && p->pieces <= p->stripes)
    return 4 * bytes <= 3 * SECTOR_BYTES ? 1 : 2;
  int64_t threads =
      redc_min(redc_ceil_div(p->pieces, redc_max(p->stripes / 2, 1)), small_block(p->device));
  if (threads > REDC_WARP_SIZE)
    return redc_round_up(redc_ceil_div(p->pieces, redc_ceil_div(p->pieces, threads)),
                         REDC_WARP_SIZE);
  threads = redc_min(redc_power_of_two_up(p->pieces), REDC_WARP_SIZE);
  while (threads > (p->pieces <= 12 ? FEWEST_LANES / 2 : FEWEST_LANES) &&
         3 * redc_round_up(p->pieces, threads) > 4 * p->pieces &&
         threads / 2 * p->stripes >= p->pieces)
    threads /= 2;
  return threads;
}

static void choose_row_team(scan_planner *p) {
  const redc_features *features = p->features;
  int64_t tiles = redc_ceil_div(p->pieces, p->stripes * small_block(p->device));
  // Several scans would each stop a block at a barrier, and a warp needs none.
  bool is_several = features->team_fields > MAX_BLOCK_FIELDS && p->pieces >= REDC_WARP_SIZE &&
                    p->teams * REDC_WARP_SIZE >= busy_threads(p);
  int64_t threads = is_several  ? REDC_WARP_SIZE
                    : tiles > 1 ? small_block(p->device)
                                : threads_to_hold(p);
  choose(
      &p->schedule->threads,
      redc_clamp(filling_threads(p->device) / redc_power_of_two_up(p->schedule->rows), 1, threads));
}

// A block takes a strip one line wide. Strips that share sectors are wider, so that there are
// fewer. Narrow elements have twice the results to publish for a line, so their tiles are taller
// instead.
static int64_t strip_width(const scan_planner *p, bool shares_sectors) {
  const redc_features *features = p->features;
  int64_t line =
      redc_clamp(LINE_BYTES / (p->schedule->vector * features->element_bytes), 1, REDC_WARP_SIZE);
  if (shares_sectors)
    return features->aligned == 1 ? UNALIGNED_STRIP : UNALIGNED_STRIP / 2;
  if (features->splits_lines && !features->is_open && line < REDC_WARP_SIZE / 2)
    return 2 * line;
  bool is_narrow = widest_element(features) < 4 && !features->is_open && p->teams >= 4 * line &&
                   p->teams * REDC_WARP_SIZE < 4 * busy_threads(p);
  return is_narrow ? line / 2 : line;
}

static void choose_column_team(scan_planner *p) {
  const redc_features *features = p->features;
  redc_schedule *s = p->schedule;
  bool is_odd = (s->vector == 1 && features->aligned == 1) ||
                (!features->is_open && p->teams > UNALIGNED_STRIP &&
                 s->vector * widest_element(features) <= 4 &&
                 features->rows * widest_element(features) % SECTOR_BYTES);
  bool shares_sectors = is_odd && p->teams > REDC_WARP_SIZE && !s->cluster;
  int64_t all = redc_power_of_two_up(p->teams), strip = strip_width(p, shares_sectors),
          across = s->rows ? redc_power_of_two_up(s->rows) : redc_min(all, strip);
  int64_t wanted =
      redc_min(redc_ceil_div(busy_threads(p), p->teams), redc_ceil_div(p->pieces, p->stripes));
  // A team's barriers keep the block's warps in step, so that shared sectors are written whole.
  if (shares_sectors && wanted == 1 && p->pieces > p->stripes && !s->rows) {
    wanted = 2;
    across = large_block(p->device) / 2;
  }
  bool is_large = shares_sectors || (widest_element(features) < 4 && strip < REDC_WARP_SIZE);
  int64_t most = redc_clamp((is_large ? large_block(p->device) : small_block(p->device)) / across,
                            1, across > 1 ? REDC_WARP_SIZE : small_block(p->device));
  choose(&s->threads, redc_clamp(redc_power_of_two_up(wanted), 1, most));
  int64_t padded = redc_power_of_two_up(s->threads);
  int64_t rows =
      redc_max(redc_min(redc_min(small_block(p->device) / padded, all), REDC_WARP_SIZE), across);
  if (s->threads > 1 || s->cluster > 1)
    choose(&s->rows, redc_clamp(filling_threads(p->device) / padded, 1, rows));
}

static const char *choose_spread(scan_planner *p) {
  redc_schedule *s = p->schedule;
  int64_t tiles = redc_ceil_div(p->pieces, s->threads * p->stripes);
  int64_t across = s->layout == REDC_LAYOUT_COLUMN ? redc_max(s->rows, 1) : 1;
  // A tall team of columns spends much of each trip combining, so more of them are needed.
  int64_t needed = (across > 1 && s->threads >= FEWEST_LANES ? 2 : 1) * busy_threads(p);
  // Narrow rows are bound by arithmetic, so a few more than a wave of them would lag.
  if (across == 1 && widest_element(p->features) < 4)
    needed += needed / 2;
  bool is_idle = redc_round_up(p->teams, across) * s->threads < needed;
  if (s->blocks > 1 || s->cluster > 1 || !is_idle || tiles <= 2)
    return NULL;
  if (!s->cluster && tiles <= largest_cluster(p)) {
    s->cluster = (int)tiles;
    return "there are too few rows to fill the GPU, so a cluster holds each";
  }
  if (s->blocks || p->features->ragged)
    return NULL;
  s->blocks = (int)(p->features->length_bounded ? redc_min(tiles, MAX_BLOCKS) : MAX_BLOCKS);
  return "there are too few rows to fill the GPU, so blocks share the tiles of each, by decoupled "
         "look-back";
}

// Tiles that wait for each other keep memory busy only with more bytes on the chip. A thread needs
// few registers beside its elements if it finds their total first, and they are all whole vectors.
static void double_tiles(scan_planner *p) {
  const redc_features *features = p->features;
  redc_schedule *s = p->schedule;
  int64_t tiles = redc_ceil_div(p->pieces, 2 * s->threads * p->stripes);
  bool is_light = features->state_bytes == WORD_BYTES && features->scan_bytes == WORD_BYTES &&
                  !features->ordered && !features->reduces && !features->shared_bytes &&
                  features->stream_bytes * s->vector == REDC_MAX_TILE_BYTES &&
                  features->element_bytes > 1 && features->aligned >= s->vector &&
                  !features->shiftable && !features->is_open;
  p->holds_double = is_light && s->layout == REDC_LAYOUT_ROW && !s->blocks && !s->unroll &&
                    s->threads == small_block(p->device) && tiles > largest_cluster(p) &&
                    tiles * p->teams >= p->device->multiprocessors && p->teams <= FEW_CHAINS;
  p->stripes *= p->holds_double ? 2 : 1;
}

// That one team loads for a tile.
static int64_t tile_bytes(const scan_planner *p) {
  const redc_schedule *s = p->schedule;
  return (int64_t)s->threads * s->unroll * s->run * s->vector * p->features->stream_bytes;
}

// Far enough that memory stays busy while blocks wait, and not so far that the cache forgets.
static void choose_prefetch(scan_planner *p) {
  redc_schedule *s = p->schedule;
  int64_t bytes = redc_min(p->device->multiprocessors * saturating_bytes(p->device),
                           ((int64_t)p->device->l2_kb << 10) / 6);
  int64_t ahead = bytes / (s->layout == REDC_LAYOUT_COLUMN ? 2 : 1) / tile_bytes(p) / p->teams;
  bool is_long = !p->features->length_bounded || p->pieces > 2 * ahead * s->threads * s->unroll;
  if (s->blocks > 1 && is_long)
    choose(&s->ahead, redc_min(ahead, MAX_BLOCKS));
}

static void choose_stagger(scan_planner *p) {
  redc_schedule *s = p->schedule;
  int64_t rate = (int64_t)p->device->multiprocessors * p->device->scan_rate;
  if (s->blocks > 1 && rate)
    choose(&s->stagger, redc_min(tile_bytes(p) * redc_max(s->rows, 1) / rate, STAGGER_LIMIT));
}

// Left alone, ptxas spends so many registers on a widening sum that a block fewer fits.
static void choose_occupancy(scan_planner *p) {
  redc_schedule *s = p->schedule;
  if (p->holds_double)
    choose(&s->occupancy, 3 * filling_threads(p->device) / small_block(p->device) / 4);
  bool widens =
      p->features->stream_bytes < p->features->state_bytes && p->features->state_bytes <= 8;
  if (widens && s->blocks > 1 && s->layout == REDC_LAYOUT_ROW &&
      s->threads == small_block(p->device) && !s->rows)
    choose(&s->occupancy, filling_threads(p->device) / small_block(p->device));
  bool is_light_column = s->layout == REDC_LAYOUT_COLUMN && p->features->state_bytes <= 4;
  if (is_light_column && s->blocks > 1 && s->threads * s->rows == small_block(p->device))
    choose(&s->occupancy, filling_threads(p->device) / small_block(p->device));
}

// The tiles' partial results are a plain reduction, which lies as the scan does.
static void choose_final_team(const scan_planner *p) {
  redc_schedule *s = p->schedule;
  const redc_features *scan = p->features;
  int fields = scan->fields, bytes = scan->team_bytes - scan->scan_bytes;
  redc_features partials = {.rows = scan->rows,
                            .most_rows = scan->most_rows,
                            .length = redc_ceil_div(p->pieces, (int64_t)s->threads * s->unroll),
                            .rows_bounded = scan->rows_bounded,
                            .length_bounded = scan->length_bounded,
                            .sweeps = 1,
                            .reduces = true,
                            .fields = fields,
                            .team_fields = fields,
                            .state_bytes = bytes,
                            .team_bytes = bytes,
                            .stream_bytes = bytes,
                            .element_bytes = WORD_BYTES,
                            .contiguous = s->layout,
                            .aligned = 1};
  redc_schedule final = {.layout = s->layout, .vector = 1, .blocks = 1, .cluster = 1, .batch = 1};
  redc_plan(&partials, p->device, &final, NULL);
  choose(&s->final_threads, final.threads);
  choose(&s->final_rows, final.rows);
}

const char *redc_plan_scan(const redc_features *features, const redc_device *device,
                           redc_schedule *schedule) {
  scan_planner p = {.features = features, .device = device, .schedule = schedule};
  if (redc_plan_stage(features, device, schedule)) {
    p.teams = features->rows;
    p.pieces = redc_ceil_div(features->length, schedule->run);
    p.stripes = 1;
  } else {
    choose_vector(&p);
    choose_pieces(&p);
    if (schedule->layout == REDC_LAYOUT_COLUMN)
      choose_column_team(&p);
    else
      choose_row_team(&p);
    double_tiles(&p);
  }
  const char *reason = choose_spread(&p);
  choose(&schedule->blocks, 1);
  choose(&schedule->cluster, 1);
  // As few tiles as can be, of equal size.
  int64_t each = redc_ceil_div(p.pieces, (int64_t)schedule->threads * schedule->cluster);
  choose(&schedule->unroll, redc_ceil_div(each, redc_ceil_div(each, p.stripes)));
  if (features->reduces && schedule->blocks > 1)
    choose_final_team(&p);
  choose_prefetch(&p);
  choose_stagger(&p);
  choose_occupancy(&p);
  return reason;
}
