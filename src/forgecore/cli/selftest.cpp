// Runs the checks on each back end. What cannot run here is reported as skipped, never as passed,
// in a line that starts with "SKIPPED GPU".
#include <cstdio>

#include "checks.hpp"
#include "commands.hpp"

namespace cli {
namespace {

class Report {
 public:
  // Runs one step and says how it went.
  template <class Step>
  bool attempt(const std::string& name, bool may_skip, Step step) {
    try {
      step();
      return true;
    } catch (const Failure& failure) {
      const bool skip = may_skip && failure.status == FC_ERROR_UNAVAILABLE;
      ++(skip ? skipped_ : failed_);
      print(skip ? "SKIPPED" : "FAILED", name + ": " + failure.what());
      return false;
    }
  }

  void pass(const std::string& name) {
    ++passed_;
    print("ok", name);
  }

  Exit close() const {
    std::printf("%d passed, %d failed, %d skipped\n", passed_, failed_, skipped_);
    return failed_ == 0 ? kFine : kFailed;
  }

 private:
  static void print(const char* verdict, const std::string& text) {
    std::printf("%-7s %s\n", verdict, text.c_str());
    std::fflush(stdout);
  }

  int passed_ = 0, failed_ = 0, skipped_ = 0;
};

void test_backend(fc_backend backend, const Options& options, Report& report) {
  const std::string place = backend == FC_BACKEND_CUDA ? "GPU" : "CPU";
  const bool may_skip = backend == FC_BACKEND_CUDA && options.backend == FC_BACKEND_AUTO;
  Handle<fc_context> context;
  const auto open = [&] { context = make<fc_context>(fc_context_create, backend, options.device); };
  if (!report.attempt(place + " checks", may_skip, open)) return;

  for (const Check& check : kChecks) {
    for (const fc_dtype dtype : {FC_FLOAT32, FC_FLOAT64}) {
      const std::string name = place + " " + check.name + " " + dtype_name(dtype);
      if (report.attempt(name, may_skip, [&] { check.run(context.get(), dtype); }))
        report.pass(name);
    }
  }
}

// Whichever back end the library picks, no operation may be unavailable on it.
void test_automatic_choice(const Options& options, Report& report) {
  std::string name = "auto";
  const auto run = [&] {
    const auto context = make<fc_context>(fc_context_create, FC_BACKEND_AUTO, options.device);
    const std::string reason = fc_context_fallback_reason(context.get());
    const bool on_gpu = fc_context_backend(context.get()) == FC_BACKEND_CUDA;
    name += on_gpu ? " uses the GPU" : " uses the CPU: " + reason;
    if (!on_gpu && reason.empty()) throw Failure(FC_ERROR_RUNTIME, "it gives no reason");
    for (const Check& check : kChecks) check.run(context.get(), FC_FLOAT32);
  };
  if (report.attempt(name, false, run)) report.pass(name);
}

}  // namespace

Exit selftest(const Options& options) {
  Report report;
  for (const fc_backend backend : {FC_BACKEND_CPU, FC_BACKEND_CUDA}) {
    const bool wanted =
        options.backend == FC_BACKEND_AUTO ? fc_has_backend(backend) : options.backend == backend;
    if (wanted) test_backend(backend, options, report);
  }
  if (options.backend == FC_BACKEND_AUTO && fc_has_backend(FC_BACKEND_CUDA)) {
    test_automatic_choice(options, report);
  }
  return report.close();
}

}  // namespace cli
