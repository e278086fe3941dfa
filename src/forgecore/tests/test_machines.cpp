// What this CUDA build does on each kind of machine. Usage: test_machines CUDA_VERSION
#include <fstream>
#include <iterator>

#include "expect.hpp"
#include "fake_driver.hpp"

using test::contains;

namespace {

constexpr char kServed[] = "";

struct Case {
  int driver, capability;
  const char *cuda10, *cuda12, *cuda13;  // the advice of each build
};

constexpr Case kCases[] = {
    {13000, 0, "cpuonly", "cpuonly", "cpuonly"},
    {10020, 21, "no CUDA build serves it", "no CUDA build serves it", "no CUDA build serves it"},
    {9020, 61, "update the driver to one for CUDA 10.0", "cuda100_", "cuda100_"},
    {11040, 35, kServed, "install 'forgecore=*=cuda100_*'", "install 'forgecore=*=cuda100_*'"},
    {11080, 80, "for CUDA 12.0 and install 'forgecore=*=cuda128_*'", "update the", "update the"},
    {12040, 90, "; install 'forgecore=*=cuda128_*'", kServed, "; install 'forgecore=*=cuda128_*'"},
    {13000, 70, kServed, kServed, "; install 'forgecore=*=cuda128_*'"},
    {13000, 75, kServed, kServed, kServed},
    {14000, 130, "; install 'forgecore=*=cuda130_*'", kServed, kServed},
};

void auto_uses_the_gpu_or_names_the_build_that_would(int major) {
  for (const Case& machine : kCases) {
    fake_machine = {machine.driver, machine.capability};
    const std::string advice = major == 10   ? machine.cuda10
                               : major == 12 ? machine.cuda12
                                             : machine.cuda13;
    const auto context = test::open(FC_BACKEND_AUTO);
    const std::string reason = fc_context_fallback_reason(context.get());
    test::expect(contains(reason, advice), "'" + reason + "' lacks '" + advice + "'", __LINE__);
    EXPECT(fc_context_backend(context.get()) ==
           (advice.empty() ? FC_BACKEND_CUDA : FC_BACKEND_CPU));
  }
}

void a_demanded_gpu_is_never_replaced() {
  fc_context* context = nullptr;
  fake_machine = {13000, 0};
  EXPECT_ERROR(fc_context_create(FC_BACKEND_CUDA, 0, &context), FC_ERROR_UNAVAILABLE, "no NVIDIA");
  fake_machine = {13000, 21};
  EXPECT_ERROR(fc_context_create(FC_BACKEND_CUDA, 0, &context), FC_ERROR_UNAVAILABLE, "too old");
  EXPECT_ERROR(fc_context_create(FC_BACKEND_CUDA, 1, &context), FC_ERROR_UNAVAILABLE, "no GPU 1");
}

void gpu_memory_is_checked_and_given_back() {
  fake_machine = {13000, 75};
  auto gpu = test::open(FC_BACKEND_CUDA);
  auto resident = cli::make<fc_matrix>(fc_matrix_create, gpu.get(), FC_FLOAT32, 2, 2);
  EXPECT_ERROR(fc_softmax(test::open(FC_BACKEND_CPU).get(), resident.get()), FC_ERROR_ARGUMENT,
               "another context");
  const cli::Array large(FC_FLOAT32, 1000, 1000);
  EXPECT_ERROR(fc_softmax(gpu.get(), large.handle()), FC_ERROR_MEMORY, "out of GPU memory");
  gpu.reset();
  EXPECT(fake_machine.resources > 0);
  resident.reset();
  EXPECT(fake_machine.resources == 0);
}

void cuda10_loads_the_nearest_ptx() {
  for (const auto& [capability, target] : {std::pair{37, "sm_35"}, {61, "sm_61"}, {90, "sm_75"}}) {
    fake_machine = {13000, capability};
    test::open(FC_BACKEND_CUDA);
    const char* ptx = static_cast<const char*>(fake_machine.loaded_image);
    EXPECT(contains(ptx, std::string(".target ") + target));
  }
}

void cuda10_never_opens_its_libraries_on_a_newer_gpu() {
  fake_machine = {13000, 80};
  const auto gpu = test::open(FC_BACKEND_CUDA);
  const cli::Array a(FC_FLOAT32, 1, 1), c(FC_FLOAT32, 1, 1);
  const int32_t offsets[] = {0, 0};
  const auto sparse =
      cli::make<fc_csr>(fc_csr_wrap, FC_FLOAT32, 1, 1, 0, offsets, nullptr, nullptr);
  EXPECT_ERROR(fc_gemm(gpu.get(), FC_AS_IS, FC_AS_IS, 1, a.handle(), a.handle(), 0, c.handle()),
               FC_ERROR_UNAVAILABLE, "too new");
  EXPECT_ERROR(fc_spmm(gpu.get(), sparse.get(), a.handle(), c.handle()), FC_ERROR_UNAVAILABLE,
               "too new");
  EXPECT_ERROR(fc_random(gpu.get(), FC_UNIFORM, 0, c.handle()), FC_ERROR_UNAVAILABLE, "too new");
  EXPECT(fc_softmax(gpu.get(), c.handle()) == FC_OK && fake_machine.launches == 1);
  EXPECT(contains(test::info(FC_FORMAT_TEXT), "not opened"));

  std::ifstream file("/proc/self/maps");
  const std::string loaded(std::istreambuf_iterator<char>(file), {});
  EXPECT(contains(loaded, "libforgecore"));
  for (const char* name : {"libcublas", "libcusparse", "libcurand"})
    EXPECT(!contains(loaded, name));
}

void info_describes_the_gpu_without_nvml() {
  fake_machine = {12040, 90};
  EXPECT(contains(test::info(FC_FORMAT_JSON),
                  R"("driver": "12.4", "devices": [{"name": "Fake \u0022GPU\u0022", )"
                  R"("capability": "9.0", "total_bytes": 1048576, "free_bytes": null)"));
}

}  // namespace

int main(int, char** argv) {
  const int major = std::atoi(argv[1]);
  auto_uses_the_gpu_or_names_the_build_that_would(major);
  a_demanded_gpu_is_never_replaced();
  gpu_memory_is_checked_and_given_back();
  if (major == 10) {
    cuda10_loads_the_nearest_ptx();
    cuda10_never_opens_its_libraries_on_a_newer_gpu();
  }
  info_describes_the_gpu_without_nvml();
  return test::exit_status;
}
