// Errors and warnings about one file, collected as text for the caller to show.
#ifndef REDC_SUPPORT_DIAGNOSTICS_H
#define REDC_SUPPORT_DIAGNOSTICS_H

#include "support/text.h"

#include <stdbool.h>

// Counted from 1, the column in bytes. Line 0 is no place in particular.
typedef struct {
  int line, column;
} redc_location;

// One error or warning. Its text, with any hint, runs from `start` to the next one's.
typedef struct {
  bool is_error;
  redc_location at;
  size_t start;
} redc_message;

typedef struct {
  const char *path, *source;
  redc_text messages;
  int error_count;
  REDC_LIST(redc_message) list;
} redc_diagnostics;

// The source, which may be null, loses any byte-order mark.
redc_diagnostics redc_diagnostics_for(redc_arena *arena, const char *path, const char *source);

// Adds `PATH:LINE:COLUMN: error: ...`, the line and a caret. Returns false, to be passed on.
bool redc_error(redc_diagnostics *diagnostics, redc_location at, const char *format, ...)
    REDC_PRINTF(3, 4);
void redc_warning(redc_diagnostics *diagnostics, redc_location at, const char *format, ...)
    REDC_PRINTF(3, 4);

// Names the fix for the message just added.
void redc_hint(redc_diagnostics *diagnostics, const char *format, ...) REDC_PRINTF(2, 3);

#endif
