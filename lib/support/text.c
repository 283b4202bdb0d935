#include "support/text.h"

#include <stdio.h>
#include <string.h>

enum { FIRST_CAPACITY = 32 };

redc_text redc_text_in(redc_arena *arena) {
  return (redc_text){arena, redc_allocate(arena, FIRST_CAPACITY), 0, FIRST_CAPACITY};
}

void redc_append_va(redc_text *text, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  size_t room = text->capacity - text->length;
  size_t added = (size_t)vsnprintf(text->chars + text->length, room, format, arguments);
  if (added >= room) {
    text->capacity = 2 * text->capacity + added;
    text->chars = memcpy(redc_allocate(text->arena, text->capacity), text->chars, text->length);
    vsnprintf(text->chars + text->length, added + 1, format, again);
  }
  text->length += added;
  va_end(again);
}

void redc_append(redc_text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  redc_append_va(text, format, arguments);
  va_end(arguments);
}

char *redc_format_va(redc_arena *arena, const char *format, va_list arguments) {
  redc_text text = redc_text_in(arena);
  redc_append_va(&text, format, arguments);
  return text.chars;
}

char *redc_format(redc_arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = redc_format_va(arena, format, arguments);
  va_end(arguments);
  return text;
}

const char *redc_after_byte_order_mark(const char *text) {
  static const char mark[] = "\xEF\xBB\xBF";
  return strncmp(text, mark, strlen(mark)) ? text : text + strlen(mark);
}

const char *redc_text_problem(const char *text) {
  if (!strncmp(text, "\xFF\xFE", 2) || !strncmp(text, "\xFE\xFF", 2))
    return "the file is UTF-16; save it as UTF-8";
  if (strchr(text, '\r') && !strchr(text, '\n'))
    return "the lines end in CR alone; save them with LF or CRLF";
  return NULL;
}
