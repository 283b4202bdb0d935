// One line on standard error that says how far a long run is: `batch 3/120, simulating 45%`.
// It appears after half a second, and only on a terminal. Other threads' reports are ignored.
//
//   redc_progress_begin("tuning");
//   for (int i = 0; i < count; i++) {
//     redc_progress_report(i, count);
//     ...
//   }
//   redc_progress_end();
#ifndef REDC_TOOLS_PROGRESS_H
#define REDC_TOOLS_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

// On a clock that never goes back.
int64_t redc_milliseconds(void);

// Tasks nest. `what` must last until its end. The outermost one's end clears the line.
void redc_progress_begin(const char *what);
void redc_progress_end(void);

// Of the innermost task. Cheap enough to call often: the line is drawn ten times a second at most.
void redc_progress_report(int64_t done, int64_t total);

// For output.h, which is how to print while a task runs. A later report draws the line again.
bool redc_progress_is_drawn(void);
void redc_progress_clear(void);

#endif
