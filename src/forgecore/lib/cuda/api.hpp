// The parts of NVIDIA's C interfaces that we call, opened on first use.
//
// They are declared here because conda-forge has no headers for CUDA 10.0, nor NVML's for 13.0.
// Constructing one of these tables resolves all of its symbols, or throws.
#pragma once

#include <cstddef>
#include <memory>

#include "cuda/toolkit.hpp"
#include "shared_library.hpp"

namespace forgecore::cuda {

using Handle = void*;

class Library : public SharedLibrary {
 public:
  Library(const char* soname, int out_of_memory_status)
      : SharedLibrary(soname), out_of_memory_status_(out_of_memory_status) {}
  [[noreturn]] void fail(const char* function, int status) const;

 private:
  int out_of_memory_status_;
};

// A function that returns 0 for success. Calling it turns any other status into an Error.
template <class... Args>
class Function {
 public:
  Function(const Library& library, const char* name)
      : library_(library),
        name_(name),
        address_(reinterpret_cast<int (*)(Args...)>(library.get(name))) {}

  void operator()(Args... args) const {
    if (const int status = address_(args...)) library_.fail(name_, status);
  }
  int unchecked(Args... args) const noexcept { return address_(args...); }

 private:
  Library library_;
  const char* name_;
  int (*address_)(Args...);
};

struct Destroy {
  const Function<Handle>* function;
  void operator()(Handle handle) const noexcept { function->unchecked(handle); }
};
using Owned = std::unique_ptr<void, Destroy>;

// Calls one of the many `create(&handle, ...)` functions and ties the result to its `destroy`.
template <class Create, class... Args>
Owned make_owned(const Create& create, const Function<Handle>& destroy, Args... args) {
  Handle handle = nullptr;
  create(&handle, args...);
  return Owned(handle, Destroy{&destroy});
}

// The one instance of a table. After a failure, the next call tries again.
template <class Table>
const Table& opened() {
  static const Table table;
  return table;
}

struct Driver {
  static constexpr const char* kSoname = "libcuda.so.1";
  static constexpr int kCapabilityMajor = 75, kCapabilityMinor = 76;

  Library library{kSoname, 2};
  Function<unsigned> init{library, "cuInit"};
  Function<int*> version{library, "cuDriverGetVersion"};
  Function<int*> device_count{library, "cuDeviceGetCount"};
  Function<int*, int> device{library, "cuDeviceGet"};
  Function<int*, int, int> attribute{library, "cuDeviceGetAttribute"};
  Function<char*, int, int> name{library, "cuDeviceGetName"};
  Function<char*, int, int> bus_id{library, "cuDeviceGetPCIBusId"};
  Function<size_t*, int> total_memory{library, "cuDeviceTotalMem_v2"};

  Function<Handle*, int> retain_context{library, "cuDevicePrimaryCtxRetain"};
  Function<int> release_context{library, "cuDevicePrimaryCtxRelease"};
  Function<Handle> push_context{library, "cuCtxPushCurrent_v2"};
  Function<Handle*> pop_context{library, "cuCtxPopCurrent_v2"};
  Function<Handle> synchronize_stream{library, "cuStreamSynchronize"};

  // On 64-bit Linux a CUdeviceptr is an address like any other.
  Function<void**, size_t> allocate{library, "cuMemAlloc_v2"};
  Function<void*> free{library, "cuMemFree_v2"};
  Function<void*, unsigned char, size_t> set_bytes{library, "cuMemsetD8_v2"};
  Function<void*, const void*, size_t> copy{library, "cuMemcpy"};

  Function<Handle*, const void*> load_module{library, "cuModuleLoadData"};
  Function<Handle> unload_module{library, "cuModuleUnload"};
  Function<Handle*, Handle, const char*> kernel{library, "cuModuleGetFunction"};
  // kernel, grid x y z, block x y z, shared bytes, stream, arguments, extra
  Function<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle,
           void**, void**>
      launch{library, "cuLaunchKernel"};
};

struct Nvml {
  struct Memory {
    unsigned long long total, free, used;
  };

  Library library{"libnvidia-ml.so.1", 20};
  Function<> init{library, "nvmlInit_v2"};
  Function<> shutdown{library, "nvmlShutdown"};
  Function<const char*, Handle*> device_at{library, "nvmlDeviceGetHandleByPciBusId_v2"};
  Function<Handle, char*, unsigned> name{library, "nvmlDeviceGetName"};
  Function<Handle, Memory*> memory{library, "nvmlDeviceGetMemoryInfo"};
};

struct Cublas {
  // handle, transpose a, transpose b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc
  template <class T>
  using Gemm = Function<Handle, int, int, int, int, int, const T*, const T*, int, const T*, int,
                        const T*, T*, int>;

  Library library{kToolkit.cublas, 3};
  Function<Handle*> create{library, "cublasCreate_v2"};
  Function<Handle> destroy{library, "cublasDestroy_v2"};
  Gemm<float> sgemm{library, "cublasSgemm_v2"};
  Gemm<double> dgemm{library, "cublasDgemm_v2"};
};

struct Cusparse {
  Library library{kToolkit.cusparse, 2};
  Function<Handle*> create{library, "cusparseCreate"};
  Function<Handle> destroy{library, "cusparseDestroy"};
};

// The generic interface, which CUDA 10.0 lacks.
struct GenericCusparse : Cusparse {
  static constexpr int kInt32 = 2, kZeroBased = 0, kRowMajor = 2, kAsIs = 0, kDefaultAlgorithm = 0;
  static constexpr int kFloat32 = 0, kFloat64 = 1;
  // handle, op a, op b, alpha, a, b, beta, c, element type, algorithm, workspace or its size
  template <class Last>
  using Spmm =
      Function<Handle, int, int, const void*, Handle, Handle, const void*, Handle, int, int, Last>;

  // rows, cols, nonzeros, row offsets, columns, values, two index types, index base, element type
  Function<Handle*, int64_t, int64_t, int64_t, const void*, const void*, const void*, int, int, int,
           int>
      create_csr{library, "cusparseCreateCsr"};
  Function<Handle> destroy_sparse{library, "cusparseDestroySpMat"};
  // rows, cols, leading dimension, values, element type, order
  Function<Handle*, int64_t, int64_t, int64_t, void*, int, int> create_dense{library,
                                                                             "cusparseCreateDnMat"};
  Function<Handle> destroy_dense{library, "cusparseDestroyDnMat"};
  Spmm<size_t*> workspace_size{library, "cusparseSpMM_bufferSize"};
  Spmm<void*> spmm{library, "cusparseSpMM"};
};

// Dense times compressed sparse columns, which CUDA 12 removed.
struct LegacyCusparse : Cusparse {
  // handle, m, n, k, nonzeros, alpha, a, lda, values, column offsets, rows, beta, c, ldc
  template <class T>
  using Gemmi = Function<Handle, int, int, int, int, const T*, const T*, int, const T*, const int*,
                         const int*, const T*, T*, int>;

  Gemmi<float> sgemmi{library, "cusparseSgemmi"};
  Gemmi<double> dgemmi{library, "cusparseDgemmi"};
};

struct Curand {
  static constexpr int kPhilox = 161;

  Library library{kToolkit.curand, 102};
  Function<Handle*, int> create{library, "curandCreateGenerator"};
  Function<Handle> destroy{library, "curandDestroyGenerator"};
  Function<Handle, unsigned long long> seed{library, "curandSetPseudoRandomGeneratorSeed"};
  Function<Handle, float*, size_t> uniform32{library, "curandGenerateUniform"};
  Function<Handle, double*, size_t> uniform64{library, "curandGenerateUniformDouble"};
  Function<Handle, float*, size_t, float, float> normal32{library, "curandGenerateNormal"};
  Function<Handle, double*, size_t, double, double> normal64{library, "curandGenerateNormalDouble"};
};

}  // namespace forgecore::cuda
