#include "fake_driver.hpp"

#include <cstdlib>
#include <cstring>

using namespace fake;

FakeMachine fake_machine;

namespace {

constexpr int kOutOfMemory = 2, kNoDevice = 100, kCapabilityMajor = 75;
constexpr size_t kMemory = 1 << 20;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int cuInit(unsigned) { return fake_machine.capability ? status(__func__) : kNoDevice; }
int cuDriverGetVersion(int* version) { return give(version, fake_machine.driver); }
int cuDeviceGetCount(int* count) { return give(count, 1); }
int cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }
int cuDeviceGetAttribute(int* value, int attribute, int) {
  const div_t parts = div(fake_machine.capability, 10);
  return give(value, attribute == kCapabilityMajor ? parts.quot : parts.rem);
}
int cuDeviceGetName(char* name, int size, int) { return !std::strncpy(name, "Fake \"GPU\"", size); }
int cuDeviceGetPCIBusId(char* id, int, int) { return give(id, '\0'); }
int cuDeviceTotalMem_v2(size_t* bytes, int) { return give(bytes, kMemory); }

int cuDevicePrimaryCtxRetain(void** context, int) { return take(__func__, context); }
int cuDevicePrimaryCtxRelease(int) { return give_back(); }
int cuCtxPushCurrent_v2(void* context) { return take(__func__, &context); }
int cuCtxPopCurrent_v2(void**) { return give_back(); }
int cuStreamSynchronize(void*) { return status(__func__); }

int cuMemAlloc_v2(void** data, size_t bytes) {
  return bytes > kMemory ? kOutOfMemory : take(__func__, data, std::malloc(bytes));
}
int cuMemFree_v2(void* data) {
  std::free(data);
  return give_back();
}
int cuMemsetD8_v2(void* data, unsigned char value, size_t bytes) {
  return !std::memset(data, value, bytes);
}
int cuMemcpy(void* to, const void* from, size_t bytes) { return !std::memcpy(to, from, bytes); }

int cuModuleLoadData(void** module, const void* image) {
  fake_machine.loaded_image = image;
  return take(__func__, module);
}
int cuModuleUnload(void*) { return give_back(); }
int cuModuleGetFunction(void** kernel, void* module, const char*) { return give(kernel, module); }
int cuLaunchKernel(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   void*, void**, void**) {
  ++fake_machine.launches;
  return 0;
}

}  // extern "C"
#pragma GCC visibility pop
