// The schedule of one nest. The rules propose it, and if its estimate is poor they are asked again,
// with one choice after another made for them.
#include "ir/motion.h"
#include "passes/check_schedule.h"
#include "passes/schedule/search.h"
#include "plan/scale.h"

#include <math.h>

enum { FEW_REGISTERS = 48, MANY_REGISTERS = 128 }; // in one thread
enum { MANY_WAVES = 320 };                         // blocks for each multiprocessor

// The estimate flatters second reads, so a plan that keeps its row holds up to so many floors.
static const double hopeless_factor = 3;

// A plan whose estimate is so many floors leaves memory idle.
static const double idle_factor = 1.5;

// A plan whose estimate is within this factor of its floor is still bound by memory alone.
static const double slack_factor = 1.08;

static const redc_schedule variations[] = {
    {.layout = REDC_LAYOUT_ROW, .threads = 1},
    // For a row that would fill a multiprocessor: parts that it reads again from the cache.
    {.vector = 4, .unroll = 2, .threads = 128, .cluster = 4},
    {.layout = REDC_LAYOUT_COLUMN, .threads = 1},
    {.layout = REDC_LAYOUT_COLUMN, .vector = 1},
    {.layout = REDC_LAYOUT_ROW},
    {.vector = 8},
    {.vector = 4},
    {.vector = 2},
    {.threads = 8},
    {.threads = REDC_WARP_SIZE, .run = 2},
};

redc_schedule redc_asked_of(const redc_search *s, const redc_op *nest) {
  redc_schedule asked = s->pass->options, constraints = redc_constraints_of(nest);
  // The options that are the user's keys are on the nests that they bind.
  for (int i = 0; i < REDC_CONSTRAINT_COUNT; i++)
    redc_set_parameter(&asked, redc_parameter_at(i), 0);
  asked.column_partials = false; // a promise that only share_rows.c can make
  redc_override_parameters(&asked, nest->schedule ? nest->schedule : &constraints);
  asked.widen |= !asked.vector;
  return asked;
}

// A count that stands inside a nest is taken to differ from row to row.
static void hoist_counts(redc_module *module, redc_op *nest) {
  redc_builder host = redc_builder_before(module, nest);
  redc_table hoisted = redc_table_in(module);
  REDC_EACH_SWEEP (sweep, nest)
    if (redc_is_of_sizes(redc_point_count(sweep)))
      redc_recompute(&host, &hoisted, nest, redc_point_count(sweep));
  redc_substitute(&hoisted, nest->regions[0]);
}

void redc_prepare_nest(redc_search *s, redc_op *nest) {
  redc_flatten_indices(s->module, nest);
  redc_narrow_reductions(s->module, nest);
  redc_serialize_inner(s->module, nest);
  redc_simplify_inside(s->module, nest);
  hoist_counts(s->module, nest);
}

static bool is_long(const redc_search *s, const redc_traffic *t, double bytes) {
  return t->size > s->pass->device->l2_kb * 256.0 && bytes > t->size / 2;
}

bool redc_is_long_pass(const redc_search *s, const redc_work *work) {
  for (const redc_traffic *t = work->buffers.items; t < work->buffers.items + work->buffers.count;
       t++)
    if (is_long(s, t, t->read + t->written))
      return true;
  return false;
}

typedef enum { READS_LITTLE, READS_MUCH, READS_AGAIN } reading;

// Of tensors so large that the cache holds only the end at which the last pass over them stopped.
static reading reading_of(const redc_search *s, const redc_work *work) {
  reading most = READS_LITTLE;
  for (int i = 0; i < work->buffers.count; i++) {
    const redc_traffic *own = &work->buffers.items[i];
    if (!is_long(s, own, own->read))
      continue;
    most = READS_MUCH;
    for (int j = 0; s->before && j < s->before->buffers.count; j++) {
      const redc_traffic *last = &s->before->buffers.items[j];
      if (last->buffer == own->buffer && is_long(s, last, last->read + last->written))
        return READS_AGAIN;
    }
  }
  return most;
}

// A scan's blocks take and prefetch its tiles in order.
static bool can_descend(const redc_features *features, redc_schedule schedule) {
  schedule.descending = true;
  return schedule.blocks == 1 ? !(features->scans && schedule.ahead)
                              : redc_points_descend(features, &schedule);
}

// A pass starts where the one before it stopped. If that was another kernel's, it most likely went
// from first to last.
static void choose_direction(const redc_search *s, redc_planned_nest *p) {
  reading reads = reading_of(s, &p->work);
  bool starts_at_end = reads == READS_AGAIN ? !s->before->descends : reads == READS_MUCH;
  p->schedule.descending |= starts_at_end && can_descend(&p->features, p->schedule);
  p->work.descends = p->schedule.descending;
  p->turns_back = reads == READS_AGAIN && p->work.descends != s->before->descends;
}

static void apply_rules(const redc_search *s, redc_summary *summary, redc_planned_nest *p) {
  // Whoever chose the vector cannot know which temporaries are stored, or as what.
  if (summary->dominant && redc_defined_by(redc_operand(summary->dominant, 0), REDC_OP_TEMPORARY))
    p->asked.vector = (int)redc_min(p->asked.vector, redc_widest_vector(&p->features));
  p->schedule = p->asked;
  redc_plan(&p->features, s->pass->device, &p->schedule, NULL);
  p->is_faulty = redc_schedule_fault(s->module->arena, &p->features, s->pass->target, &p->schedule);
}

static bool is_crowded(const redc_device *device, const redc_planned_nest *p) {
  int blocks = (int)redc_max(p->schedule.occupancy, 1);
  return p->work.registers > redc_register_budget(device, &p->schedule, blocks);
}

// Twice as many blocks in the cluster leave the same work to each thread, and more to overlap.
static void halve_blocks(const redc_device *device, redc_planned_nest *p) {
  redc_schedule *s = &p->schedule;
  if (p->asked.threads || p->asked.cluster || s->layout != REDC_LAYOUT_ROW || s->cluster == 1 ||
      2 * s->cluster > device->max_cluster || s->threads % (8 * REDC_WARP_SIZE))
    return;
  s->threads /= 2;
  s->cluster *= 2;
  s->occupancy *= 2;
  p->work.blocks *= 2;
}

// The rules see only the streams, and a thread that lacks registers for the rest would spill. It
// does with fewer loads in flight if it may, and otherwise fewer blocks share the registers.
static void sample_within_registers(redc_search *s, redc_summary *summary, redc_planned_nest *p) {
  const redc_device *device = s->pass->device;
  bool may_shorten = !p->asked.unroll && !p->schedule.resident && !p->schedule.parts &&
                     !p->features.scans && !s->module->batch_invariant;
  for (;; p->schedule.unroll /= 2) {
    p->work = redc_sample_work(s->module, &s->sizes, device, p->nest, summary, &p->schedule);
    if (!may_shorten || p->schedule.unroll < 2 || !is_crowded(device, p))
      break;
  }
  // Unless it is told how many blocks are to fit, ptxas delays loads to stay below such a need.
  if (!p->schedule.occupancy && p->work.registers > MANY_REGISTERS)
    p->schedule.occupancy = (int)redc_max(
        device->registers / redc_geometry_of(&p->schedule).block / p->work.registers, 1);
  if (!is_crowded(device, p))
    return;
  halve_blocks(device, p);
  p->work.registers +=
      p->work.registers / 8; // the count is rough, and a spill costs more than a block
  while (!p->asked.occupancy && p->schedule.occupancy > 1 && is_crowded(device, p))
    p->schedule.occupancy--;
}

// Told how many blocks are to fit, ptxas spends all the registers that those leave. Waves of
// clusters that read a row twice do better with what it takes unasked, which is most often less.
static void leave_occupancy_open(const redc_device *device, redc_planned_nest *p) {
  redc_schedule *s = &p->schedule;
  bool is_steady = s->layout == REDC_LAYOUT_ROW || s->resident == REDC_KEEP_PACKED;
  if (is_steady && s->cluster > 1 && p->features.rereads && !s->shared_row &&
      !p->features.is_open && redc_geometry_of(s).block <= small_block(device) &&
      p->work.blocks > (double)s->occupancy * device->multiprocessors)
    s->occupancy = p->asked.occupancy;
}

// A launch that leaves memory idle much of the time can afford to ask it sooner (kl_logits).
static void prefetch_further(redc_planned_nest *p) {
  if (p->schedule.resident && !p->schedule.parts && !p->features.scans && !p->asked.ahead &&
      p->time.microseconds > idle_factor * p->time.floor)
    p->schedule.ahead *= 3;
}

// A GPU starts less than one block a nanosecond, so many light blocks are made larger (avg_pool).
static void enlarge_blocks(const redc_device *device, redc_planned_nest *p) {
  if (!p->features.sweeps && !p->features.is_open && p->work.registers <= FEW_REGISTERS &&
      p->work.blocks > (double)MANY_WAVES * device->multiprocessors && p->schedule.batch == 1 &&
      !p->schedule.occupancy && !p->asked.rows)
    p->schedule.rows = (int)large_block(device);
}

static void estimate(redc_search *s, redc_summary *summary, redc_planned_nest *p) {
  if (p->is_faulty)
    return;
  const redc_device *device = s->pass->device;
  sample_within_registers(s, summary, p);
  choose_direction(s, p);
  p->time = redc_estimate_time(&p->work, s->before, &p->features, device, &p->schedule);
  leave_occupancy_open(device, p);
  prefetch_further(p);
  enlarge_blocks(device, p);
}

redc_planned_nest redc_follow_rules(redc_search *s, redc_op *nest, redc_summary *summary,
                                    redc_schedule asked) {
  redc_planned_nest p = {.nest = nest, .features = summary->features, .asked = asked};
  apply_rules(s, summary, &p);
  estimate(s, summary, &p);
  return p;
}

static bool is_hopeless(const redc_planned_nest *p) {
  return p->time.microseconds > hopeless_factor * p->time.floor;
}

// A lone scan has rules of its own, for costs that the estimate does not see.
static bool suits(redc_schedule variation, const redc_planned_nest *p, const redc_device *device) {
  const redc_features *features = &p->features;
  if (variation.run) // half the shuffles, and no barrier; but stores would fill half sectors
    return features->scans && !features->stores && !features->is_open &&
           p->schedule.layout == REDC_LAYOUT_ROW && !p->schedule.staged &&
           p->schedule.threads > REDC_WARP_SIZE && p->schedule.blocks * p->schedule.cluster == 1;
  if (features->scans)
    return features->sweeps > 1 && variation.vector && !variation.cluster && !variation.layout;
  // Sweeps of different lengths, as where two elements make a byte, share loads only in one thread.
  if (variation.layout == REDC_LAYOUT_ROW && variation.threads)
    return features->contiguous == REDC_LAYOUT_ROW && features->sweeps > 1 &&
           !features->dense_rows && features->length_bounded &&
           features->length * features->stream_bytes <= REDC_LINE_BYTES;
  if (features->is_open && (variation.cluster || variation.threads > 1))
    return false;
  if (variation.cluster)
    return p->schedule.layout == REDC_LAYOUT_ROW && !p->schedule.strided && p->schedule.resident &&
           p->schedule.occupancy == 1 && !p->schedule.shared_row &&
           variation.cluster <= device->max_cluster;
  if (variation.layout == REDC_LAYOUT_COLUMN && !variation.threads) // such as an array of structs
    return features->sweeps && !features->contiguous && !features->is_open && is_hopeless(p);
  if (variation.threads > 1)
    return features->sweeps == 1 && p->schedule.threads == REDC_WARP_SIZE;
  return !variation.layout || features->sweeps;
}

static bool same_parameters(const redc_schedule *a, const redc_schedule *b) {
  REDC_EACH_PARAMETER (parameter)
    if (redc_parameter_value(a, parameter) != redc_parameter_value(b, parameter))
      return false;
  return a->layout == b->layout;
}

// Memory is about 1% faster with fewer rows under way, which the estimate does not see. So a kept
// row gets the largest block if it has time to spare even then (softmax_backward).
static void prefer_few_rows(redc_search *s, redc_summary *summary, redc_planned_nest *p) {
  const redc_features *features = &p->features;
  redc_schedule asked = {.vector = 4, .threads = (int)filling_threads(s->pass->device)};
  if (!features->rereads || !features->dense_rows || features->is_open ||
      features->aligned < asked.vector || redc_widest_vector(features) < asked.vector ||
      features->length < asked.threads)
    return;
  redc_override_parameters(&asked, &p->asked);
  redc_planned_nest wide = redc_follow_rules(s, p->nest, summary, asked);
  if (wide.is_faulty || !wide.schedule.resident || !wide.schedule.ahead ||
      wide.schedule.cluster > 1 || wide.schedule.threads != filling_threads(s->pass->device) ||
      wide.time.microseconds > slack_factor * wide.time.floor)
    return;
  if (p->time.microseconds < wide.time.microseconds)
    wide.time = p->time;
  *p = wide;
}

redc_planned_nest redc_choose_schedule(redc_search *s, redc_op *nest) {
  redc_summary summary = redc_summarize(s->module, nest);
  redc_schedule asked = redc_asked_of(s, nest);
  redc_planned_nest best = redc_follow_rules(s, nest, &summary, asked);
  // An estimate depends on the count of rows, which must not decide a batch-invariant row's bits.
  if (best.is_faulty || (s->module->batch_invariant && best.features.sweeps))
    return best;
  for (int i = 0; i < REDC_COUNT(variations); i++) {
    if (redc_is_near_floor(s, best.time.microseconds, best.time.floor))
      break;
    if (!suits(variations[i], &best, s->pass->device))
      continue;
    redc_planned_nest other = {.nest = nest, .features = best.features, .asked = best.asked};
    redc_override_parameters(&other.asked, &variations[i]);
    redc_override_parameters(&other.asked, &asked);
    apply_rules(s, &summary, &other);
    bool drops_row = best.schedule.resident && !other.schedule.resident && !variations[i].cluster;
    if (other.is_faulty || (drops_row && !is_hopeless(&best)) ||
        same_parameters(&other.schedule, &best.schedule))
      continue;
    estimate(s, &summary, &other);
    if (redc_beats(s, other.time.microseconds, best.time.microseconds))
      best = other;
  }
  prefer_few_rows(s, &summary, &best);
  return best;
}
