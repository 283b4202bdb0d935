#include "support/name_table.h"

#include <stdint.h>
#include <string.h>

typedef struct redc_name_entry {
  const char *name;
  void *value;
} entry;

static entry *find_entry(const redc_name_table *table, const char *name) {
  uint64_t hash = 0;
  for (const char *c = name; *c; c++)
    hash = (hash ^ (unsigned char)*c) * UINT64_C(0x9E3779B97F4A7C15);
  for (size_t i = hash >> 32;; i++) {
    entry *candidate = &table->entries[i & (table->capacity - 1)];
    if (!candidate->name || !strcmp(candidate->name, name))
      return candidate;
  }
}

static void grow(redc_arena *arena, redc_name_table *table) {
  redc_name_table old = *table;
  table->capacity = old.capacity ? 2 * old.capacity : 32;
  table->entries = REDC_ARRAY(arena, entry, table->capacity);
  for (size_t i = 0; i < old.capacity; i++)
    if (old.entries[i].name)
      *find_entry(table, old.entries[i].name) = old.entries[i];
}

void **redc_name_slot(redc_arena *arena, redc_name_table *table, const char *name) {
  if (2 * table->count >= table->capacity)
    grow(arena, table);
  entry *found = find_entry(table, name);
  if (!found->name) {
    found->name = name;
    table->count++;
  }
  return &found->value;
}
