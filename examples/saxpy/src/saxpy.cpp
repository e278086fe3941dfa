#include "saxpy.h"

#include <cblas.h>

bool saxpy_on_gpu(int n, float a, const float* x, float* y);

void saxpy(int n, float a, const float* x, float* y) {
#ifdef SAXPY_CUDA
  if (saxpy_on_gpu(n, a, x, y)) return;
#endif
  cblas_saxpy(n, a, x, 1, y, 1);
}
