#include "cuda/devices.hpp"

#include "build_info.hpp"
#include "cuda/api.hpp"
#include "error.hpp"

namespace forgecore::cuda {
namespace {

constexpr char kCpuBuild[] = "'forgecore cpuonly'";

std::string capability_text(int capability) {
  return std::to_string(capability / 10) + "." + std::to_string(capability % 10);
}

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

// Names the published build that serves this GPU, for choice with the driver that is installed.
std::string advice(int capability, int driver) {
  std::string after_update;
  for (const Reach& reach : kPublishedBuilds) {
    if (capability < reach.oldest_gpu || capability > reach.newest_gpu_for_libraries) continue;
    const std::string install = std::string("install 'forgecore=*=") + reach.build + "_*'";
    if (driver >= reach.oldest_driver) return install;
    after_update = "update the driver to one for CUDA " + version_text(reach.oldest_driver) +
                   " and " + install;
  }
  if (!after_update.empty()) return after_update;
  return std::string("no CUDA build serves it, so install ") + kCpuBuild;
}

int count_gpus() {
  std::string cause = "it lists none";
  try {
    int count = 0;
    opened<Driver>().init(0);
    opened<Driver>().device_count(&count);
    if (count > 0) return count;
  } catch (const Error& error) {
    cause = error.what();
  }
  throw Error(FC_ERROR_UNAVAILABLE, "no NVIDIA driver with a GPU (" + cause +
                                        "); without one, the build to install is " + kCpuBuild);
}

int driver_version() {
  int version = 0;
  opened<Driver>().version(&version);
  return version;
}

void judge(Gpu& gpu, int driver) {
  const Reach& reach = kToolkit.reach;
  const auto problem = [&](const std::string& cause) {
    return gpu.name + " (compute capability " + capability_text(gpu.capability) + ") " + cause +
           "; " + advice(gpu.capability, driver);
  };
  const std::string toolkit = std::string("CUDA ") + kBuild.cuda;
  if (gpu.capability < reach.oldest_gpu) {
    gpu.kernel_problem = problem("is too old for this " + toolkit + " build, which starts at " +
                                 capability_text(reach.oldest_gpu));
  } else if (driver < reach.oldest_driver) {
    gpu.kernel_problem = problem("has a driver for CUDA " + version_text(driver) +
                                 ", too old for this " + toolkit + " build");
  }
  gpu.library_problem = gpu.kernel_problem;
  if (gpu.capability > reach.newest_gpu_for_libraries) {
    gpu.library_problem =
        problem("is too new for " + toolkit + "'s libraries, which can give wrong results past " +
                capability_text(reach.newest_gpu_for_libraries));
  }
}

Gpu examine(int ordinal) {
  const Driver& driver = opened<Driver>();
  int handle = 0, major = 0, minor = 0;
  char name[256] = {};
  driver.device(&handle, ordinal);
  driver.attribute(&major, Driver::kCapabilityMajor, handle);
  driver.attribute(&minor, Driver::kCapabilityMinor, handle);
  driver.name(name, sizeof name - 1, handle);
  Gpu gpu{handle, 10 * major + minor, name, "", ""};
  judge(gpu, driver_version());
  return gpu;
}

// NVML knows the free memory without making a context. Containers and MIG may withhold it.
void add_nvml_facts(const Gpu& gpu, Device& device) {
  try {
    const Nvml& nvml = opened<Nvml>();
    char bus_id[32] = {}, name[96] = {};
    opened<Driver>().bus_id(bus_id, sizeof bus_id - 1, gpu.handle);
    nvml.init();
    Handle handle = nullptr;
    Nvml::Memory memory{};
    // The driver and NVML number GPUs differently; the bus address is what they share.
    if (nvml.device_at.unchecked(bus_id, &handle) == 0) {
      if (nvml.name.unchecked(handle, name, sizeof name - 1) == 0) device.name = name;
      if (nvml.memory.unchecked(handle, &memory) == 0) {
        device.total_bytes = memory.total;
        device.free_bytes = memory.free;
      }
    }
    nvml.shutdown();
  } catch (const Error&) {
    // The driver's own name and total stand.
  }
}

Device describe(const Gpu& gpu) {
  size_t total = 0;
  opened<Driver>().total_memory(&total, gpu.handle);
  Device device{gpu.name, capability_text(gpu.capability), total, {}, gpu.library_problem};
  add_nvml_facts(gpu, device);
  return device;
}

template <class Table>
LibraryState probe(const char* soname) {
  try {
    return {soname, opened<Table>().library.path(), ""};
  } catch (const Error& error) {
    return {soname, "", error.what()};
  }
}

std::vector<LibraryState> probe_libraries(bool safe_to_open) {
  const LibraryState driver = probe<Driver>(Driver::kSoname);
  if (!safe_to_open) {
    const char* reason = "not opened: a GPU of this machine is too new for it";
    return {driver,
            {kToolkit.cublas, "", reason},
            {kToolkit.cusparse, "", reason},
            {kToolkit.curand, "", reason}};
  }
  return {driver, probe<Cublas>(kToolkit.cublas),
          kToolkit.has_generic_cusparse ? probe<GenericCusparse>(kToolkit.cusparse)
                                        : probe<LegacyCusparse>(kToolkit.cusparse),
          probe<Curand>(kToolkit.curand)};
}

}  // namespace

void Library::fail(const char* function, int status) const {
  const char* name = nullptr;
  if (void* error_name = find("cuGetErrorName")) {
    reinterpret_cast<int (*)(int, const char**)>(error_name)(status, &name);
  }
  for (const char* symbol : {"cublasGetStatusName", "cusparseGetErrorName"}) {
    if (void* error_name = find(symbol)) {
      name = reinterpret_cast<const char* (*)(int)>(error_name)(status);
    }
  }
  const std::string message =
      std::string(function) + " failed with " + (name ? name : "status " + std::to_string(status));
  if (status == out_of_memory_status_)
    throw Error(FC_ERROR_MEMORY, "out of GPU memory: " + message);
  throw Error(FC_ERROR_RUNTIME, message);
}

Gpu usable_gpu(int ordinal, Need need) {
  const int count = count_gpus();
  if (ordinal >= count) {
    throw Error(FC_ERROR_UNAVAILABLE, "there is no GPU " + std::to_string(ordinal) +
                                          "; the last is " + std::to_string(count - 1));
  }
  Gpu gpu = examine(ordinal);
  const std::string& problem = need == Need::kKernels ? gpu.kernel_problem : gpu.library_problem;
  if (!problem.empty()) throw Error(FC_ERROR_UNAVAILABLE, problem);
  return gpu;
}

Survey survey() {
  Survey result;
  for (int arch : kToolkit.machine_code)
    result.machine_code.push_back("sm_" + std::to_string(arch));
  for (int arch : kToolkit.ptx) result.ptx.push_back("compute_" + std::to_string(arch));
  bool safe_to_open = true;
  try {
    const int count = count_gpus();
    result.driver = version_text(driver_version());
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      const Gpu gpu = examine(ordinal);
      if (gpu.capability > kToolkit.reach.newest_gpu_for_libraries) safe_to_open = false;
      result.devices.push_back(describe(gpu));
    }
    result.problem = result.devices.front().problem;
  } catch (const Error& error) {
    result.problem = error.what();
  }
  result.libraries = probe_libraries(safe_to_open);
  for (const LibraryState& library : result.libraries) {
    if (safe_to_open && result.problem.empty()) result.problem = library.problem;
  }
  return result;
}

}  // namespace forgecore::cuda
