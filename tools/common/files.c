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

static mode_t new_file_mode(void) {
  mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

// A temporary file, and the path that it is to take. Null for what is written directly.
typedef struct {
  char *temporary;
  const char *target;
} replacement;

static bool write_temporary(redc_arena *arena, redc_file file, mode_t mode, replacement *r) {
  char *temporary = redc_format(arena, "%s.XXXXXX", file.path);
  int descriptor = mkstemp(temporary);
  if (descriptor < 0)
    return false;
  *r = (replacement){temporary, file.path};
  return write_and_close(fdopen(descriptor, "wb"), file.data, file.bytes) &&
         chmod(temporary, mode) == 0;
}

static bool write_file(redc_arena *arena, redc_file file, replacement *r) {
  if (!strcmp(file.path, "-"))
    return fwrite(file.data, 1, file.bytes, stdout) == file.bytes && fflush(stdout) == 0;
  struct stat status;
  if (stat(file.path, &status) != 0)
    return write_temporary(arena, file, new_file_mode(), r);
  // A rename would put a file in the place of a device, a pipe or a symbolic link.
  if (!S_ISREG(status.st_mode))
    return write_and_close(fopen(file.path, "wb"), file.data, file.bytes);
  file.path = realpath(file.path, redc_allocate(arena, PATH_MAX));
  return file.path && access(file.path, W_OK) == 0 &&
         write_temporary(arena, file, status.st_mode & 0777, r);
}

const redc_file *redc_write_files(redc_arena *arena, const redc_file *files, int count) {
  replacement *replacements = REDC_ARRAY(arena, replacement, count);
  const redc_file *failed = NULL;
  for (int i = 0; i < count && !failed; i++)
    failed = write_file(arena, files[i], &replacements[i]) ? NULL : &files[i];
  int cause = errno;
  for (int i = 0; i < count; i++) {
    replacement r = replacements[i];
    if (r.temporary && !failed && rename(r.temporary, r.target) != 0) {
      failed = &files[i];
      cause = errno;
    }
    if (r.temporary && failed)
      unlink(r.temporary);
  }
  errno = cause;
  return failed;
}
