#pragma once

int twice(int value);
void double_on_gpu(int* value);
