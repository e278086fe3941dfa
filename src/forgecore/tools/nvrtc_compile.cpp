// Compiles one CUDA source to PTX at build time, for the toolkit that conda-forge has no nvcc for.
// Usage: nvrtc_compile SOURCE ARCHITECTURE OUTPUT
#include <cstdio>
#include <fstream>
#include <iterator>
#include <string>

// That toolkit comes without headers too.
extern "C" {
int nvrtcCreateProgram(void** program, const char* source, const char* name, int header_count,
                       const char* const* headers, const char* const* header_names);
int nvrtcCompileProgram(void* program, int option_count, const char* const* options);
int nvrtcGetProgramLogSize(void* program, size_t* size);
int nvrtcGetProgramLog(void* program, char* log);
int nvrtcGetPTXSize(void* program, size_t* size);
int nvrtcGetPTX(void* program, char* ptx);
const char* nvrtcGetErrorString(int status);
}

namespace {

std::string fetch(void* program, int (*get_size)(void*, size_t*), int (*get)(void*, char*)) {
  size_t size = 0;
  if (get_size(program, &size) != 0) return "";
  std::string text(size, '\0');
  return get(program, text.data()) == 0 ? text.c_str() : "";
}

int fail(const std::string& message) {
  std::fprintf(stderr, "nvrtc_compile: %s\n", message.c_str());
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return fail("usage: nvrtc_compile SOURCE ARCHITECTURE OUTPUT");
  std::ifstream input(argv[1]);
  if (!input) return fail(std::string("cannot read ") + argv[1]);
  const std::string source(std::istreambuf_iterator<char>(input), {});

  const std::string architecture = std::string("--gpu-architecture=compute_") + argv[2];
  const char* options[] = {architecture.c_str(), "--std=c++11"};
  void* program = nullptr;
  // A fixed name keeps the build folder out of the PTX.
  int status = nvrtcCreateProgram(&program, source.c_str(), "kernels.cu", 0, nullptr, nullptr);
  if (status == 0) status = nvrtcCompileProgram(program, std::size(options), options);
  std::fputs(fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str(), stderr);
  if (status != 0) return fail(nvrtcGetErrorString(status));

  const std::string ptx = fetch(program, nvrtcGetPTXSize, nvrtcGetPTX);
  if (ptx.empty()) return fail("NVRTC gave no PTX");
  std::ofstream output(argv[3]);
  return output << ptx << std::flush ? 0 : fail(std::string("cannot write ") + argv[3]);
}
