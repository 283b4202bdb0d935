// usage: misuse BYTES PLACE
// Reads one byte at a place in an allocation that has a neighbour on each side.
#include "support/arena.h"

#include <stdlib.h>

int main(int argc, char **argv) {
  (void)argc;
  redc_arena *arena = redc_arena_create();
  size_t bytes = strtoul(argv[1], NULL, 10);
  redc_allocate(arena, bytes);
  const char *middle = redc_allocate(arena, bytes);
  redc_allocate(arena, bytes);
  int byte = (unsigned char)middle[strtol(argv[2], NULL, 10)];
  redc_arena_destroy(arena);
  return byte;
}
