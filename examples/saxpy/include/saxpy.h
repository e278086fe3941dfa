#pragma once

/// y = a * x + y, on a GPU if there is one.
void saxpy(int n, float a, const float* x, float* y);
