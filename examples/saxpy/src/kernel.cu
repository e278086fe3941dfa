#include <cstring>

__device__ float step(float a, float x, float y);

__global__ void kernel(int n, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = step(a, x[i], y[i]);
}

bool saxpy_on_gpu(int n, float a, const float* x, float* y) {
  const size_t bytes = n * sizeof(float);
  float* both = nullptr;
  if (cudaMallocManaged(&both, 2 * bytes) != cudaSuccess) return false;
  std::memcpy(both, x, bytes);
  std::memcpy(both + n, y, bytes);
  kernel<<<(n + 255) / 256, 256>>>(n, a, both, both + n);
  const bool done = cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess;
  if (done) std::memcpy(y, both + n, bytes);
  cudaFree(both);
  return done;
}
