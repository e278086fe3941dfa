// The CPU back end: CBLAS for dense products, OpenMP loops for the rest.
#pragma once

#include <memory>
#include <string>

#include "backend.hpp"

namespace forgecore::cpu {

std::shared_ptr<Backend> make_backend();
int thread_count();

void blas_gemm(const Gemm& product);

struct LoadedBlas {
  std::string vendor;  // "mkl", "openblas" or "unknown"
  std::string version;
  std::string path;
};

// Asks the library that really serves our calls, which need not be the one we were built with.
LoadedBlas loaded_blas();

}  // namespace forgecore::cpu
