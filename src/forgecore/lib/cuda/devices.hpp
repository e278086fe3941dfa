// Which GPUs this machine has, and how far this build can serve each.
#pragma once

#include <string>

#include "cuda/cuda.hpp"

namespace forgecore::cuda {

struct Gpu {
  int handle;
  int capability;
  std::string name;
  std::string kernel_problem;   // why nothing can run on it, or empty
  std::string library_problem;  // why the toolkit's libraries must not, or empty
};

// Starts the driver. Throws FC_ERROR_UNAVAILABLE unless the GPU exists and meets `need`.
Gpu usable_gpu(int ordinal, Need need);

}  // namespace forgecore::cuda
