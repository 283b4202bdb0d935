#include "support/diagnostics.h"

#include <string.h>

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

static void show_place(redc_diagnostics *diagnostics, redc_location at) {
  const char *line = at.line ? find_line(diagnostics->source, at.line) : NULL;
  if (!line)
    return;
  int length = (int)strcspn(line, "\r\n");
  redc_append(&diagnostics->messages, "%.*s\n", length, line);
  for (int i = 0; i < at.column - 1 && i < length; i++) {
    bool continues_character = (line[i] & 0xC0) == 0x80;
    if (!continues_character)
      redc_append(&diagnostics->messages, "%c", line[i] == '\t' ? '\t' : ' ');
  }
  redc_append(&diagnostics->messages, "^\n");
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
