// redc: compiles .red or .rir text to PTX.
#include "common/command.h"
#include "redc/call.h"

#include <malloc.h>
#include <stdio.h>

static const char help[] =
    "usage: redc FILE [options]\n"
    "Compiles a .red or .rir file, or standard input for -, to PTX.\n\n"
    "  -o OUT               write there, not to standard output\n"
    "  --emit KIND          write ptx (the default), llvm, ir, header or red\n"
    "  --shard SIZE         divide that size among ranks\n"
    "  --backward X,W       write source for the gradients of these inputs\n"
    "  --outputs Y,Z        with that, the outputs whose gradients are given\n"
    "  --save A,B           with that, the temporaries that the forward kernel saves\n"
    "  --collectives        FILE is LLVM text or bitcode: lower its redc.* calls, and\n"
    "                       write the same form, or --emit llvm or ptx\n"
    "  --block X[,Y[,Z]]    with that, the block of kernels that have no reqntid\n";

typedef struct {
  const char *output, *block, *kind;
  const char *backward, *outputs, *saved;
  bool collectives;
} request;

static request read_arguments(redc_command *command) {
  request r = {0};
  const char *size;
  while (redc_more_arguments(command)) {
    if (redc_take_value(command, "--emit", &r.kind))
      redc_set_option(command, "emit", r.kind);
    else if (redc_take_value(command, "--shard", &size))
      redc_set_option(command, "shard", size);
    else if (redc_take_value(command, "--block", &r.block))
      redc_set_option(command, "block", r.block);
    else if (redc_take_flag(command, "--collectives"))
      r.collectives = true;
    else if (!redc_take_value(command, "-o", &r.output) &&
             !redc_take_value(command, "--backward", &r.backward) &&
             !redc_take_value(command, "--outputs", &r.outputs) &&
             !redc_take_value(command, "--save", &r.saved))
      redc_take_shared(command);
  }
  if (r.block && !r.collectives)
    redc_fail(command, REDC_EXIT_USAGE, "--block is for --collectives");
  if ((r.outputs || r.saved) && !r.backward)
    redc_fail(command, REDC_EXIT_USAGE, "--outputs and --save are for --backward");
  if (r.backward && (r.kind || r.collectives || (!*r.backward && !r.saved)))
    redc_fail(
        command, REDC_EXIT_USAGE,
        "--backward takes the names of inputs, and writes source; compile that in a second step");
  return r;
}

static redc_compilation *compile(const redc_command *command, request r) {
  size_t bytes;
  redc_diagnostics input =
      r.collectives ? redc_read_bytes(command, &bytes) : redc_read_input(command);
  if (r.backward)
    return redc_differentiate(command->options, input.path, input.source, r.backward, r.outputs,
                              r.saved);
  return r.collectives ? redc_lower_collectives(command->options, input.path, input.source, bytes)
                       : redc_compile(command->options, input.path, input.source);
}

int main(int argc, char **argv) {
  (void)argc;
  // The plan frees an arena after each estimate, and the next would fault its pages in again.
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  redc_command command = redc_command_start("redc", help, argv);
  request r = read_arguments(&command);
  redc_compilation *compilation = compile(&command, r);
  fputs(redc_compilation_trace(compilation), stderr);
  fputs(redc_compilation_explanation(compilation), stderr);
  fputs(redc_compilation_messages(compilation), stderr);
  const char *output = redc_compilation_output(compilation);
  if (output)
    redc_write_output(&command, r.output, output, redc_compilation_output_bytes(compilation));
  redc_exit_status status = output ? REDC_EXIT_SUCCESS : REDC_EXIT_INPUT;
  redc_compilation_destroy(compilation);
  redc_command_finish(&command);
  return (int)status;
}
