// A stand-in for libcuda.so.1 that describes any machine, and for the toolkit's libraries.
// It runs no kernel, and computes only the sparse product.
#pragma once

#include <string>

struct FakeMachine {
  int driver;                       // 12040 is CUDA 12.4
  int capability;                   // 75 is 7.5; 0 for no GPU
  std::string broken_library = "";  // how its soname starts, such as "libcublas"
  std::string opened_instead = "";  // the file that the loader gets for it
  std::string failing_function = "";
  int failure = 1;  // that function's status
  const void* loaded_image = nullptr;
  int launches = 0;
  int libraries_opened = 0;
  int resources = 0;  // contexts, modules, handles and allocations that are not yet given back
};

extern "C" __attribute__((visibility("default"))) FakeMachine fake_machine;

namespace fake {

inline int status(const char* function) {
  return fake_machine.failing_function == function ? fake_machine.failure : 0;
}

template <class T>
int give(T* result, T value) {
  *result = value;
  return 0;
}

inline int take(const char* function, void** handle, void* value = &fake_machine) {
  if (const int failure = status(function)) return failure;
  ++fake_machine.resources;
  return give(handle, value);
}

inline int give_back() {
  --fake_machine.resources;
  return 0;
}

}  // namespace fake
