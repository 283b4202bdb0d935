// Reads whole files, and replaces them through a temporary file and a rename.
#include "common/files.h"
#include "support/text.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *read_stream(redc_arena *arena, FILE *stream, size_t limit, size_t *bytes) {
  struct stat status;
  if (fstat(fileno(stream), &status) != 0)
    return NULL;
  size_t capacity = (size_t)status.st_size + BUFSIZ;
  char *data = NULL;
  for (*bytes = 0; *bytes <= limit && (size_t)status.st_size <= limit; capacity *= 2) {
    if (data && feof(stream))
      return data;
    char *larger = redc_allocate(arena, capacity + 1);
    data = data ? memcpy(larger, data, *bytes) : larger;
    *bytes += fread(data + *bytes, 1, capacity - *bytes, stream);
    if (ferror(stream))
      return NULL;
  }
  errno = EFBIG;
  return NULL;
}

char *redc_read_file(redc_arena *arena, const char *path, size_t limit, size_t *bytes) {
  if (!strcmp(path, "-"))
    return read_stream(arena, stdin, limit, bytes);
  FILE *stream = fopen(path, "rb");
  if (!stream)
    return NULL;
  char *data = read_stream(arena, stream, limit, bytes);
  int cause = errno;
  fclose(stream);
  errno = cause;
  return data;
}

static bool write_and_close(FILE *stream, const void *data, size_t bytes) {
  if (!stream)
    return false;
  bool written = fwrite(data, 1, bytes, stream) == bytes;
  return fclose(stream) == 0 && written;
}

static bool replace(redc_arena *arena, const char *path, mode_t mode, const void *data,
                    size_t bytes) {
  char *temporary = redc_format(arena, "%s.XXXXXX", path);
  int descriptor = mkstemp(temporary);
  if (descriptor < 0)
    return false;
  if (write_and_close(fdopen(descriptor, "wb"), data, bytes) && chmod(temporary, mode) == 0 &&
      rename(temporary, path) == 0)
    return true;
  int cause = errno;
  unlink(temporary);
  errno = cause;
  return false;
}

static mode_t new_file_mode(void) {
  mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

bool redc_write_file(redc_arena *arena, const char *path, const void *data, size_t bytes) {
  if (!strcmp(path, "-"))
    return fwrite(data, 1, bytes, stdout) == bytes && fflush(stdout) == 0;
  struct stat status;
  if (stat(path, &status) != 0)
    return replace(arena, path, new_file_mode(), data, bytes);
  // A rename would put a file in the place of a device, a pipe or a symbolic link.
  if (!S_ISREG(status.st_mode))
    return write_and_close(fopen(path, "wb"), data, bytes);
  char target[PATH_MAX];
  return realpath(path, target) && access(target, W_OK) == 0 &&
         replace(arena, target, status.st_mode & 0777, data, bytes);
}
