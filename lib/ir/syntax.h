// What the printer, the parser and the verifier share: limits, spellings, and a table of names.
#ifndef REDC_IR_SYNTAX_H
#define REDC_IR_SYNTAX_H

#include "ir/ir.h"

enum { REDC_MAX_REGION_DEPTH = 256 };

// The length of the run of letters, digits, `_` and `.` that starts the text.
size_t redc_label_length(const char *text);
// Whether the op's name is also its result's label, as in `%x = input`.
bool redc_names_result(redc_opcode code);
// Whether the attribute is only ever 0 or 1, and is written without a value.
bool redc_is_flag(redc_attribute attribute);
const char *redc_type_name(redc_arena *arena, redc_type type);

// A map from strings to pointers. All zeros is empty.
typedef struct {
  struct redc_name_entry *entries;
  size_t count, capacity;
} redc_name_table;

// The name's place, which holds null at first and lasts until the next call. Keeps the name.
void **redc_name_slot(redc_arena *arena, redc_name_table *table, const char *name);

#endif
