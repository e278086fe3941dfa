#include <memory>

#include "doubler.h"

__global__ void kernel(int* value) { *value *= 2; }

void double_on_gpu(int* value) { kernel<<<1, 1>>>(value); }
