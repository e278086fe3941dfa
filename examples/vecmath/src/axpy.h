#pragma once

#include <cstddef>
#include <string>

// y = ax + y. Throws std::runtime_error if the GPU fails.
void axpy(float a, const float* x, float* y, std::size_t size);

// What axpy computes on.
std::string device();
