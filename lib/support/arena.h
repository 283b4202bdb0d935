// Memory that is freed all at once, and the growable lists that live in it.
#ifndef REDC_SUPPORT_ARENA_H
#define REDC_SUPPORT_ARENA_H

#include <stddef.h>

typedef struct redc_arena redc_arena;

redc_arena *redc_arena_create(void);
void redc_arena_destroy(redc_arena *arena);

// Zeroed and aligned for any type. Never null.
void *redc_allocate(redc_arena *arena, size_t bytes);
void *redc_duplicate(redc_arena *arena, const void *data, size_t bytes);

#define REDC_NEW(arena, type) ((type *)redc_allocate(arena, sizeof(type)))
#define REDC_ARRAY(arena, type, count)                                                             \
  ((type *)redc_allocate(arena, sizeof(type) * (size_t)(count)))
#define REDC_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

// A list that is all zeros is empty.
#define REDC_LIST(type)                                                                            \
  struct {                                                                                         \
    type *items;                                                                                   \
    int count, capacity;                                                                           \
  }

#define REDC_PUSH(arena, list, ...)                                                                \
  do {                                                                                             \
    (list).items = redc_make_room(arena, (list).items, sizeof(*(list).items), (list).count,        \
                                  &(list).capacity);                                               \
    (list).items[(list).count] = (__VA_ARGS__);                                                    \
    (list).count++;                                                                                \
  } while (0)

void *redc_make_room(redc_arena *arena, void *items, size_t item_bytes, int count, int *capacity);

#endif
