// The CUDA back end. It uses the driver API alone, so one source serves CUDA 10.0 to 13.0.
#include <algorithm>

#include "cuda/api.hpp"
#include "cuda/devices.hpp"
#include "cuda/routines.hpp"
#include "error.hpp"
#include "matrix.hpp"

namespace forgecore::cuda {
namespace {

constexpr unsigned kMaxThreads = 256;  // the size of kernels.cu's shared array
constexpr unsigned kWarp = 32;
constexpr int64_t kMaxBlocks = 65535;  // kernels stride over what is left
constexpr Handle kDefaultStream = nullptr;

// The device's primary context, which we share with any other CUDA code in the process.
class PrimaryContext {
 public:
  explicit PrimaryContext(int device) : device_(device) {
    opened<Driver>().retain_context(&handle_, device);
  }
  PrimaryContext(const PrimaryContext&) = delete;
  ~PrimaryContext() { opened<Driver>().release_context.unchecked(device_); }
  Handle handle() const { return handle_; }

 private:
  int device_;
  Handle handle_ = nullptr;
};

// Makes our context current for one scope, and then gives the thread its own back. It does not
// throw, as destructors use it; if it fails, so does the next call to the driver.
class Current {
 public:
  explicit Current(const PrimaryContext& context) noexcept
      : pushed_(opened<Driver>().push_context.unchecked(context.handle()) == 0) {}
  Current(const Current&) = delete;
  ~Current() {
    Handle popped;
    if (pushed_) opened<Driver>().pop_context.unchecked(&popped);
  }

 private:
  bool pushed_;
};

const void* newest_image_for(int capability) {
  const void* newest = nullptr;
  for (const KernelImage& image : kToolkit.images) {
    if (image.oldest_gpu <= capability) newest = image.data;
  }
  return newest;
}

// The softmax kernel halves its block in each step, so this is a power of two.
unsigned threads_for_row(int64_t cols) {
  unsigned threads = kWarp;
  while (threads < cols && threads < kMaxThreads) threads *= 2;
  return threads;
}

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(Gpu gpu) : gpu_(std::move(gpu)), context_(gpu_.handle) {
    const Current current(context_);
    module_ =
        make_owned(driver_.load_module, driver_.unload_module, newest_image_for(gpu_.capability));
  }

  ~CudaBackend() override {
    const Current current(context_);
    cusparse_.reset();
    cublas_.reset();
    module_.reset();
  }

  fc_backend kind() const override { return FC_BACKEND_CUDA; }

  void* allocate(size_t bytes) override {
    const Current current(context_);
    void* data = nullptr;
    driver_.allocate(&data, bytes);
    return data;
  }

  void release(void* data) noexcept override {
    const Current current(context_);
    driver_.free.unchecked(data);
  }

  void zero(const Dense& x) override {
    const Current current(context_);
    driver_.set_bytes(x.data, 0, x.bytes());
  }

  void copy(const void* from, void* to, size_t bytes) override {
    const Current current(context_);
    driver_.copy(to, from, bytes);
  }

  void synchronize() override {
    const Current current(context_);
    driver_.synchronize_stream(kDefaultStream);
  }

  void gemm(const Gemm& product) override {
    require_libraries();
    const Current current(context_);
    cublas_gemm(session<Cublas>(cublas_), product);
  }

  void spmm(const Sparse& a, const Dense& b, const Dense& c) override {
    require_libraries();
    const Current current(context_);
    cusparse_spmm(*this, session<Cusparse>(cusparse_), a, b, c);
  }

  void random(fc_distribution distribution, uint64_t seed, const Dense& x) override {
    require_libraries();
    const Current current(context_);
    curand_fill(*this, distribution, seed, x);
  }

  void bias_activation(const Dense& bias, fc_activation activation, const Dense& x) override {
    launch(x.dtype == FC_FLOAT32 ? "bias_activation_f32" : "bias_activation_f64",
           (x.size() + kMaxThreads - 1) / kMaxThreads, kMaxThreads, x.data, bias.data, x.size(),
           x.cols, static_cast<int>(activation));
  }

  void softmax(const Dense& x) override {
    launch(x.dtype == FC_FLOAT32 ? "softmax_f32" : "softmax_f64", x.rows, threads_for_row(x.cols),
           x.data, x.rows, x.cols);
  }

 private:
  // Comes before a library is even opened: on too new a GPU, CUDA 10.0's report success for wrong
  // results.
  void require_libraries() const {
    if (!gpu_.library_problem.empty()) throw Error(FC_ERROR_UNAVAILABLE, gpu_.library_problem);
  }

  template <class Table>
  Handle session(Owned& slot) {
    if (!slot) slot = make_owned(opened<Table>().create, opened<Table>().destroy);
    return slot.get();
  }

  template <class... Args>
  void launch(const char* name, int64_t blocks, unsigned threads, Args... args) {
    const Current current(context_);
    Handle kernel = nullptr;
    driver_.kernel(&kernel, module_.get(), name);
    void* arguments[] = {&args...};
    driver_.launch(kernel, std::min(blocks, kMaxBlocks), 1, 1, threads, 1, 1, 0, kDefaultStream,
                   arguments, nullptr);
  }

  const Driver& driver_ = opened<Driver>();
  Gpu gpu_;
  PrimaryContext context_;
  Owned module_, cublas_, cusparse_;
};

// A library may fail to load, to start, or to find code for this GPU, and only using it shows all
// three. So each does the smallest piece of work that it can.
void try_libraries(const std::shared_ptr<Backend>& gpu) {
  const auto attempt = [&](const std::string& name, const char* package, auto work) {
    try {
      work();
      gpu->synchronize();
    } catch (const Error& error) {
      const std::string cause = std::string(" (") + error.what() + ")";
      throw Error(FC_ERROR_UNAVAILABLE, error.status() == FC_ERROR_UNAVAILABLE
                                            ? name + " does not load" + cause + "; reinstall " +
                                                  (kToolkit.bundle ? kToolkit.bundle : package)
                                            : name + " does not work on this GPU" + cause);
    }
  };
  const fc_matrix input = allocate_matrix(gpu, FC_FLOAT32, 1, 1);
  const fc_matrix output = allocate_matrix(gpu, FC_FLOAT32, 1, 1);
  gpu->zero(input.view);
  const int32_t offsets[] = {0, 1}, column = 0;
  const float value = 1;
  const SparseOperand sparse(
      *gpu, {{FC_FLOAT32, 1, 1, 1, offsets, &column, &value}, ColumnOrder::kAscending});

  attempt("cuBLAS", "libcublas", [&] { gpu->gemm({input.view, input.view, output.view}); });
  attempt("cuSPARSE", "libcusparse", [&] { gpu->spmm(sparse.view(), input.view, output.view); });
  attempt("cuRAND", "libcurand", [&] { gpu->random(FC_UNIFORM, 0, output.view); });
}

}  // namespace

std::shared_ptr<Backend> make_backend(int device, Need need) {
  std::shared_ptr<Backend> gpu = std::make_shared<CudaBackend>(usable_gpu(device, need));
  if (need == Need::kEverything) try_libraries(gpu);
  return gpu;
}

}  // namespace forgecore::cuda
