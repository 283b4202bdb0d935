// The sampler's loads and stores: which make one vector, and the lines and sectors that they touch.
#include "plan/sampler.h"

#include "support/numbers.h"

#include <math.h>
#include <stdlib.h>

enum { SECTOR_BYTES = 32, ADDRESS_INSTRUCTIONS = 1 };

bool redc_add_key(redc_key_set *set, uint64_t key) {
  if (2 * set->count >= set->capacity) {
    redc_key_set old = *set;
    *set = (redc_key_set){set->arena, NULL, 0, old.capacity ? 4 * old.capacity : 256};
    set->keys = REDC_ARRAY(set->arena, uint64_t, set->capacity);
    for (int i = 0; i < old.capacity; i++)
      if (old.keys[i])
        redc_add_key(set, old.keys[i]);
  }
  key |= UINT64_C(1) << 63;
  uint64_t mask = (uint64_t)set->capacity - 1, place = key & mask;
  while (set->keys[place] && set->keys[place] != key)
    place = (place + 1) & mask;
  bool is_new = !set->keys[place];
  set->keys[place] = key;
  set->count += is_new;
  return is_new;
}

static redc_value *buffer_of(const redc_element_access *access) {
  return redc_operand(access->op, 0);
}

static int by_buffer_and_offset(const void *left, const void *right) {
  const redc_element_access *a = left, *b = right;
  if (a->op->code != b->op->code || buffer_of(a) != buffer_of(b))
    return a->op->code != b->op->code ? (int)a->op->code - (int)b->op->code
                                      : buffer_of(a)->id - buffer_of(b)->id;
  if (a->trip != b->trip)
    return a->trip - b->trip;
  return (a->offsets[0] > b->offsets[0]) - (a->offsets[0] < b->offsets[0]);
}

static redc_traffic *traffic_of(redc_sampler *s, redc_value *buffer) {
  for (int i = 0; i < s->work.buffers.count; i++)
    if (s->work.buffers.items[i].buffer == buffer)
      return &s->work.buffers.items[i];
  REDC_PUSH(s->module->arena, s->work.buffers,
            (redc_traffic){.buffer = buffer, .size = redc_typical_bytes(s->sizes, buffer)});
  return &s->work.buffers.items[s->work.buffers.count - 1];
}

// ---- Vectors ----

static uint64_t distance(const redc_element_access *from, const redc_element_access *to,
                         int thread) {
  return (uint64_t)to->offsets[thread] - (uint64_t)from->offsets[thread];
}

static bool varies_among_slots(const redc_sampler *s, const redc_value *value) {
  const redc_sampled *sampled = redc_get(&s->values, value);
  for (int slot = 1; sampled && slot < sampled->slots; slot++)
    if (sampled->names[slot] != sampled->names[0])
      return true;
  return false;
}

// What a term of an offset adds in other threads, which the sample may not have, is a multiple of
// this. That is 0 where the sample shows it all.
static uint64_t unseen_steps(redc_sampler *s, const redc_op *access, redc_term term) {
  redc_facts *facts = &s->summary->facts;
  redc_value *atom = term.atoms[term.degree - 1];
  uint64_t step = (uint64_t)redc_divisor(facts, (redc_polynomial){&term, 1, 0});
  if (!varies_among_slots(s, atom))
    return redc_range_of(facts, atom).high > redc_range_of(facts, atom).low ? step : 0;
  if (redc_defined_by(atom, REDC_OP_MOD) && redc_operand(atom->op, 0)->region)
    return step * (uint64_t)redc_divisor_of(facts, redc_operand(atom->op, 1));
  if (atom->op && atom->op->code != REDC_OP_MOD && atom->op->code != REDC_OP_FLOORDIV)
    return step; // such as a clamp, which may act in any slot
  bool is_point = atom->region && atom->region->parent != redc_enclosing(access, REDC_OP_NEST) &&
                  atom->region->parent->code != REDC_OP_FOR;
  return is_point && s->geometry.team * s->geometry.spread > 1
             ? step * (uint64_t)s->geometry.sweep_slots
             : 0;
}

// The widest vector in which the element has the same place in every thread.
static int aligned_width(redc_sampler *s, const redc_element_access *access) {
  redc_value *buffer = buffer_of(access);
  uint64_t differences =
      (uint64_t)redc_alignment(&s->summary->facts, buffer, redc_constant_polynomial(0),
                               REDC_MAX_TILE_BYTES / redc_element_bytes(buffer->type.element));
  for (int thread = 1; thread < s->threads; thread++)
    if (access->exists[thread])
      differences |= (uint64_t)access->offsets[thread] - (uint64_t)access->offsets[0];
  redc_polynomial offset = redc_polynomial_of(&s->summary->facts, redc_operand(access->op, 1));
  for (int i = 0; i < offset.count; i++)
    differences |= unseen_steps(s, access->op, offset.terms[i]);
  return (int)(differences & -differences);
}

typedef struct {
  int accesses, elements; // that it stands for; the distinct ones among them
  int span;               // from its first element to its last
} vector;

// The accesses from the first on that lie within `room` elements of it in every thread.
static vector vector_from(const redc_sampler *s, const redc_element_access *first, int count,
                          uint64_t room) {
  vector v = {1, 1, 1};
  for (; v.accesses < count; v.accesses++) {
    const redc_element_access *next = first + v.accesses;
    if (next->op->code != first->op->code || buffer_of(next) != buffer_of(first) ||
        next->trip != first->trip || distance(first, next, 0) >= room)
      break;
    for (int thread = 1; thread < s->threads; thread += 3)
      if (distance(first, next, thread) != distance(first, next, 0))
        return v;
    v.elements += (int)distance(first, next, 0) >= v.span;
    v.span = (int)distance(first, next, 0) + 1;
  }
  return v;
}

// A load may have gaps, and a store may not. Peeling aligns the streams wherever they start.
static vector widest_vector(redc_sampler *s, const redc_element_access *first, int count) {
  int width = aligned_width(s, first);
  bool is_peeled = s->schedule.peel && redc_is_stream(s->summary, first->op);
  if (is_peeled)
    width = (int)redc_min(s->schedule.vector,
                          REDC_MAX_TILE_BYTES / redc_type_bytes(buffer_of(first)->type));
  for (;; width /= 2) {
    uint64_t place = is_peeled ? 0 : (uint64_t)first->offsets[0] % (uint64_t)width;
    vector v = vector_from(s, first, count, (uint64_t)width - place);
    if (first->op->code == REDC_OP_LOAD || v.elements == width)
      return v;
  }
}

// ---- Lines and sectors ----

// How many different blocks of `bytes` bytes the first warp touches.
static int blocks_in_warp(const redc_element_access *access, int bytes) {
  int elements = (int)redc_max(bytes / redc_type_bytes(buffer_of(access)->type), 1), count = 0;
  uint64_t seen[REDC_WARP_SIZE];
  for (int lane = 0; lane < REDC_WARP_SIZE; lane++) {
    uint64_t block = (uint64_t)access->offsets[lane] >> __builtin_ctz((unsigned)elements);
    int i = count - 1;
    while (i >= 0 && seen[i] != block)
      i--;
    if (i < 0 && access->exists[lane])
      seen[count++] = block;
  }
  return count;
}

// The most different words that the first warp asks of one bank of the first-level cache.
static int bank_conflicts(const redc_element_access *access) {
  enum { BANKS = 32, WORD_BYTES = 4 };
  int counts[BANKS] = {0}, most = 1;
  uint64_t last[BANKS] = {0};
  for (int lane = 0; lane < REDC_WARP_SIZE; lane++) {
    uint64_t word = (uint64_t)access->offsets[lane] *
                    (uint64_t)redc_type_bytes(buffer_of(access)->type) / WORD_BYTES;
    if (access->exists[lane] && (!counts[word % BANKS] || last[word % BANKS] != word))
      most = (int)redc_max(most, ++counts[word % BANKS]);
    last[word % BANKS] = word;
  }
  return most;
}

static int sectors_missed(redc_sampler *s, const redc_element_access *access) {
  int shift = __builtin_ctz(SECTOR_BYTES / (unsigned)redc_type_bytes(buffer_of(access)->type));
  int count = 0;
  uint64_t last = UINT64_MAX;
  for (int thread = 0; thread < s->threads; thread++) {
    uint64_t sector = (uint64_t)access->offsets[thread] >> shift;
    if (sector == last || !access->exists[thread])
      continue;
    count += redc_add_key(&s->sectors, redc_mix(sector, (uint64_t)buffer_of(access)->id));
    last = sector;
  }
  return count;
}

// A row's results are stored by one thread of its team, and so by one of the team's warps.
static double share_of_warps(const redc_sampler *s, const redc_op *access) {
  if (access->code == REDC_OP_LOAD || redc_parent_op(access)->code != REDC_OP_NEST)
    return 1;
  const redc_geometry *g = &s->geometry;
  return 1 / (fmax((double)g->team * g->stride / REDC_WARP_SIZE, 1) * g->spread);
}

static void count_vector(redc_sampler *s, redc_level *level, const redc_element_access *first,
                         vector v) {
  redc_value *buffer = buffer_of(first);
  bool is_load = first->op->code == REDC_OP_LOAD;
  if (is_load &&
      !redc_add_key(&s->loaded, redc_mix((uint64_t)first->offsets[0], (uint64_t)buffer->id)))
    return;
  int bytes = (int)redc_power_of_two_up(v.span) * redc_type_bytes(buffer->type);
  int warp_count = s->threads / REDC_WARP_SIZE;
  double warps = level->weight * warp_count * share_of_warps(s, first->op);
  s->work.cost.instructions += warps * (1 + ADDRESS_INSTRUCTIONS);
  // In a cycle the cache looks up two lines, and gives each lane at most 8 bytes, or one word of
  // each bank.
  int lines = blocks_in_warp(first, REDC_LINE_BYTES);
  double words = bytes <= 4 ? bank_conflicts(first) : bytes / 8.0;
  s->work.wavefronts += warps * fmax(fmax(lines / 2.0, 1), words);
  if (is_load) {
    level->loaded_bytes += fmax(bytes, 4);
    int missed = sectors_missed(s, first);
    traffic_of(s, buffer)->read += level->weight * SECTOR_BYTES * missed;
    traffic_of(s, buffer)->read_lines += level->weight * fmin(missed, warp_count * lines);
  } else {
    int sectors = blocks_in_warp(first, SECTOR_BYTES);
    double unfilled = sectors - ((double)blocks_in_warp(first, bytes) * bytes / SECTOR_BYTES);
    traffic_of(s, buffer)->written += warps * SECTOR_BYTES * sectors;
    s->work.torn_sectors += warps * fmin(sectors, 2 * unfilled);
    s->work.stored_lines += warps * lines;
  }
}

void redc_count_accesses(redc_sampler *s, redc_level *level) {
  redc_element_access *accesses = level->accesses.items;
  int count = level->accesses.count;
  if (count)
    qsort(accesses, (size_t)count, sizeof *accesses, by_buffer_and_offset);
  for (int i = 0, next = 0; i < count; i = next) {
    redc_traffic before = *traffic_of(s, buffer_of(&accesses[i]));
    while (next < count && buffer_of(&accesses[next]) == before.buffer) {
      vector v = widest_vector(s, &accesses[next], count - next);
      count_vector(s, level, &accesses[next], v);
      next += v.accesses;
    }
    redc_traffic *after = traffic_of(s, before.buffer);
    after->first_read = fmax(after->first_read, after->read - before.read);
  }
  level->accesses.count = 0;
}
