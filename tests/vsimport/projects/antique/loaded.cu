extern "C" __global__ void scale(int* value) { *value = SCALE * STEP * 1000; }
