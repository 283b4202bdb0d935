// The names of entries, on which the emitter and the manifest must agree.
#include "manifest/manifest.h"

#include <string.h>

// LLVM names the first parameter of `k_0` `k_0_param_0`, and an entry of that name crashes ptxas.
static bool is_like_parameter(const char *symbol) {
  const char *last_word = strrchr(symbol, '_');
  return last_word && last_word > symbol && !strcmp(last_word, "_param") && last_word[-1] >= '0' &&
         last_word[-1] <= '9';
}

const char *redc_entry_name(redc_arena *arena, const redc_kernel *kernel, const redc_op *launch) {
  int position = 0;
  for (const redc_op *op = launch->previous; op; op = op->previous)
    position += op->code == REDC_OP_LAUNCH;
  for (const redc_op *earlier = redc_parent_op(launch)->previous; earlier;
       earlier = earlier->previous)
    if (earlier->code == REDC_OP_VARIANT)
      REDC_EACH_OP (op, earlier->regions[0])
        position += op->code == REDC_OP_LAUNCH;
  return redc_format(arena, "%s_%s%d", kernel->symbol, is_like_parameter(kernel->symbol) ? "0" : "",
                     position);
}
