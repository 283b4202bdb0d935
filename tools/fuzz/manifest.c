// Fuzzes a manifest's lines: they draw an error, or the runtime can check calls against them.
#include "fuzz/fuzz.h"
#include "runtime/choice.h"
#include "runtime/reader.h"

// Every size has one value, and the arguments lie far apart.
static void check_call(redc_arena *arena, const redc_runtime_kernel *kernel, int64_t size) {
  int64_t *sizes = REDC_ARRAY(arena, int64_t, kernel->sizes.count);
  for (int i = 0; i < kernel->sizes.count; i++)
    sizes[i] = size;
  redc_runtime_argument *arguments =
      REDC_ARRAY(arena, redc_runtime_argument, kernel->arguments.count);
  for (int i = 0; i < kernel->arguments.count; i++) {
    bool is_scalar = kernel->arguments.items[i].declared.role == REDC_RUNTIME_SCALAR;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a device address
    arguments[i].data = is_scalar ? &size : (void *)((uintptr_t)(i + 1) << 52);
  }
  redc_request request = {kernel, arguments,           kernel->arguments.count,
                          sizes,  kernel->sizes.count, .workspace = redc_allocate(arena, 0)};
  redc_choice choice;
  const void *parameters[REDC_MANIFEST_MAX_PARAMETERS];
  if (redc_measure_workspace(&request, &request.workspace_bytes, NULL) &&
      redc_choose(&request, &choice, NULL))
    redc_point_at_parameters(&request, parameters);
}

static void check_manifest(redc_arena *arena, const char *text) {
  static const int64_t sizes[] = {0, 1, 77, 4096, REDC_LARGEST_SIZE};
  redc_manifest manifest;
  redc_runtime_error error = {""};
  bool is_read = redc_read_manifest(arena, text, &manifest, &error);
  assert(is_read == !*error.message);
  for (int k = 0; is_read && k < manifest.kernels.count; k++)
    for (int i = 0; i < REDC_COUNT(sizes); i++)
      check_call(arena, &manifest.kernels.items[k], sizes[i]);
}

// As it stands, and then with the last line, whose checksum no mutation would get right.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
  redc_arena *arena = redc_arena_create();
  const char *lines = redc_fuzz_text(arena, data, bytes);
  check_manifest(arena, lines);
  check_manifest(arena, redc_format(arena, "%s// end %08x\n", lines,
                                    redc_manifest_checksum(lines, strlen(lines))));
  redc_arena_destroy(arena);
  return 0;
}
