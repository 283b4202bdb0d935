// redc: compiles .red or .rir text to PTX.
#include "common/command.h"

#include <stdio.h>
#include <string.h>

static const char help[] = "usage: redc FILE [options]\n"
                           "Compiles a .red or .rir file, or standard input for -, to PTX.\n\n"
                           "  -o OUT               write there, not to standard output\n"
                           "  --emit KIND          write ptx (the default), llvm, ir or header\n";

// Gives the output's path, or null.
static const char *read_arguments(redc_command *command) {
  const char *output = NULL, *kind;
  while (redc_more_arguments(command)) {
    if (redc_take_value(command, "--emit", &kind))
      redc_set_option(command, "emit", kind);
    else if (!redc_take_value(command, "-o", &output))
      redc_take_shared(command);
  }
  return output;
}

int main(int argc, char **argv) {
  (void)argc;
  redc_command command = redc_command_start("redc", help, argv);
  const char *output_path = read_arguments(&command);
  redc_diagnostics input = redc_read_input(&command);
  redc_compilation *compilation = redc_compile(command.options, input.path, input.source);
  fputs(redc_compilation_trace(compilation), stderr);
  fputs(redc_compilation_explanation(compilation), stderr);
  fputs(redc_compilation_messages(compilation), stderr);
  const char *output = redc_compilation_output(compilation);
  if (output)
    redc_write_output(&command, output_path, output, strlen(output));
  redc_exit_status status = output ? REDC_EXIT_SUCCESS : REDC_EXIT_INPUT;
  redc_compilation_destroy(compilation);
  redc_command_finish(&command);
  return (int)status;
}
