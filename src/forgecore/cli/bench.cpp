// Times the operations on matrices that already live in the back end's memory.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>

#include "commands.hpp"

namespace cli {
namespace {

constexpr int kRepeats = 5;

// The best of several runs, after one that opens libraries and warms caches.
template <class Operation>
double best_seconds(Operation operation) {
  check(operation());
  double best = INFINITY;
  for (int i = 0; i < kRepeats; ++i) {
    const auto start = std::chrono::steady_clock::now();
    check(operation());
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    best = std::min(best, elapsed.count());
  }
  return best;
}

void bench_dtype(fc_context* context, fc_dtype dtype, int size) {
  const auto random_matrix = [&](int rows, uint64_t seed) {
    Handle<fc_matrix> matrix = make<fc_matrix>(fc_matrix_create, context, dtype, rows, size);
    check(fc_random(context, FC_NORMAL, seed, matrix.get()));
    return matrix;
  };
  const auto report = [&](const char* name, double work, const char* unit, auto operation) {
    const double seconds = best_seconds(operation);
    std::printf("%-10s %s %10.3f ms %10.1f %s\n", name, dtype_name(dtype), seconds * 1e3,
                work / seconds / 1e9, unit);
  };
  const Handle<fc_matrix> a = random_matrix(size, 1), b = random_matrix(size, 2),
                          c = random_matrix(size, 3), bias = random_matrix(1, 4);
  const double elements = static_cast<double>(size) * size;
  const double bytes = elements * (dtype == FC_FLOAT32 ? sizeof(float) : sizeof(double));

  report("gemm", 2 * elements * size, "GFLOP/s",
         [&] { return fc_gemm(context, FC_AS_IS, FC_AS_IS, 1, a.get(), b.get(), 0, c.get()); });
  report("bias+relu", 2 * bytes, "GB/s",
         [&] { return fc_bias_activation(context, bias.get(), FC_RELU, c.get()); });
  report("softmax", 2 * bytes, "GB/s", [&] { return fc_softmax(context, a.get()); });
  report("random", bytes, "GB/s", [&] { return fc_random(context, FC_UNIFORM, 5, c.get()); });
}

}  // namespace

Exit bench(const Options& options) {
  const Handle<fc_context> context = open_context(options);
  std::printf("%d x %d on the %s, best of %d\n", options.size, options.size,
              fc_context_backend(context.get()) == FC_BACKEND_CUDA ? "GPU" : "CPU", kRepeats);
  for (const fc_dtype dtype : {FC_FLOAT32, FC_FLOAT64}) {
    bench_dtype(context.get(), dtype, options.size);
  }
  return kFine;
}

}  // namespace cli
