// The only file that sees the BLAS's own header.
#ifdef FORGECORE_MKL
#include <mkl_cblas.h>
#else
#include <cblas.h>
#endif

#include "cpu/cpu.hpp"
#include "files.hpp"
#include "shared_library.hpp"

namespace forgecore::cpu {
namespace {

template <class T, class Routine>
void call_gemm(Routine routine, const Gemm& g) {
  routine(CblasRowMajor, g.transpose_a ? CblasTrans : CblasNoTrans,
          g.transpose_b ? CblasTrans : CblasNoTrans, g.c.rows, g.c.cols, g.depth(), g.alpha,
          g.a.as<T>(), Gemm::stride(g.a), g.b.as<T>(), Gemm::stride(g.b), g.beta, g.c.as<T>(),
          Gemm::stride(g.c));
}

}  // namespace

void blas_gemm(const Gemm& product) {
  if (product.c.dtype == FC_FLOAT32) return call_gemm<float>(cblas_sgemm, product);
  call_gemm<double>(cblas_dgemm, product);
}

LoadedBlas loaded_blas() {
  const std::string file = library_holding(reinterpret_cast<const void*>(&cblas_sgemm));
  const SharedLibrary library(file);
  if (void* describe = library.find("openblas_get_config")) {
    return {"openblas", reinterpret_cast<const char* (*)()>(describe)(), real_path(file)};
  }
  if (void* describe = library.find("MKL_Get_Version_String")) {
    char text[256] = {};
    reinterpret_cast<void (*)(char*, int)>(describe)(text, sizeof text - 1);
    return {"mkl", text, real_path(file)};
  }
  return {"unknown", "", real_path(file)};
}

}  // namespace forgecore::cpu
