// The toolkit that this build was made with. CudaKernels.cmake writes the values.
#pragma once

#include <initializer_list>

namespace forgecore::cuda {

// CUDA versions count as the driver does (12080 is 12.8), compute capabilities as nvcc (75 is 7.5).
struct Reach {
  const char* build;  // how its packages' build strings start
  int oldest_driver;
  int oldest_gpu;
  int newest_gpu_for_libraries;
};

// A fat binary or a PTX text, for GPUs from `oldest_gpu` on.
struct KernelImage {
  int oldest_gpu;
  const void* data;
};

struct Toolkit {
  Reach reach;
  const char* cublas;
  const char* cusparse;
  const char* curand;
  const char* bundle;  // the package that holds all three, or null if each has its own
  bool has_generic_cusparse;
  std::initializer_list<int> machine_code;
  std::initializer_list<int> ptx;
  std::initializer_list<KernelImage> images;  // oldest first
};

extern const Toolkit kToolkit;

// Every published CUDA build, newest first, to tell a user which one to install.
extern const std::initializer_list<Reach> kPublishedBuilds;

}  // namespace forgecore::cuda
