// Runs a pass of its own among redc's, and prints the lowered IR. It links no LLVM.
#include <redc/ir.h>
#include <stdio.h>
#include <string.h>

static const char source[] = "kernel twice(x: f32[300, 1000]) -> (y: f32[300]) {\n"
                             "  y[i] = sum(x[i, j] * 2 for j)\n"
                             "}\n";

static void show(void *stream, bool is_error, int line, int column, const char *text) {
  (void)is_error, (void)line, (void)column;
  fputs(text, stream);
}

// Gives the sum that a product by two equals, or null.
static redc_value *as_sum(redc_ir *ir, redc_region *region, redc_op *user, redc_value *value) {
  redc_op *product = redc_value_op(value);
  if (strcmp(redc_op_spelling(product), "mul") != 0 ||
      redc_op_operand(product, 1) != redc_ir_constant(ir, "2:f32"))
    return NULL;
  redc_value *both[] = {redc_op_operand(product, 0), redc_op_operand(product, 0)};
  return redc_op_result(redc_ir_build(ir, region, user, "add", both, 2, "f32"), 0);
}

static int rewrite(redc_ir *ir, redc_region *region) {
  int count = 0;
  for (redc_op *op = redc_region_first(region); op; op = redc_op_next(op)) {
    for (int i = 0; redc_op_operand(op, i); i++) {
      redc_value *sum = as_sum(ir, region, op, redc_op_operand(op, i));
      count += sum && redc_op_set_operand(ir, op, i, sum);
    }
    for (int i = 0; redc_op_region(op, i); i++)
      count += rewrite(ir, redc_op_region(op, i));
  }
  return count;
}

// x * 2 becomes x + x. The next `simplify` removes the product.
static bool double_by_adding(void *count, redc_ir *ir) {
  for (int i = 0; redc_ir_kernel(ir, i); i++)
    *(int *)count += rewrite(ir, redc_ir_kernel(ir, i));
  return true;
}

int main(void) {
  redc_options *options = redc_options_create();
  redc_options_on_message(options, show, stderr);
  redc_ir *ir = redc_ir_read(options, "twice.red", source);
  redc_options_destroy(options);

  int count = 0;
  bool succeeded = ir && redc_ir_add_pass(ir, "double-by-adding", double_by_adding, &count) &&
                   redc_ir_run(ir, "simplify,double-by-adding,simplify") &&
                   redc_ir_run(ir, redc_ir_default_pipeline());
  if (succeeded)
    printf("// products rewritten: %d\n%s", count, redc_ir_print(ir));
  redc_ir_destroy(ir);
  return !succeeded;
}
