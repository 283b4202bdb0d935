// Whole files in and out. The path "-" is standard input or output. A failure sets errno.
#ifndef REDC_TOOLS_FILES_H
#define REDC_TOOLS_FILES_H

#include "support/arena.h"

#include <stdbool.h>

enum { REDC_MAX_INPUT_BYTES = 256 << 20 }; // of source, IR or PTX

// The bytes and a zero after them, or null. More than `limit` bytes is EFBIG.
char *redc_read_file(redc_arena *arena, const char *path, size_t limit, size_t *bytes);

typedef struct {
  const char *path;
  const void *data;
  size_t bytes;
} redc_file;

// Regular files are replaced only once all are written whole. Gives the one that failed, or null.
const redc_file *redc_write_files(redc_arena *arena, const redc_file *files, int count);

#endif
