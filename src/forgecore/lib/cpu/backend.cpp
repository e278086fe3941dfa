#include <omp.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <new>

#include "cpu/cpu.hpp"

namespace forgecore::cpu {
namespace {

// Below this many elements, waking threads costs more than it saves.
constexpr int64_t kParallelWork = 1 << 15;
constexpr std::align_val_t kCacheLine{64};

template <class T>
void multiply_sparse(const Sparse& a, const Dense& b, const Dense& c) {
  const T* values = static_cast<const T*>(a.values);
  const int64_t cols = c.cols;
#pragma omp parallel for schedule(dynamic, 16) if ((a.nonzeros + a.rows) * cols > kParallelWork)
  for (int64_t row = 0; row < a.rows; ++row) {
    T* sum = c.as<T>() + row * cols;
    std::fill_n(sum, cols, T{0});
    for (int64_t i = a.row_offsets[row]; i < a.row_offsets[row + 1]; ++i) {
      const T weight = values[i];
      const T* term = b.as<T>() + a.columns[i] * cols;
#pragma omp simd
      for (int64_t col = 0; col < cols; ++col) sum[col] += weight * term[col];
    }
  }
}

// SplitMix64's output function.
uint64_t mix(uint64_t z) {
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

// Number `index` of a stream, on (0, 1]. Needing no state, it is the same for any thread count.
double uniform_at(uint64_t stream, uint64_t index) {
  const uint64_t bits = mix(stream + (index + 1) * 0x9e3779b97f4a7c15);
  return static_cast<double>((bits >> 11) + 1) * 0x1p-53;
}

// The Box-Muller transform.
double normal_at(uint64_t stream, uint64_t index) {
  const double radius = std::sqrt(-2 * std::log(uniform_at(stream, 2 * index)));
  return radius * std::cos(2 * M_PI * uniform_at(stream, 2 * index + 1));
}

template <class T>
void fill_random(fc_distribution distribution, uint64_t seed, const Dense& x) {
  const uint64_t stream = mix(seed);
#pragma omp parallel for if (x.size() > kParallelWork)
  for (int64_t i = 0; i < x.size(); ++i) {
    x.as<T>()[i] = distribution == FC_UNIFORM ? uniform_at(stream, i) : normal_at(stream, i);
  }
}

template <class T, class Function>
void add_and_apply(const Dense& bias, const Dense& x, Function function) {
  const T* offsets = bias.as<T>();
  const int64_t cols = x.cols;
#pragma omp parallel for if (x.size() > kParallelWork)
  for (int64_t row = 0; row < x.rows; ++row) {
    T* values = x.as<T>() + row * cols;
#pragma omp simd
    for (int64_t col = 0; col < cols; ++col) values[col] = function(values[col] + offsets[col]);
  }
}

template <class T>
void add_and_activate(const Dense& bias, fc_activation activation, const Dense& x) {
  switch (activation) {
    case FC_RELU:  // in this form NaN stays NaN
      return add_and_apply<T>(bias, x, [](T v) { return v < 0 ? 0 : v; });
    case FC_SIGMOID:
      return add_and_apply<T>(bias, x, [](T v) { return 1 / (1 + std::exp(-v)); });
    case FC_TANH:
      return add_and_apply<T>(bias, x, [](T v) { return std::tanh(v); });
    case FC_IDENTITY:
    case FC_SOFTMAX:
      return add_and_apply<T>(bias, x, [](T v) { return v; });
  }
}

template <class T>
void softmax_rows(const Dense& x) {
#pragma omp parallel for if (x.size() > kParallelWork)
  for (int64_t row = 0; row < x.rows; ++row) {
    T* const begin = x.as<T>() + row * x.cols;
    T* const end = begin + x.cols;
    const T largest = *std::max_element(begin, end);  // subtracted so that exp cannot overflow
    double sum = 0;
    for (T* value = begin; value != end; ++value) {
      *value = std::exp(*value - largest);
      sum += *value;
    }
    const T scale = 1 / sum;
    for (T* value = begin; value != end; ++value) *value *= scale;
  }
}

class CpuBackend final : public Backend {
 public:
  fc_backend kind() const override { return FC_BACKEND_CPU; }

  void* allocate(size_t bytes) override {
    // Under AddressSanitizer the throwing operator new aborts instead of throwing.
    void* data = ::operator new(bytes, kCacheLine, std::nothrow);
    if (!data) throw std::bad_alloc();
    return data;
  }
  void release(void* data) noexcept override { ::operator delete(data, kCacheLine); }
  void zero(const Dense& x) override { std::memset(x.data, 0, x.bytes()); }
  void copy(const void* from, void* to, size_t bytes) override { std::memcpy(to, from, bytes); }
  void synchronize() override {}

  void gemm(const Gemm& product) override { blas_gemm(product); }

  void spmm(const Sparse& a, const Dense& b, const Dense& c) override {
    (c.dtype == FC_FLOAT32 ? multiply_sparse<float> : multiply_sparse<double>)(a, b, c);
  }

  void random(fc_distribution distribution, uint64_t seed, const Dense& x) override {
    (x.dtype == FC_FLOAT32 ? fill_random<float> : fill_random<double>)(distribution, seed, x);
  }

  void bias_activation(const Dense& bias, fc_activation activation, const Dense& x) override {
    (x.dtype == FC_FLOAT32 ? add_and_activate<float> : add_and_activate<double>)(bias, activation,
                                                                                 x);
  }

  void softmax(const Dense& x) override {
    (x.dtype == FC_FLOAT32 ? softmax_rows<float> : softmax_rows<double>)(x);
  }
};

}  // namespace

std::shared_ptr<Backend> make_backend() { return std::make_shared<CpuBackend>(); }

int thread_count() { return omp_get_max_threads(); }

}  // namespace forgecore::cpu
