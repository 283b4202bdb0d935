#include "passes/schedule_attributes.h"

#define SCHEDULE_FIELDS(X)                                                                         \
  X(LAYOUT, layout)                                                                                \
  X(VECTOR, vector)                                                                                \
  X(UNROLL, unroll)                                                                                \
  X(THREADS, threads)                                                                              \
  X(ROWS, rows)                                                                                    \
  X(BLOCKS, blocks)                                                                                \
  X(CLUSTER, cluster)                                                                              \
  X(WARP, warp)                                                                                    \
  X(BATCH, batch)                                                                                  \
  X(RUN, run)                                                                                      \
  X(STRIDE, strided)                                                                               \
  X(PARTS, parts)                                                                                  \
  X(RIDER, rider)                                                                                  \
  X(PEEL, peel)                                                                                    \
  X(AHEAD, ahead)                                                                                  \
  X(STASH, stash)                                                                                  \
  X(RESIDENT, resident)                                                                            \
  X(OCCUPANCY, occupancy)                                                                          \
  X(STREAM, stream)                                                                                \
  X(SERIAL, serial)                                                                                \
  X(UTILIZATION, utilization)

redc_schedule redc_schedule_from(const int32_t *attributes) {
#define X(key, field) .field = attributes[REDC_ATTR_##key],
  return (redc_schedule){SCHEDULE_FIELDS(X)};
#undef X
}

void redc_set_schedule(redc_op *op, const redc_schedule *schedule) {
#define X(key, field) op->attributes[REDC_ATTR_##key] = (int32_t)schedule->field;
  SCHEDULE_FIELDS(X)
#undef X
}

bool redc_has_schedule(const redc_op *nest) {
  for (int i = 0; i < REDC_ATTR_COUNT; i++)
    if (nest->attributes[i])
      return true;
  return false;
}

bool redc_schedules_agree(const redc_op *a, const redc_op *b) {
  for (int i = 0; i < REDC_ATTR_COUNT; i++)
    if (a->attributes[i] && b->attributes[i] && a->attributes[i] != b->attributes[i])
      return false;
  return true;
}

bool redc_check_schedule(redc_pass *pass, const redc_op *nest, const redc_problem *problem,
                         const redc_schedule *schedule) {
  const char *fault = redc_schedule_fault(pass->module->arena, problem, pass->target, schedule);
  return !fault || redc_error(pass->output.diagnostics, nest->location,
                              "the schedule cannot be met: %s", fault);
}
