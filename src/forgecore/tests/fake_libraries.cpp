// cuBLAS, cuSPARSE and cuRAND for the fake machine, and a dlopen that leads to them.
#include <dlfcn.h>

#include <cstdint>

#include "fake_driver.hpp"

using namespace fake;

namespace {

constexpr int kInvalidValue = 3, kFloat32 = 0;

struct Csr {
  int64_t rows;
  const int *offsets, *columns;
  const void* values;
};

struct Dense {
  int64_t cols;
  void* data;
};

// c += a * b. It refuses a matrix for which any cuSPARSE leaves the result undefined.
template <class T>
int multiply(const Csr& a, const void* b, void* c, int64_t cols) {
  for (int64_t row = 0; row < a.rows; ++row) {
    for (int i = a.offsets[row]; i < a.offsets[row + 1]; ++i) {
      if (i > a.offsets[row] && a.columns[i - 1] >= a.columns[i]) return kInvalidValue;
      for (int64_t col = 0; col < cols; ++col) {
        static_cast<T*>(c)[row * cols + col] += static_cast<const T*>(a.values)[i] *
                                                static_cast<const T*>(b)[a.columns[i] * cols + col];
      }
    }
  }
  return 0;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// The real libraries are on the core's RPATH, which no variable overrides.
void* dlopen(const char* name, int flags) noexcept {
  std::string file = name ? name : "";
  for (const std::string library : {"libcublas", "libcusparse", "libcurand"}) {
    if (file.rfind(library, 0) != 0) continue;
    ++fake_machine.libraries_opened;
    file = library == fake_machine.broken_library ? fake_machine.opened_instead : "libcuda.so.1";
    break;
  }
  const auto next = reinterpret_cast<decltype(&dlopen)>(dlsym(RTLD_NEXT, "dlopen"));
  return next(name ? file.c_str() : nullptr, flags);
}

int cublasCreate_v2(void** handle) { return take(__func__, handle); }
int cublasDestroy_v2(void*) { return give_back(); }
int cublasSgemm_v2() { return status(__func__); }
int cublasDgemm_v2() { return status(__func__); }

int curandCreateGenerator(void** generator, int) { return take(__func__, generator); }
int curandDestroyGenerator(void*) { return give_back(); }
int curandSetPseudoRandomGeneratorSeed() { return status(__func__); }
int curandGenerateUniform() { return status(__func__); }
int curandGenerateUniformDouble() { return status(__func__); }
int curandGenerateNormal() { return status(__func__); }
int curandGenerateNormalDouble() { return status(__func__); }

int cusparseCreate(void** handle) { return take(__func__, handle); }
int cusparseDestroy(void*) { return give_back(); }

int cusparseSgemmi(void*, int m, int n, int, int, const float*, const float* dense, int,
                   const float* values, const int* offsets, const int* indices, const float*,
                   float* c, int) {
  if (const int failure = status(__func__)) return failure;
  return multiply<float>({n, offsets, indices, values}, dense, c, m);
}
int cusparseDgemmi(void*, int m, int n, int, int, const double*, const double* dense, int,
                   const double* values, const int* offsets, const int* indices, const double*,
                   double* c, int) {
  return multiply<double>({n, offsets, indices, values}, dense, c, m);
}

int cusparseCreateCsr(Csr** matrix, int64_t rows, int64_t, int64_t, const int* offsets,
                      const int* columns, const void* values, int, int, int, int) {
  return give(matrix, new Csr{rows, offsets, columns, values});
}
int cusparseDestroySpMat(Csr* matrix) {
  delete matrix;
  return 0;
}
int cusparseCreateDnMat(Dense** matrix, int64_t, int64_t cols, int64_t, void* data, int, int) {
  return give(matrix, new Dense{cols, data});
}
int cusparseDestroyDnMat(Dense* matrix) {
  delete matrix;
  return 0;
}
int cusparseSpMM_bufferSize(void*, int, int, const void*, Csr*, Dense*, const void*, Dense*, int,
                            int, size_t* bytes) {
  return give(bytes, size_t{0});
}
int cusparseSpMM(void*, int, int, const void*, Csr* a, Dense* b, const void*, Dense* c, int type,
                 int, void*) {
  if (const int failure = status(__func__)) return failure;
  return (type == kFloat32 ? multiply<float> : multiply<double>)(*a, b->data, c->data, c->cols);
}

}  // extern "C"
#pragma GCC visibility pop
