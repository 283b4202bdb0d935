// Compiles at each depth of embedding: on eight threads at once, or a thousand times in a row.
#include <malloc.h>
#include <pthread.h>
#include <redc/ir.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 8, ROUNDS = 1000 };

static const char source[] =
    "kernel k(x: f32[8, 64]) -> (y: f32[8]) { y[i] = sum(exp(x[i, j]) for j) }";
static const char host[] = "target triple = \"nvptx64-nvidia-cuda\"\n"
                           "declare i8 @redc.block.reduce.add.i8(i8)\n"
                           "define ptx_kernel void @k(i8 %x) {\n"
                           "  call i8 @redc.block.reduce.add.i8(i8 %x)\n"
                           "  ret void\n"
                           "}\n";

static void require(bool holds, const char *what) {
  if (!holds) {
    fprintf(stderr, "failed: %s\n", what);
    exit(1);
  }
}

static void finish(redc_compilation *compilation, const char *expected) {
  const char *output = redc_compilation_output(compilation);
  require(strstr(output ? output : redc_compilation_messages(compilation), expected), expected);
  redc_compilation_destroy(compilation);
}

static void *compile_each(void *result) {
  redc_options *options = redc_options_create();
  finish(redc_compile(options, "k.red", source), ".entry k_0");
  finish(redc_compile(options, "wrong.red", "kernel ("), "error:");
  finish(redc_lower_collectives(options, "host.ll", host, strlen(host)), "redux.sync.add");
  finish(redc_lower_collectives(options, "wrong.ll", host, 60), "error:");
  redc_ir *ir = redc_ir_read(options, "k.red", source);
  require(redc_ir_run(ir, "simplify,inline") && strstr(redc_ir_print(ir), "reduce"), "passes");
  redc_ir_destroy(ir);
  redc_options_destroy(options);
  return result;
}

static void on_threads(void) {
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++)
    require(!pthread_create(&threads[i], NULL, compile_each, NULL), "a thread starts");
  for (int i = 0; i < THREADS; i++)
    pthread_join(threads[i], NULL);
}

static long bytes_in_use(void) {
  struct mallinfo2 heap = mallinfo2();
  return (long)(heap.uordblks + heap.hblkhd);
}

// LLVM sets itself up during the first round, and keeps that.
static void in_a_row(void) {
  compile_each(NULL);
  long before = bytes_in_use();
  for (int i = 0; i < ROUNDS; i++)
    compile_each(NULL);
  printf("the heap grew by %ld bytes\n", bytes_in_use() - before);
}

int main(int argc, char **argv) {
  (argc > 1 && !strcmp(argv[1], "threads") ? on_threads : in_a_row)();
  return 0;
}
