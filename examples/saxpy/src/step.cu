__device__ float step(float a, float x, float y) { return a * x + y; }
