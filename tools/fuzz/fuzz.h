// What the fuzzers share. Each checks its promises with assert, which is on in their builds.
#ifndef REDC_FUZZ_FUZZ_H
#define REDC_FUZZ_FUZZ_H

#include "ir/ir.h"

#include <assert.h>

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chose these names
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t bytes, size_t room);
// NOLINTEND(readability-identifier-naming)

// The input up to its first zero byte, with nothing readable after its end.
char *redc_fuzz_text(redc_arena *arena, const uint8_t *data, size_t bytes);

// The module's printed form must parse, verify, and print the same again.
void redc_check_round_trip(const redc_module *module);

#endif
