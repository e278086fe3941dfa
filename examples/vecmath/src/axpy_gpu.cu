#include <memory>
#include <stdexcept>

#include "axpy.h"

namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

auto copy_to_gpu(const float* values, std::size_t size) {
  float* memory = nullptr;
  check(cudaMalloc(&memory, size * sizeof(float)));
  std::unique_ptr<float, decltype(&cudaFree)> copy(memory, cudaFree);
  check(cudaMemcpy(memory, values, size * sizeof(float), cudaMemcpyHostToDevice));
  return copy;
}

__global__ void kernel(float a, const float* x, float* y, std::size_t size) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < size) y[i] += a * x[i];
}

}  // namespace

void axpy(float a, const float* x, float* y, std::size_t size) {
  if (size == 0) return;
  const auto gpu_x = copy_to_gpu(x, size), gpu_y = copy_to_gpu(y, size);
  kernel<<<(size + 255) / 256, 256>>>(a, gpu_x.get(), gpu_y.get(), size);
  check(cudaGetLastError());
  check(cudaMemcpy(y, gpu_y.get(), size * sizeof(float), cudaMemcpyDeviceToHost));
}

std::string device() {
  cudaDeviceProp properties;
  check(cudaGetDeviceProperties(&properties, 0));
  return properties.name;
}
