#include "support/diagnostics.h"
#include "support/numbers.h"

#include <string.h>

enum { MAX_SHOWN_BYTES = 160 };

redc_diagnostics redc_diagnostics_for(redc_arena *arena, const char *path, const char *source) {
  return (redc_diagnostics){path, source ? redc_after_byte_order_mark(source) : NULL,
                            .messages = redc_text_in(arena)};
}

static const char *find_line(const char *source, int line) {
  for (; source && line > 1; line--) {
    source = strchr(source, '\n');
    source = source ? source + 1 : NULL;
  }
  return source;
}

static bool continues_character(char byte) {
  return (byte & 0xC0) == 0x80;
}

typedef struct {
  int begin, end;
} window;

// The part of a line to show: whole characters around the caret.
static window window_around(const char *line, int length, int caret) {
  int begin = (int)redc_max(redc_min(caret - MAX_SHOWN_BYTES / 2, length - MAX_SHOWN_BYTES), 0);
  int end = (int)redc_min(begin + MAX_SHOWN_BYTES, length);
  while (begin > 0 && begin < caret && continues_character(line[begin]))
    begin++;
  while (end > caret && continues_character(line[end]))
    end--;
  return (window){begin, end};
}

static void show_place(redc_diagnostics *diagnostics, redc_location at) {
  const char *line = at.line ? find_line(diagnostics->source, at.line) : NULL;
  if (!line)
    return;
  int length = (int)strcspn(line, "\n");
  while (length && line[length - 1] == '\r')
    length--;
  int caret = (int)redc_clamp(at.column - 1, 0, length);
  window shown = window_around(line, length, caret);
  redc_text *messages = &diagnostics->messages;
  redc_append(messages, "%s", shown.begin ? "..." : "");
  for (int i = shown.begin; i < shown.end; i++)
    redc_append(messages, "%c", line[i] == '\r' ? ' ' : line[i]);
  redc_append(messages, "%s\n%s", shown.end < length ? "..." : "", shown.begin ? "   " : "");
  for (int i = shown.begin; i < caret; i++) {
    if (!continues_character(line[i]))
      redc_append(messages, "%c", line[i] == '\t' ? '\t' : ' ');
  }
  redc_append(messages, "^\n");
}

REDC_PRINTF(4, 0)
static void report(redc_diagnostics *diagnostics, redc_location at, bool is_error,
                   const char *format, va_list arguments) {
  redc_text *messages = &diagnostics->messages;
  REDC_PUSH(messages->arena, diagnostics->list, (redc_message){is_error, at, messages->length});
  redc_append(messages, "%s:", diagnostics->path);
  if (at.line)
    redc_append(messages, "%d:%d:", at.line, at.column);
  redc_append(messages, " %s: ", is_error ? "error" : "warning");
  redc_append_va(messages, format, arguments);
  redc_append(messages, "\n");
  show_place(diagnostics, at);
}

bool redc_error(redc_diagnostics *diagnostics, redc_location at, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report(diagnostics, at, true, format, arguments);
  va_end(arguments);
  diagnostics->error_count++;
  return false;
}

void redc_warning(redc_diagnostics *diagnostics, redc_location at, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report(diagnostics, at, false, format, arguments);
  va_end(arguments);
}

void redc_hint(redc_diagnostics *diagnostics, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  redc_append(&diagnostics->messages, "hint: ");
  redc_append_va(&diagnostics->messages, format, arguments);
  redc_append(&diagnostics->messages, "\n");
  va_end(arguments);
}
