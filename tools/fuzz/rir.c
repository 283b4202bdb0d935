// Fuzzes .rir text: it draws an error, or it verifies and survives printing.
#include "fuzz/fuzz.h"
#include "ir/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
  redc_arena *arena = redc_arena_create();
  redc_diagnostics diagnostics =
      redc_diagnostics_for(arena, "input.rir", redc_fuzz_text(arena, data, bytes));
  const redc_module *module = redc_parse_module(arena, &diagnostics);
  assert(!module != !diagnostics.error_count);
  if (module)
    redc_check_round_trip(module);
  redc_arena_destroy(arena);
  return 0;
}
