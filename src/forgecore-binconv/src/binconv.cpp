// The C API: checks shapes, and calls the machine code that generator.cpp wrote for this CPU.
#include <HalideRuntime.h>
#include <forgecore/addon.h>
#include <forgecore/binconv.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "binconv_avx2.h"
#include "binconv_baseline.h"

namespace {

constexpr int64_t kMaxWeights = UINT16_MAX;  // the generator counts mismatches in 16 bits
constexpr int64_t kMaxBytes = INT32_MAX;     // Halide indexes buffers with 32 bits

using Extents = std::array<int64_t, 4>;  // innermost first

// Halide's description of the caller's contiguous array.
class Buffer {
 public:
  template <typename T>
  Buffer(const T* data, const Extents& extents) {
    int32_t stride = 1;
    for (size_t index = 0; index < extents.size(); ++index) {
      dimensions_[index] = {0, static_cast<int32_t>(extents[index]), stride};
      stride *= dimensions_[index].extent;
    }
    buffer_.host = reinterpret_cast<uint8_t*>(const_cast<T*>(data));
    buffer_.type = halide_type_of<T>();
    buffer_.dimensions = dimensions_.size();
    buffer_.dim = dimensions_.data();
  }
  Buffer(const Buffer&) = delete;

  halide_buffer_t* get() { return &buffer_; }

 private:
  std::array<halide_dimension_t, 4> dimensions_;
  halide_buffer_t buffer_{};
};

int64_t output_side(const fc_binconv_shape& s, int64_t side, int64_t kernel_side) {
  return (side + 2 * s.padding - kernel_side) / s.stride + 1;
}

Extents input_extents(const fc_binconv_shape& s) {
  return {8 * FC_BINCONV_WORDS(s.channels), s.width, s.height, s.batch};
}

Extents filter_extents(const fc_binconv_shape& s) {
  return {8 * FC_BINCONV_WORDS(s.channels), s.kernel_width, s.kernel_height, s.filters};
}

Extents output_extents(const fc_binconv_shape& s) {
  return {s.filters, output_side(s, s.width, s.kernel_width),
          output_side(s, s.height, s.kernel_height), s.batch};
}

// In floating point, where it cannot overflow.
double product(const Extents& extents) {
  return 1.0 * extents[0] * extents[1] * extents[2] * extents[3];
}

fc_status check_shape(const fc_binconv_shape& s) {
  if (std::min({s.height, s.width, s.channels, s.kernel_height, s.kernel_width, s.stride}) < 1) {
    return fc_set_error(FC_ERROR_SHAPE,
                        "height, width, channels, kernel size and stride must be at least 1");
  }
  if (std::min({s.batch, s.filters, s.padding}) < 0) {
    return fc_set_error(FC_ERROR_SHAPE, "batch, filters and padding must not be negative");
  }
  if (product({s.channels, s.kernel_width, s.kernel_height, 1}) > kMaxWeights) {
    return fc_set_error(FC_ERROR_LIMIT, "a filter may have at most 65535 weights");
  }
  if (std::max(s.height, s.width) + 2.0 * s.padding + s.stride > INT32_MAX) {
    return fc_set_error(FC_ERROR_LIMIT, "a padded side plus the stride must be less than 2^31");
  }
  if (s.kernel_height > s.height + 2 * s.padding || s.kernel_width > s.width + 2 * s.padding) {
    return fc_set_error(FC_ERROR_SHAPE, "the kernel is larger than the padded image");
  }
  if (std::max({product(input_extents(s)), product(filter_extents(s)),
                product(output_extents(s)) * sizeof(float)}) > kMaxBytes) {
    return fc_set_error(
        FC_ERROR_LIMIT,
        "input, filters and output must each take less than 2 GiB: split the batch");
  }
  return FC_OK;
}

// Halide's AVX2 code also uses FMA and BMI2, which together make the level x86-64-v3.
bool use_avx2() {
  const char* baseline = std::getenv("FORGECORE_BINCONV_BASELINE");
  return __builtin_cpu_supports("x86-64-v3") && !(baseline && baseline[0] == '1');
}

fc_status halide_failure(int code) {
  if (code == halide_error_code_out_of_memory) {
    return fc_set_error(FC_ERROR_MEMORY, "out of memory");
  }
  char message[64];
  std::snprintf(message, sizeof message, "the convolution failed with Halide's error %d", code);
  return fc_set_error(FC_ERROR_RUNTIME, message);
}

uint64_t pack_word(const float* values, int64_t count) {
  uint64_t word = 0;
  for (int64_t bit = 0; bit < count; ++bit) word |= uint64_t{values[bit] < 0} << bit;
  return word;
}

}  // namespace

// Replaces the Halide runtime's own handler, which aborts. The error's code still comes back.
extern "C" void halide_error(void*, const char*) {}

FC_DEFINE_ADDON(binconv)

fc_status fc_binconv_pack(const float* values, int64_t pixels, int64_t channels, uint64_t* words) {
  if (pixels < 0 || channels < 1) {
    return fc_set_error(FC_ERROR_SHAPE, "pixels must be at least 0, and channels at least 1");
  }
  if (pixels > 0 && (!values || !words)) {
    return fc_set_error(FC_ERROR_ARGUMENT, "values or words is null");
  }
  for (int64_t pixel = 0; pixel < pixels; ++pixel, values += channels) {
    for (int64_t first = 0; first < channels; first += 64) {
      *words++ = pack_word(values + first, std::min<int64_t>(64, channels - first));
    }
  }
  return FC_OK;
}

fc_status fc_binconv_output_size(const fc_binconv_shape* shape, int64_t* height, int64_t* width) {
  if (!shape || !height || !width) {
    return fc_set_error(FC_ERROR_ARGUMENT, "shape, height or width is null");
  }
  if (const fc_status status = check_shape(*shape)) return status;
  *height = output_side(*shape, shape->height, shape->kernel_height);
  *width = output_side(*shape, shape->width, shape->kernel_width);
  return FC_OK;
}

fc_status fc_binconv_run(const fc_binconv_shape* shape, const uint64_t* input,
                         const uint64_t* filters, float* output) {
  if (!shape) return fc_set_error(FC_ERROR_ARGUMENT, "shape is null");
  if (const fc_status status = check_shape(*shape)) return status;
  if (shape->batch == 0 || shape->filters == 0) return FC_OK;
  if (!input || !filters || !output) {
    return fc_set_error(FC_ERROR_ARGUMENT, "input, filters or output is null");
  }
  Buffer input_bytes(reinterpret_cast<const uint8_t*>(input), input_extents(*shape));
  Buffer filter_bytes(reinterpret_cast<const uint8_t*>(filters), filter_extents(*shape));
  Buffer sums(output, output_extents(*shape));
  const auto convolve = use_avx2() ? binconv_avx2 : binconv_baseline;
  const int code = convolve(input_bytes.get(), filter_bytes.get(), shape->channels, shape->stride,
                            shape->padding, sums.get());
  return code == 0 ? FC_OK : halide_failure(code);
}

const char* fc_binconv_kernel(void) { return use_avx2() ? "avx2" : "baseline"; }
