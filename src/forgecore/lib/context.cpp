#include "context.hpp"

#include "build_info.hpp"
#include "cpu/cpu.hpp"
#include "cuda/cuda.hpp"
#include "error.hpp"

using namespace forgecore;

namespace {

fc_context best_context(int device) {
  if (!kBuild.cuda) return {cpu::make_backend(), ""};
  try {
    return {cuda::make_backend(device, cuda::Need::kEverything), ""};
  } catch (const Error& error) {
    return {cpu::make_backend(), error.what()};
  }
}

fc_context make_context(fc_backend backend, int device) {
  if (backend == FC_BACKEND_CPU) return {cpu::make_backend(), ""};
  if (backend == FC_BACKEND_CUDA) return {cuda::make_backend(device, cuda::Need::kKernels), ""};
  return best_context(device);
}

}  // namespace

const char* fc_version() { return kBuild.version; }

int fc_has_backend(fc_backend backend) {
  if (backend == FC_BACKEND_CUDA) return kBuild.cuda != nullptr;
  return backend == FC_BACKEND_CPU || backend == FC_BACKEND_AUTO;
}

fc_status fc_context_create(fc_backend backend, int device, fc_context** context) {
  return guarded([&] {
    fc_context*& result = cleared(context, "context");
    require_enum(backend, FC_BACKEND_CUDA, "back end");
    if (device < 0) throw Error(FC_ERROR_ARGUMENT, "the device number is negative");
    result = new fc_context(make_context(backend, device));
  });
}

void fc_context_destroy(fc_context* context) { delete context; }

fc_backend fc_context_backend(const fc_context* context) {
  return context ? context->backend->kind() : FC_BACKEND_CPU;
}

const char* fc_context_fallback_reason(const fc_context* context) {
  return context ? context->fallback_reason.c_str() : "";
}
