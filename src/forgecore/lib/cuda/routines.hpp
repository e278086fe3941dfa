// Our operations in the terms of cuBLAS, cuSPARSE and cuRAND. The GPU's context must be current.
#pragma once

#include "backend.hpp"
#include "cuda/api.hpp"

namespace forgecore::cuda {

void cublas_gemm(Handle cublas, const Gemm& product);
void cusparse_spmm(Backend& memory, Handle cusparse, const Sparse& a, const Dense& b,
                   const Dense& c);
void curand_fill(Backend& memory, fc_distribution distribution, uint64_t seed, const Dense& x);

}  // namespace forgecore::cuda
