// A whole compilation, as the public API offers it: read, run the passes, emit.
#include "driver/driver.h"
#include "ir/text.h"
#include "manifest/manifest.h"
#include "passes/pipeline.h"
#include "runtime/header/writer.h"
#include "llvm/backend.h"

struct redc_compilation {
  redc_arena *arena;
  redc_diagnostics diagnostics;
  redc_text output, explanation, trace;
  bool has_output;
};

static bool emit(const redc_module *module, redc_emit_kind kind, redc_text *text,
                 redc_diagnostics *diagnostics) {
  switch (kind) {
  case REDC_EMIT_IR: redc_print_module(module, text); return true;
  case REDC_EMIT_LLVM: return redc_write_llvm(module, text, diagnostics);
  case REDC_EMIT_HEADER: {
    redc_text ptx = redc_text_in(module->arena);
    return emit(module, REDC_EMIT_PTX, &ptx, diagnostics) &&
           redc_write_header(module, ptx.chars, text, diagnostics);
  }
  default:
    return redc_write_manifest(module, text, diagnostics) &&
           redc_write_ptx(module, text, diagnostics);
  }
}

redc_compilation *redc_compile(const redc_options *options, const char *path, const char *text) {
  redc_arena *arena = redc_arena_create();
  redc_compilation *result = REDC_NEW(arena, redc_compilation);
  *result = (redc_compilation){arena,
                               redc_diagnostics_for(arena, path, text),
                               redc_text_in(arena),
                               redc_text_in(arena),
                               redc_text_in(arena),
                               false};
  redc_pass_output reports = {&result->diagnostics, options->explain ? &result->explanation : NULL,
                              options->print_after_all ? &result->trace : NULL};
  redc_module *module = redc_read_module(arena, options, &result->diagnostics);
  const char *passes = options->passes ? options->passes : redc_default_pipeline();
  result->has_output = module && (!*passes || redc_run_pipeline(module, passes, reports)) &&
                       emit(module, options->emit, &result->output, &result->diagnostics);
  return result;
}

void redc_compilation_destroy(redc_compilation *compilation) {
  if (compilation)
    redc_arena_destroy(compilation->arena);
}

const char *redc_compilation_output(const redc_compilation *compilation) {
  return compilation->has_output ? compilation->output.chars : NULL;
}

const char *redc_compilation_messages(const redc_compilation *compilation) {
  return compilation->diagnostics.messages.chars;
}

const char *redc_compilation_explanation(const redc_compilation *compilation) {
  return compilation->explanation.chars;
}

const char *redc_compilation_trace(const redc_compilation *compilation) {
  return compilation->trace.chars;
}
