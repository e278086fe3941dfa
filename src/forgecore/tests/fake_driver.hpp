// A stand-in for libcuda.so.1 that describes any machine. It runs no kernel.
#pragma once

struct FakeMachine {
  int driver;      // 12040 is CUDA 12.4
  int capability;  // 75 is 7.5; 0 for no GPU
  const void* loaded_image = nullptr;
  int launches = 0;
  int resources = 0;  // contexts, modules and allocations that are not yet given back
};

extern "C" __attribute__((visibility("default"))) FakeMachine fake_machine;
