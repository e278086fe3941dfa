#include "ripple/ripple.h"

#include "wave.pb.h"

bool twice_on_gpu(int* value);

int ripple_twice(int height) {
  Wave wave;
  wave.set_height(height);
  int value = wave.height();
#ifndef CPUONLY
  if (twice_on_gpu(&value)) return value;
#endif
  return 2 * value;
}

const char* ripple_build() {
#ifdef CPUONLY
  return RIPPLE_VERSION " cpu";
#else
  return RIPPLE_VERSION " cuda";
#endif
}
