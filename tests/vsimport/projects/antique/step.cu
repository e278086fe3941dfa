__global__ void advance(int* value) { *value += STEP; }

extern "C" int step(void) { return STEP; }
