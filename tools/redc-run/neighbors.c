#include "redc-run/neighbors.h"
#include "support/numbers.h"

enum { LARGEST_CLUSTER = 16 };

static const redc_attribute counts[] = {REDC_ATTR_VECTOR, REDC_ATTR_UNROLL, REDC_ATTR_THREADS,
                                        REDC_ATTR_ROWS,   REDC_ATTR_BLOCKS, REDC_ATTR_CLUSTER};

typedef struct {
  redc_arena *arena;
  const redc_keys *given, *planned;
  redc_keys_list found;
} search;

// Blocks and clusters exclude each other, so a change to one settles the other.
static redc_keys with(redc_keys keys, redc_attribute key, int64_t value) {
  keys.of[key] = (int32_t)redc_max(value, 1);
  if (key == REDC_ATTR_BLOCKS || key == REDC_ATTR_CLUSTER)
    keys.of[key == REDC_ATTR_BLOCKS ? REDC_ATTR_CLUSTER : REDC_ATTR_BLOCKS] = 1;
  return keys;
}

static redc_keys scaled(const search *s, redc_keys keys, redc_attribute key, double factor) {
  int64_t value = (int64_t)(s->planned->of[key] * factor);
  if (key == REDC_ATTR_THREADS)
    value = value > REDC_WARP_SIZE ? redc_round_up(value, REDC_WARP_SIZE)
                                   : redc_power_of_two_down(value);
  return redc_max(value, 1) == s->planned->of[key] ? keys : with(keys, key, value);
}

static void add(search *s, redc_keys keys) {
  REDC_PUSH(s->arena, s->found, keys);
}

static void scale_each(search *s, double factor) {
  for (int i = 0; i < REDC_COUNT(counts); i++) {
    add(s, scaled(s, *s->given, counts[i], factor));
    add(s, scaled(s, *s->given, counts[i], 1 / factor));
  }
}

static void share_another_way(search *s) {
  int blocks = s->planned->of[REDC_ATTR_BLOCKS], cluster = s->planned->of[REDC_ATTR_CLUSTER];
  if (cluster > 1)
    add(s, with(*s->given, REDC_ATTR_BLOCKS, cluster));
  if (blocks > 1 && blocks <= 4 * LARGEST_CLUSTER)
    add(s, with(*s->given, REDC_ATTR_CLUSTER, redc_min(blocks, LARGEST_CLUSTER)));
}

// Most keys trade against the size of the team.
static void scale_with_threads(search *s) {
  for (int i = 0; i < REDC_COUNT(counts); i++)
    for (int signs = 0; signs < 4 && counts[i] != REDC_ATTR_THREADS; signs++)
      add(s, scaled(s, scaled(s, *s->given, REDC_ATTR_THREADS, signs & 1 ? 2 : 0.5), counts[i],
                    signs & 2 ? 2 : 0.5));
}

redc_keys_list redc_neighbors(redc_arena *arena, const redc_keys *given, const redc_keys *planned,
                              int ring) {
  search s = {arena, given, planned, {0}};
  if (ring == 0) {
    scale_each(&s, 2);
    share_another_way(&s);
  } else if (ring == 1) {
    scale_with_threads(&s);
  } else {
    scale_each(&s, 4);
    scale_each(&s, 1.5);
    for (int method = REDC_WARP_REDUX; method <= REDC_WARP_SHARED; method++)
      add(&s, with(*given, REDC_ATTR_WARP, method));
  }
  return s.found;
}

const char *redc_spell_keys(redc_arena *arena, const redc_keys *keys) {
  redc_text text = redc_text_in(arena);
  for (int i = 0; i < REDC_COUNT(counts); i++)
    if (keys->of[counts[i]])
      redc_append(&text, "%s%s = %d", text.length ? ", " : "", redc_attribute_name(counts[i]),
                  keys->of[counts[i]]);
  if (keys->of[REDC_ATTR_WARP])
    redc_append(&text, "%swarp = %s", text.length ? ", " : "",
                redc_attribute_word(REDC_ATTR_WARP, keys->of[REDC_ATTR_WARP]));
  return text.chars;
}
