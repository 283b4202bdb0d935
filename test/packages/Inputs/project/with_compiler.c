#include <redc/redc.h>
#include <stdio.h>

#if !__has_include("twice.h") && !defined(__clang_analyzer__)
#error "linking to a kernel must make its header, and put it on the path"
#endif

int main(void) {
  return puts(redc_version()) < 0;
}
