// Builds y[i] = sum(x[i, j] * x[i, j] for j) with no source text, and prints its PTX.
#include <redc/ir.h>
#include <stdio.h>

// An array of operands, and their count.
#define OF(...)                                                                                    \
  (redc_value *[]){__VA_ARGS__}, sizeof((redc_value *[]){__VA_ARGS__}) / sizeof(redc_value *)

static void show(void *stream, bool is_error, int line, int column, const char *text) {
  (void)is_error, (void)line, (void)column;
  fputs(text, stream);
}

static redc_value *named(redc_ir *ir, const char *name, redc_op *op) {
  return redc_op_result(redc_op_set_name(ir, op, name), 0);
}

static redc_value *sum_squares(redc_ir *ir, redc_region *row, redc_value *x, redc_value *columns) {
  redc_value *zero = redc_ir_constant(ir, "0");
  redc_op *reduce = redc_ir_build(ir, row, NULL, "reduce", OF(zero, columns), "f32");
  redc_region *point = redc_op_region(redc_op_set_reducers(ir, reduce, "sum<f32>"), 0);
  redc_value *i = redc_region_argument(row, 0), *j = redc_region_argument(point, 0);
  redc_value *element =
      redc_op_result(redc_ir_build(ir, point, NULL, "read", OF(x, i, j), "f32"), 0);
  redc_op *square = redc_ir_build(ir, point, NULL, "mul", OF(element, element), "f32");
  redc_ir_build(ir, point, NULL, "yield", OF(redc_op_result(square, 0)), NULL);
  return redc_op_result(reduce, 0);
}

static void build_kernel(redc_ir *ir) {
  redc_region *kernel = redc_ir_add_kernel(ir, "squares");
  redc_value *one = redc_ir_constant(ir, "1"), *n = redc_ir_constant(ir, "1000");
  redc_value *m = named(ir, "M", redc_ir_build(ir, kernel, NULL, "size", NULL, 0, "i64"));
  // Extents, then strides.
  redc_value *x =
      named(ir, "x", redc_ir_build(ir, kernel, NULL, "input", OF(m, n, n, one), "buffer<f32>"));
  redc_value *y =
      named(ir, "y", redc_ir_build(ir, kernel, NULL, "output", OF(m, one), "buffer<f32>"));
  redc_op *variant = redc_ir_build(ir, kernel, NULL, "variant", NULL, 0, NULL);
  redc_op *nest = redc_ir_build(ir, redc_op_region(variant, 0), NULL, "nest", OF(m), NULL);
  redc_region *row = redc_op_region(nest, 0);
  redc_value *sum = sum_squares(ir, row, x, n);
  redc_ir_build(ir, row, NULL, "write", OF(y, sum, redc_region_argument(row, 0)), NULL);
}

int main(void) {
  redc_options *options = redc_options_create();
  redc_options_on_message(options, show, stderr);
  redc_options_set(options, "arch", "sm_80");
  redc_options_set(options, "schedule", "threads=64");

  redc_ir *ir = redc_ir_create(options);
  build_kernel(ir);
  redc_compilation *compilation = redc_compile_ir(options, ir);
  const char *ptx = redc_compilation_output(compilation);
  int status = !ptx || fputs(ptx, stdout) < 0;

  redc_compilation_destroy(compilation);
  redc_ir_destroy(ir);
  redc_options_destroy(options);
  return status;
}
