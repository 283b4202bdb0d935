// Draws the progress line. Its state belongs to the thread that began the task.
#include "common/progress.h"

#include <assert.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { MAX_DEPTH = 4, FIRST_DELAY_MS = 500, REDRAW_DELAY_MS = 100, MAX_COUNTED = 1000 };

typedef struct {
  const char *what;
  int64_t done, total;
} task;

static _Thread_local struct {
  task tasks[MAX_DEPTH];
  int depth;
  bool is_on_terminal, is_drawn;
  int64_t due_ms;
} line;

int64_t redc_milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void redc_progress_begin(const char *what) {
  assert(line.depth < MAX_DEPTH);
  if (!line.depth) {
    line.is_on_terminal = isatty(STDERR_FILENO);
    line.due_ms = redc_milliseconds() + FIRST_DELAY_MS;
  }
  line.tasks[line.depth++] = (task){what, 0, 0};
}

void redc_progress_end(void) {
  if (!--line.depth)
    redc_progress_clear();
}

static void draw(void) {
  for (int i = 0; i < line.depth; i++) {
    task t = line.tasks[i];
    fprintf(stderr, "%s%s", i ? ", " : "", t.what);
    if (t.total > MAX_COUNTED)
      fprintf(stderr, " %d%%", (int)(100.0 * (double)t.done / (double)t.total));
    else if (t.total)
      fprintf(stderr, " %d/%d", (int)t.done, (int)t.total);
  }
  fputs("\033[K\r", stderr);
  line.is_drawn = true;
  line.due_ms = redc_milliseconds() + REDRAW_DELAY_MS;
}

void redc_progress_report(int64_t done, int64_t total) {
  if (!line.depth)
    return;
  line.tasks[line.depth - 1].done = done;
  line.tasks[line.depth - 1].total = total;
  if (line.is_on_terminal && redc_milliseconds() >= line.due_ms)
    draw();
}

bool redc_progress_is_drawn(void) {
  return line.is_drawn;
}

void redc_progress_clear(void) {
  if (line.is_drawn)
    fputs("\033[K", stderr);
  line.is_drawn = false;
}
