#include "ir/syntax.h"

#include <string.h>

size_t redc_label_length(const char *text) {
  return strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.");
}

bool redc_names_result(redc_opcode code) {
  return code == REDC_OP_SIZE || code == REDC_OP_SCALAR || code == REDC_OP_INPUT ||
         code == REDC_OP_OUTPUT || code == REDC_OP_TEMPORARY || code == REDC_OP_WORKSPACE ||
         code == REDC_OP_SHARED;
}

bool redc_is_flag(redc_attribute attribute) {
  switch (attribute) {
  case REDC_ATTR_ALL:
  case REDC_ATTR_OPEN:
  case REDC_ATTR_INCLUSIVE:
  case REDC_ATTR_RAKED:
  case REDC_ATTR_EXCLUSIVE:
  case REDC_ATTR_REVERSE:
  case REDC_ATTR_EXACT:
  case REDC_ATTR_RIDER:
  case REDC_ATTR_EARLY:
  case REDC_ATTR_STREAM:
  case REDC_ATTR_EVICT:
  case REDC_ATTR_DENSE:
  case REDC_ATTR_COHERENT:
  case REDC_ATTR_GLOBAL:
  case REDC_ATTR_UNPROTECTED:
  case REDC_ATTR_RELAXED: return true;
  default: return false;
  }
}

const char *redc_type_name(redc_arena *arena, redc_type type) {
  const char *element = redc_element_name(type.element);
  if (type.is_buffer)
    return redc_format(arena, "buffer<%s>", element);
  return type.slots == 1 ? element : redc_format(arena, "<%d x %s>", type.slots, element);
}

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
