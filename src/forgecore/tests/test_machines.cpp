// What this CUDA build does on each kind of machine. Usage: test_machines CUDA_VERSION
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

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

// The core keeps a library once it has loaded, so a test of loading needs a process to itself.
template <class Test>
void in_a_new_process(Test run) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    run();
    std::fflush(stdout);
    _exit(test::exit_status);  // with no leak check, which OpenMP fails after a fork
  }
  int status = 0;
  EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

void expect_fallback(std::initializer_list<std::string> phrases) {
  const auto context = test::open(FC_BACKEND_AUTO);
  const std::string reason = fc_context_fallback_reason(context.get());
  for (const std::string& words : phrases) {
    test::expect(contains(reason, words), "'" + reason + "' lacks '" + words + "'", __LINE__);
  }
  EXPECT(fc_context_backend(context.get()) == FC_BACKEND_CPU);
  EXPECT(fake_machine.resources == 0);
  cli::Array a(FC_FLOAT32, 1, 1), c(FC_FLOAT32, 1, 1);
  a.set(0, 3);
  EXPECT(fc_gemm(context.get(), FC_AS_IS, FC_AS_IS, 1, a.handle(), a.handle(), 0, c.handle()) ==
         FC_OK);
  EXPECT(c[0] == 9);
}

void auto_falls_back_if_a_library_does_not_load(int major) {
  std::ofstream("not_a_library.so") << std::string(100, 'x');
  for (const auto& library :
       {std::pair{"cuBLAS", "libcublas"}, {"cuSPARSE", "libcusparse"}, {"cuRAND", "libcurand"}}) {
    for (const auto& fault : {std::pair{"./absent.so", "cannot open shared object file"},
                              {"./not_a_library.so", "invalid ELF header"},
                              {"libm.so.6", "lacks the symbol"}}) {
      in_a_new_process([&] {
        fake_machine = {13000, 75, library.second, fault.first};
        expect_fallback(
            {std::string(library.first) + " does not load", fault.second,
             std::string("reinstall ") + (major == 10 ? "cudatoolkit" : library.second)});
        fake_machine.broken_library = "";
        EXPECT(fc_context_backend(test::open(FC_BACKEND_AUTO).get()) == FC_BACKEND_CUDA);
        EXPECT(fake_machine.resources == 0);
      });
    }
  }
}

void auto_falls_back_if_the_driver_or_a_library_fails(int major) {
  for (const auto& [function, words] :
       {std::pair{"cuInit", "no NVIDIA driver"},
        {"cuDevicePrimaryCtxRetain", "failed with status 1"},
        {"cuModuleLoadData", "failed with status 1"},
        {"cuStreamSynchronize", "cuBLAS does not work"},
        {"cublasCreate_v2", "cuBLAS does not work"},
        {"cublasSgemm_v2", "cuBLAS does not work"},
        {"cusparseCreate", "cuSPARSE does not work"},
        {major == 10 ? "cusparseSgemmi" : "cusparseSpMM", "cuSPARSE does not work"},
        {"curandCreateGenerator", "cuRAND does not work"},
        {"curandGenerateUniform", "cuRAND does not work"}}) {
    fake_machine = {13000, 75};
    fake_machine.failing_function = function;
    expect_fallback({function, words});
  }
  fake_machine.failing_function = "cublasCreate_v2";
  fake_machine.failure = 3;
  expect_fallback({"cuBLAS", "out of GPU memory"});
}

void a_demanded_gpu_needs_only_the_libraries_that_it_uses() {
  fake_machine = {13000, 75, "libcublas", "./absent.so"};
  const auto gpu = test::open(FC_BACKEND_CUDA);
  EXPECT(fake_machine.libraries_opened == 0);
  const cli::Array a(FC_FLOAT32, 1, 1), c(FC_FLOAT32, 1, 1);
  EXPECT(fc_softmax(gpu.get(), c.handle()) == FC_OK && fake_machine.launches == 1);
  EXPECT_ERROR(fc_gemm(gpu.get(), FC_AS_IS, FC_AS_IS, 1, a.handle(), a.handle(), 0, c.handle()),
               FC_ERROR_UNAVAILABLE, "cannot open shared object file");
}

void both_back_ends_take_unsorted_and_repeated_entries() {
  const struct {
    std::vector<int32_t> offsets, columns;
    std::vector<double> product;  // of the values 1, 2, 3... and the column (1, 100)
  } cases[] = {
      {{0, 2, 2, 3}, {0, 1, 1}, {201, 0, 300}},
      {{0, 2, 2, 4}, {1, 0, 1, 0}, {102, 0, 304}},
      {{0, 1, 1, 3}, {0, 1, 1}, {1, 0, 500}},
      {{0, 2, 2, 7}, {1, 0, 1, 0, 1, 0, 1}, {102, 0, 1510}},  // more entries than elements
  };
  fake_machine = {13000, 75};
  for (const fc_backend backend : {FC_BACKEND_CPU, FC_BACKEND_CUDA}) {
    const auto context = test::open(backend);
    for (const fc_dtype dtype : {FC_FLOAT32, FC_FLOAT64}) {
      for (const auto& [offsets, columns, product] : cases) {
        cli::Array values(dtype, 1, columns.size()), b(dtype, 2, 1), c(dtype, 3, 1);
        for (int i = 0; i < values.size(); ++i) values.set(i, i + 1);
        b.set(0, 1);
        b.set(1, 100);
        const auto a = cli::make<fc_csr>(fc_csr_wrap, dtype, 3, 2, values.size(), offsets.data(),
                                         columns.data(), values.data());
        EXPECT(fc_spmm(context.get(), a.get(), b.handle(), c.handle()) == FC_OK);
        EXPECT((std::vector{c[0], c[1], c[2]} == product));
      }
    }
  }
  EXPECT(fake_machine.resources == 0);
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
  EXPECT(fc_context_backend(test::open(FC_BACKEND_AUTO).get()) == FC_BACKEND_CPU);
  EXPECT(fake_machine.libraries_opened == 0);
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
  // These come first, while this process has loaded no library that its children would inherit.
  auto_falls_back_if_a_library_does_not_load(major);
  in_a_new_process(a_demanded_gpu_needs_only_the_libraries_that_it_uses);
  if (major == 10) in_a_new_process(cuda10_never_opens_its_libraries_on_a_newer_gpu);

  auto_uses_the_gpu_or_names_the_build_that_would(major);
  auto_falls_back_if_the_driver_or_a_library_fails(major);
  both_back_ends_take_unsorted_and_repeated_entries();
  a_demanded_gpu_is_never_replaced();
  gpu_memory_is_checked_and_given_back();
  if (major == 10) cuda10_loads_the_nearest_ptx();
  info_describes_the_gpu_without_nvml();
  return test::exit_status;
}
