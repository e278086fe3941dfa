#include "doubler.h"

#ifdef __AVX__
#error "compiled for the build machine's processor"
#endif

int twice(int value) {
  int unused;
  return 2 * value;
}
