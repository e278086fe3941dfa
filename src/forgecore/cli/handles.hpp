// The C API with destructors and exceptions. The command uses nothing else of the library.
#pragma once

#include <forgecore/forgecore.h>

#include <memory>
#include <stdexcept>
#include <vector>

namespace cli {

struct Failure : std::runtime_error {
  Failure(fc_status status, const std::string& message)
      : std::runtime_error(message), status(status) {}
  fc_status status;
};

inline void check(fc_status status) {
  if (status != FC_OK) throw Failure(status, fc_last_error());
}

struct Destroy {
  void operator()(fc_context* context) const { fc_context_destroy(context); }
  void operator()(fc_matrix* matrix) const { fc_matrix_destroy(matrix); }
  void operator()(fc_csr* matrix) const { fc_csr_destroy(matrix); }
  void operator()(fc_model* model) const { fc_model_destroy(model); }
};

template <class T>
using Handle = std::unique_ptr<T, Destroy>;

// Calls a function whose last parameter receives a new handle.
template <class T, class Function, class... Args>
Handle<T> make(Function function, Args... args) {
  T* handle = nullptr;
  check(function(args..., &handle));
  return Handle<T>(handle);
}

inline const char* dtype_name(fc_dtype dtype) {
  return dtype == FC_FLOAT32 ? "float32" : "float64";
}

// A host matrix of either element type, read and written as doubles.
class Array {
 public:
  Array(fc_dtype dtype, int64_t rows, int64_t cols)
      : dtype(dtype),
        rows(rows),
        cols(cols),
        floats_(dtype == FC_FLOAT32 ? size() : 0),
        doubles_(dtype == FC_FLOAT64 ? size() : 0),
        handle_(make<fc_matrix>(fc_matrix_wrap, dtype, rows, cols, data())) {}

  int64_t size() const { return rows * cols; }
  double operator[](int64_t i) const { return dtype == FC_FLOAT32 ? floats_[i] : doubles_[i]; }
  double at(int64_t row, int64_t col) const { return (*this)[row * cols + col]; }
  void set(int64_t i, double value) {
    if (dtype == FC_FLOAT32) {
      floats_[i] = value;
    } else {
      doubles_[i] = value;
    }
  }
  void* data() {
    return dtype == FC_FLOAT32 ? static_cast<void*>(floats_.data()) : doubles_.data();
  }
  fc_matrix* handle() const { return handle_.get(); }

  const fc_dtype dtype;
  const int64_t rows;
  const int64_t cols;

 private:
  std::vector<float> floats_;
  std::vector<double> doubles_;
  Handle<fc_matrix> handle_;
};

}  // namespace cli
