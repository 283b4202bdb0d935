// Doubles three numbers on the mock driver, whose device memory is host memory.
#include <redc/runtime.h>
#include <stdio.h>

#ifndef PTX
#define PTX "twice.ptx"
#endif

unsigned cuCtxSetCurrent(void *context);
unsigned cuMemAlloc_v2(float **address, size_t bytes);

int main(void) {
  int64_t size = 3;
  float *x;
  cuCtxSetCurrent(&size);
  cuMemAlloc_v2(&x, 3 * sizeof *x);
  for (int i = 0; i < size; i++)
    x[i] = (float)(i + 1);
  redc_runtime_error error;
  redc_runtime_module *module;
  redc_runtime_argument arguments[] = {{.data = x}, {.data = x}};
  if (redc_runtime_load_file(PTX, &module, &error) ||
      redc_runtime_launch(redc_runtime_kernel_named(module, "twice"), arguments, 2, &size, 1, NULL,
                          0, NULL, &error))
    return puts(error.message);
  printf("%g %g %g\n", x[0], x[1], x[2]);
  redc_runtime_unload(module);
  return 0;
}
