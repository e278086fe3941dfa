// What the rest of the library knows of CUDA. A CPU-only build answers from absent.cpp.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backend.hpp"

namespace forgecore::cuda {

// Our own kernels can run on a GPU on which the toolkit's libraries must not, or do not work.
enum class Need { kKernels, kEverything };

// Throws FC_ERROR_UNAVAILABLE with the reason, and what to install, if `need` is not met.
std::shared_ptr<Backend> make_backend(int device, Need need);

struct Device {
  std::string name;
  std::string capability;  // such as "9.0"
  uint64_t total_bytes;
  std::optional<uint64_t> free_bytes;  // known only to NVML
  std::string problem;                 // empty if this build serves it in full
};

struct LibraryState {
  std::string soname;
  std::string path;     // empty unless it opened and has every symbol that we need
  std::string problem;  // empty if it did
};

struct Survey {
  std::vector<std::string> machine_code;  // such as "sm_90"
  std::vector<std::string> ptx;           // such as "compute_75"
  std::string driver;                     // the CUDA version that it supports, or empty
  std::vector<Device> devices;
  std::vector<LibraryState> libraries;
  std::string problem;  // why device 0 cannot be used in full, or empty
};

Survey survey();

}  // namespace forgecore::cuda
