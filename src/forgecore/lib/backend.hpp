// The function table that the CPU and CUDA back ends implement.
#pragma once

#include <forgecore/forgecore.h>

#include <cstddef>
#include <cstdint>
#include <memory>

namespace forgecore {

inline size_t element_bytes(fc_dtype dtype) {
  return dtype == FC_FLOAT32 ? sizeof(float) : sizeof(double);
}

// A row-major matrix that somebody else owns.
struct Dense {
  fc_dtype dtype;
  int64_t rows;
  int64_t cols;
  void* data;

  int64_t size() const { return rows * cols; }
  size_t bytes() const { return size() * element_bytes(dtype); }
  template <class T>
  T* as() const {
    return static_cast<T*>(data);
  }
};

// Compressed sparse rows that somebody else owns.
struct Sparse {
  fc_dtype dtype;
  int64_t rows;
  int64_t cols;
  int64_t nonzeros;
  const int32_t* row_offsets;
  const int32_t* columns;
  const void* values;

  size_t offset_bytes() const { return (rows + 1) * sizeof(int32_t); }
  size_t column_bytes() const { return nonzeros * sizeof(int32_t); }
  size_t value_bytes() const { return nonzeros * element_bytes(dtype); }
};

// c = alpha * op(a) * op(b) + beta * c
struct Gemm {
  Dense a;
  Dense b;
  Dense c;
  bool transpose_a = false;
  bool transpose_b = false;
  double alpha = 1;
  double beta = 0;

  int64_t depth() const { return transpose_a ? a.rows : a.cols; }
  // BLAS wants a leading dimension of at least 1, even for an empty matrix.
  static int stride(const Dense& matrix) { return matrix.cols > 0 ? matrix.cols : 1; }
};

// Operands arrive checked and in this back end's memory, and outputs are not empty. Work may
// still be under way when a call returns, until synchronize().
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual fc_backend kind() const = 0;
  bool uses_host_memory() const { return kind() == FC_BACKEND_CPU; }

  virtual void* allocate(size_t bytes) = 0;
  virtual void release(void* data) noexcept = 0;
  virtual void zero(const Dense& x) = 0;
  // Each side is either host memory or this back end's.
  virtual void copy(const void* from, void* to, size_t bytes) = 0;
  virtual void synchronize() = 0;

  virtual void gemm(const Gemm& product) = 0;
  // No row of a lists a column twice, and on a GPU the columns ascend.
  virtual void spmm(const Sparse& a, const Dense& b, const Dense& c) = 0;
  virtual void random(fc_distribution distribution, uint64_t seed, const Dense& x) = 0;
  // For FC_SOFTMAX this only adds the bias: that activation is not element-wise.
  virtual void bias_activation(const Dense& bias, fc_activation activation, const Dense& x) = 0;
  virtual void softmax(const Dense& x) = 0;
};

struct Release {
  Backend* backend;
  void operator()(void* data) const noexcept { backend->release(data); }
};

// Memory of a back end, which must outlive it.
using Buffer = std::unique_ptr<void, Release>;

// Never null, so that an empty matrix also has an address to show a library.
inline Buffer make_buffer(Backend& backend, size_t bytes) {
  return Buffer(backend.allocate(bytes > 0 ? bytes : 1), Release{&backend});
}

inline void activate(Backend& backend, const Dense& bias, fc_activation activation,
                     const Dense& x) {
  backend.bias_activation(bias, activation, x);
  if (activation == FC_SOFTMAX) backend.softmax(x);
}

}  // namespace forgecore
