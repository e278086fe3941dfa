// Defined in another file, so this links only with relocatable device code.
__device__ int twice(int value);

static_assert(sizeof RIPPLE_VERSION > 1, "nvcc gets the host's macros");

__global__ void apply(int* value) { *value = twice(*value); }

bool twice_on_gpu(int* value) {
  int* shared = nullptr;
  if (cudaMallocManaged(&shared, sizeof(int)) != cudaSuccess) return false;
  *shared = *value;
  apply<<<1, 1>>>(shared);
  const bool done = cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess;
  if (done) *value = *shared;
  cudaFree(shared);
  return done;
}
