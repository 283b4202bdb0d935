#include "common/output.h"
#include "common/progress.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static int first_errno; // stdio drops what it could not write, and a later flush succeeds

static bool note_failure(bool has_failed) {
  if (has_failed && !first_errno)
    first_errno = errno;
  errno = first_errno;
  return !first_errno;
}

bool redc_flush_output(void) {
  return note_failure(fflush(stdout) != 0);
}

void redc_print(const char *format, ...) {
  if (redc_progress_is_drawn() && isatty(STDOUT_FILENO))
    redc_progress_clear();
  va_list arguments;
  va_start(arguments, format);
  note_failure(vprintf(format, arguments) < 0);
  va_end(arguments);
}

void redc_print_message(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  bool is_empty = vsnprintf(NULL, 0, format, arguments) == 0;
  va_end(arguments);
  if (is_empty)
    return;
  redc_progress_clear();
  redc_flush_output();
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
}
