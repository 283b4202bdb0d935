// redc-opt: reads source or IR, runs the passes named, and prints IR.
#include "common/command.h"
#include "ir/text.h"
#include "passes/pipeline.h"

#include <stdio.h>

static const char help[] =
    "usage: redc-opt FILE [--passes=A,B<key=value>,...] [options]\n"
    "Reads a .red or .rir file (- is standard input), runs the passes, and prints IR.\n\n"
    "  --passes LIST        the passes to run, in order; by default none\n"
    "  --list-passes        name the passes and what they do\n"
    "  --print-pipeline     print the list that redc runs\n"
    "  --no-source          leave out the source, which redc-run needs to check a result\n"
    "  -o FILE              write there instead of standard output\n";

typedef struct {
  const char *passes, *output;
  bool list_passes, print_pipeline, no_source;
} request;

static request read_arguments(redc_command *command) {
  request r = {0};
  while (redc_more_arguments(command)) {
    if (redc_take_flag(command, "--list-passes"))
      r.list_passes = true;
    else if (redc_take_flag(command, "--print-pipeline"))
      r.print_pipeline = true;
    else if (redc_take_flag(command, "--no-source"))
      r.no_source = true;
    else if (!redc_take_value(command, "--passes", &r.passes) &&
             !redc_take_value(command, "-o", &r.output))
      redc_take_shared(command);
  }
  const char *refusal = r.passes ? redc_check_pipeline(command->arena, r.passes) : NULL;
  if (refusal)
    redc_fail(command, REDC_EXIT_USAGE, "--passes: %s", refusal);
  return r;
}

static bool optimise(const redc_command *command, request r, redc_text *text) {
  const redc_options *options = command->options;
  redc_diagnostics input = redc_read_input(command);
  redc_text log = redc_text_in(command->arena);
  redc_pass_output output = {&input, options->explain ? &log : NULL,
                             options->print_after_all ? &log : NULL};
  redc_module *module = redc_read_module(command->arena, options, &input);
  if (module && r.no_source)
    module->source = NULL;
  bool succeeded = module && (!r.passes || redc_run_pipeline(module, r.passes, output));
  fprintf(stderr, "%s%s", log.chars, input.messages.chars);
  if (succeeded)
    redc_print_module(module, text);
  return succeeded;
}

int main(int argc, char **argv) {
  (void)argc;
  redc_command command = redc_command_start("redc-opt", help, argv);
  request r = read_arguments(&command);
  redc_text text = redc_text_in(command.arena);
  bool succeeded = true;
  if (r.list_passes)
    redc_list_passes(&text);
  else if (r.print_pipeline)
    redc_append(&text, "%s\n", redc_default_pipeline());
  else
    succeeded = optimise(&command, r, &text);
  if (succeeded)
    redc_write_output(&command, r.output, text.chars, text.length);
  redc_command_finish(&command);
  return succeeded ? REDC_EXIT_SUCCESS : REDC_EXIT_INPUT;
}
