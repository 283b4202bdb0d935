// Strings built in an arena.
#ifndef REDC_SUPPORT_TEXT_H
#define REDC_SUPPORT_TEXT_H

#include "support/arena.h"

#include <stdarg.h>

#define REDC_PRINTF(string, first) __attribute__((format(printf, string, first)))

// `chars` always ends in a zero byte.
typedef struct {
  redc_arena *arena;
  char *chars;
  size_t length, capacity;
} redc_text;

redc_text redc_text_in(redc_arena *arena);
void redc_append(redc_text *text, const char *format, ...) REDC_PRINTF(2, 3);
void redc_append_va(redc_text *text, const char *format, va_list arguments) REDC_PRINTF(2, 0);
char *redc_format(redc_arena *arena, const char *format, ...) REDC_PRINTF(2, 3);
char *redc_format_va(redc_arena *arena, const char *format, va_list arguments) REDC_PRINTF(2, 0);

const char *redc_after_byte_order_mark(const char *text);
// What is wrong with how a text file was saved, and the fix; or null.
const char *redc_text_problem(const char *text);

#endif
