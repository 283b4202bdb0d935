// Printing that keeps the two streams in order, steps around the progress line, and notices a
// standard output that cannot be written.
#ifndef REDC_TOOLS_OUTPUT_H
#define REDC_TOOLS_OUTPUT_H

#include "support/text.h"

#include <stdbool.h>

// To standard output, and to standard error.
void redc_print(const char *format, ...) REDC_PRINTF(1, 2);
void redc_print_message(const char *format, ...) REDC_PRINTF(1, 2);

// False, with errno set, if anything printed so far has been lost.
bool redc_flush_output(void);

#endif
