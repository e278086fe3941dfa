#include "axpy.h"

void axpy(float a, const float* x, float* y, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) y[i] += a * x[i];
}

std::string device() { return "CPU"; }
