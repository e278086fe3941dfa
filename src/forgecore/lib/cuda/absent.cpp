// Stands in for this whole folder in a CPU-only build.
#include "cuda/cuda.hpp"
#include "error.hpp"

namespace forgecore::cuda {
namespace {

constexpr char kReason[] =
    "this is the CPU-only build; for an NVIDIA GPU, install 'forgecore=*=cuda*' without cpuonly";

}  // namespace

std::shared_ptr<Backend> make_backend(int, Need) { throw Error(FC_ERROR_UNAVAILABLE, kReason); }

Survey survey() {
  Survey result;
  result.problem = kReason;
  return result;
}

}  // namespace forgecore::cuda
