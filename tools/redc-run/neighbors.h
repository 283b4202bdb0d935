// The schedules that lie near a given one: where the tuner looks next.
#ifndef REDC_RUN_NEIGHBORS_H
#define REDC_RUN_NEIGHBORS_H

#include "ir/ir.h"

// The language's keys, by attribute. 0 leaves a key to the plan.
typedef struct {
  int32_t of[REDC_ATTR_COUNT];
} redc_keys;

typedef REDC_LIST(redc_keys) redc_keys_list;

enum { REDC_FARTHEST_RING = 2 };

// Ring 0 changes one key by a small step, ring 1 two keys, and ring 2 one key by a large step.
// `planned` is what the plan made of `given`. Some of them may be impossible.
redc_keys_list redc_neighbors(redc_arena *arena, const redc_keys *given, const redc_keys *planned,
                              int ring);

// As in `threads = 128, rows = 4`. Empty if there are none.
const char *redc_spell_keys(redc_arena *arena, const redc_keys *keys);

#endif
