#include "cuda/routines.hpp"

namespace forgecore::cuda {
namespace {

// cuBLAS is column-major, so it sees each of our matrices transposed: ask it for c' = b' * a'.
template <class T>
void call_gemm(const Cublas::Gemm<T>& routine, Handle cublas, const Gemm& g) {
  const T alpha = g.alpha, beta = g.beta;
  routine(cublas, g.transpose_b, g.transpose_a, g.c.cols, g.c.rows, g.depth(), &alpha, g.b.as<T>(),
          Gemm::stride(g.b), g.a.as<T>(), Gemm::stride(g.a), &beta, g.c.as<T>(), Gemm::stride(g.c));
}

// Likewise c' = b' * a', and the compressed rows of a are the compressed columns of a'.
template <class T>
void legacy_spmm(const LegacyCusparse::Gemmi<T>& routine, Handle cusparse, const Sparse& a,
                 const Dense& b, const Dense& c) {
  const T one = 1, zero = 0;
  routine(cusparse, c.cols, c.rows, a.cols, a.nonzeros, &one, b.as<T>(), b.cols,
          static_cast<const T*>(a.values), a.row_offsets, a.columns, &zero, c.as<T>(), c.cols);
}

template <class T>
void generic_spmm(Backend& memory, Handle cusparse, const Sparse& a, const Dense& b,
                  const Dense& c) {
  using Api = GenericCusparse;
  const Api& api = opened<Api>();
  const int type = c.dtype == FC_FLOAT32 ? Api::kFloat32 : Api::kFloat64;
  const auto describe = [&](const Dense& x) {
    return make_owned(api.create_dense, api.destroy_dense, x.rows, x.cols, x.cols, x.data, type,
                      Api::kRowMajor);
  };
  const Owned left =
      make_owned(api.create_csr, api.destroy_sparse, a.rows, a.cols, a.nonzeros, a.row_offsets,
                 a.columns, a.values, Api::kInt32, Api::kInt32, Api::kZeroBased, type);
  const Owned right = describe(b), result = describe(c);
  const T one = 1, zero = 0;
  const auto call = [&](const auto& function, auto last) {
    function(cusparse, Api::kAsIs, Api::kAsIs, &one, left.get(), right.get(), &zero, result.get(),
             type, Api::kDefaultAlgorithm, last);
  };
  size_t bytes = 0;
  call(api.workspace_size, &bytes);
  const Buffer workspace = make_buffer(memory, bytes);
  call(api.spmm, workspace.get());
  memory.synchronize();
}

void generate(Handle generator, fc_distribution distribution, const Dense& x) {
  const Curand& api = opened<Curand>();
  if (distribution == FC_UNIFORM) {
    if (x.dtype == FC_FLOAT32) return api.uniform32(generator, x.as<float>(), x.size());
    return api.uniform64(generator, x.as<double>(), x.size());
  }
  if (x.dtype == FC_FLOAT32) return api.normal32(generator, x.as<float>(), x.size(), 0, 1);
  api.normal64(generator, x.as<double>(), x.size(), 0, 1);
}

}  // namespace

void cublas_gemm(Handle cublas, const Gemm& product) {
  const Cublas& api = opened<Cublas>();
  if (product.c.dtype == FC_FLOAT32) return call_gemm<float>(api.sgemm, cublas, product);
  call_gemm<double>(api.dgemm, cublas, product);
}

void cusparse_spmm(Backend& memory, Handle cusparse, const Sparse& a, const Dense& b,
                   const Dense& c) {
  // This is the answer for an empty a, and it keeps a stray NaN in c from surviving 0 * c.
  memory.zero(c);
  if (a.nonzeros == 0) return;
  if (kToolkit.has_generic_cusparse) {
    if (c.dtype == FC_FLOAT32) return generic_spmm<float>(memory, cusparse, a, b, c);
    return generic_spmm<double>(memory, cusparse, a, b, c);
  }
  const LegacyCusparse& api = opened<LegacyCusparse>();
  if (c.dtype == FC_FLOAT32) return legacy_spmm<float>(api.sgemmi, cusparse, a, b, c);
  legacy_spmm<double>(api.dgemmi, cusparse, a, b, c);
}

void curand_fill(Backend& memory, fc_distribution distribution, uint64_t seed, const Dense& x) {
  const Curand& api = opened<Curand>();
  const Owned generator = make_owned(api.create, api.destroy, Curand::kPhilox);
  api.seed(generator.get(), seed);

  // cuRAND makes normal numbers in pairs only, so an odd last one comes from a spare pair.
  const Dense pairs{x.dtype, x.size() / 2, 2, x.data};
  if (pairs.size() > 0) generate(generator.get(), distribution, pairs);
  Buffer spare;
  if (pairs.size() < x.size()) {
    spare = make_buffer(memory, 2 * element_bytes(x.dtype));
    generate(generator.get(), distribution, {x.dtype, 1, 2, spare.get()});
    memory.copy(spare.get(), x.as<char>() + pairs.bytes(), element_bytes(x.dtype));
  }
  memory.synchronize();
}

}  // namespace forgecore::cuda
