// A map from strings to pointers.
#ifndef REDC_SUPPORT_NAME_TABLE_H
#define REDC_SUPPORT_NAME_TABLE_H

#include "support/arena.h"

// All zeros is empty.
typedef struct {
  struct redc_name_entry *entries;
  size_t count, capacity;
} redc_name_table;

// The name's place, which holds null at first and lasts until the next call. Keeps the name.
void **redc_name_slot(redc_arena *arena, redc_name_table *table, const char *name);

#endif
