__global__ void kernel(int* count) { atomicAdd(count, 1); }

void count_on_gpu(int* count) { kernel<<<1, 32>>>(count); }
