// Compiles only if the driver's table agrees with cuda.h.
#include "runtime/driver.h"

#include <cuda.h>

#define TEXT(words) #words
#define EXPANDED(words) TEXT(words)

#define DRIVER(name, symbol, parameters)                                                           \
  _Static_assert(__builtin_types_compatible_p(__typeof__(&name), unsigned(*) parameters), #name);
#include "runtime/driver.def"
#undef DRIVER

#define X(name, value) _Static_assert((int)CU_##name == (value), #name);
REDC_DRIVER_CONSTANTS(X)

#include <stdio.h>
#include <string.h>

// Prints each symbol that is not the one cuda.h would call.
int main(void) {
#define DRIVER(name, symbol, parameters)                                                           \
  if (strcmp(EXPANDED(name), #symbol))                                                             \
    puts(#symbol);
#include "runtime/driver.def"
  puts("done");
}
