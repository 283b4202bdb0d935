#include "support/arena.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

// Under AddressSanitizer, all of a chunk is poisoned but what was asked for, with gaps between.
#ifdef REDC_SANITIZE
#include <sanitizer/asan_interface.h>
enum { GAP_BYTES = 32 };
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) ((void)0)
enum { GAP_BYTES = 0 };
#endif

enum { CHUNK_BYTES = 64 * 1024 };

typedef struct chunk {
  struct chunk *previous;
  alignas(max_align_t) char bytes[];
} chunk;

struct redc_arena {
  chunk *chunks;
  char *next;
  size_t left;
};

static void *zeroed_or_abort(size_t bytes) {
  void *memory = calloc(1, bytes);
  if (!memory)
    abort();
  return memory;
}

static char *add_chunk(redc_arena *arena, size_t bytes) {
  chunk *added = zeroed_or_abort(sizeof(chunk) + bytes);
  added->previous = arena->chunks;
  arena->chunks = added;
  ASAN_POISON_MEMORY_REGION(added->bytes, bytes);
  return added->bytes;
}

redc_arena *redc_arena_create(void) {
  return zeroed_or_abort(sizeof(redc_arena));
}

void redc_arena_destroy(redc_arena *arena) {
  if (!arena)
    return;
  while (arena->chunks) {
    chunk *last = arena->chunks;
    arena->chunks = last->previous;
    free(last);
  }
  free(arena);
}

static void *reserve(redc_arena *arena, size_t bytes) {
  if (bytes > CHUNK_BYTES / 4)
    return add_chunk(arena, bytes);
  if (bytes > arena->left) {
    arena->next = add_chunk(arena, CHUNK_BYTES);
    arena->left = CHUNK_BYTES;
  }
  void *memory = arena->next;
  arena->next += bytes;
  arena->left -= bytes;
  return memory;
}

void *redc_allocate(redc_arena *arena, size_t bytes) {
  size_t unit = alignof(max_align_t);
  void *memory = reserve(arena, (bytes ? (bytes + unit - 1) / unit * unit : unit) + GAP_BYTES);
  ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
  return memory;
}

void *redc_duplicate(redc_arena *arena, const void *data, size_t bytes) {
  void *copy = redc_allocate(arena, bytes);
  return bytes ? memcpy(copy, data, bytes) : copy;
}

void *redc_make_room(redc_arena *arena, void *items, size_t item_bytes, int count, int *capacity) {
  if (count < *capacity)
    return items;
  *capacity = count ? 2 * count : 4;
  void *larger = redc_allocate(arena, item_bytes * (size_t)*capacity);
  return count ? memcpy(larger, items, item_bytes * (size_t)count) : larger;
}
