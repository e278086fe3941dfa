// Times fc_binconv_run against a plain popcount loop on the same packed data. See binconv.sh.
#include <forgecore/binconv.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <stdexcept>
#include <vector>

namespace {

constexpr int kRounds = 21;

using Shape = fc_binconv_shape;
using Words = std::vector<uint64_t>;

void check(fc_status status) {
  if (status != FC_OK) throw std::runtime_error(fc_last_error());
}

// Every shape here fills its words, so there are no spare bits to clear.
Words random_signs(int64_t count) {
  static std::mt19937_64 random;
  Words words(count / 64);
  std::generate(words.begin(), words.end(), std::ref(random));
  return words;
}

int plain_sum(const Shape& s, const uint64_t* image, const uint64_t* filter, int64_t y, int64_t x) {
  const int64_t words = FC_BINCONV_WORDS(s.channels);
  int sum = 0;
  for (int64_t ky = 0; ky < s.kernel_height; ++ky) {
    for (int64_t kx = 0; kx < s.kernel_width; ++kx) {
      const int64_t row = y * s.stride - s.padding + ky;
      const int64_t column = x * s.stride - s.padding + kx;
      if (row < 0 || row >= s.height || column < 0 || column >= s.width) continue;
      const uint64_t* a = image + (row * s.width + column) * words;
      const uint64_t* b = filter + (ky * s.kernel_width + kx) * words;
      int mismatches = 0;
      for (int64_t i = 0; i < words; ++i) mismatches += __builtin_popcountll(a[i] ^ b[i]);
      sum += s.channels - 2 * mismatches;
    }
  }
  return sum;
}

void plain_loop(const Shape& s, const Words& input, const Words& filters, float* output) {
  int64_t height, width;
  check(fc_binconv_output_size(&s, &height, &width));
  const size_t image_words = input.size() / s.batch;
  const size_t filter_words = filters.size() / s.filters;
  for (int64_t n = 0; n < s.batch; ++n) {
    for (int64_t y = 0; y < height; ++y) {
      for (int64_t x = 0; x < width; ++x) {
        for (int64_t f = 0; f < s.filters; ++f) {
          *output++ = plain_sum(s, &input[n * image_words], &filters[f * filter_words], y, x);
        }
      }
    }
  }
}

template <typename Work>
double milliseconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

double median(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

void compare(const Shape& s) {
  int64_t height, width;
  check(fc_binconv_output_size(&s, &height, &width));
  const Words input = random_signs(s.batch * s.height * s.width * s.channels);
  const Words filters = random_signs(s.filters * s.kernel_height * s.kernel_width * s.channels);
  std::vector<float> expected(s.batch * height * width * s.filters), actual(expected.size());

  std::vector<double> plain, halide;
  for (int round = 0; round < kRounds; ++round) {
    plain.push_back(milliseconds([&] { plain_loop(s, input, filters, expected.data()); }));
    halide.push_back(milliseconds(
        [&] { check(fc_binconv_run(&s, input.data(), filters.data(), actual.data())); }));
  }
  if (actual != expected) throw std::runtime_error("the two results differ");
  std::printf("%2ld x %2ld x %3ld  %8.2f  %9.2f  %5.1f\n", s.height, s.width, s.channels,
              median(plain), median(halide), median(plain) / median(halide));
}

}  // namespace

int main() {
  std::printf("%-13s  plain ms  Halide ms  ratio  (%s)\n", "layer", fc_binconv_kernel());
  // The 3 x 3 layers of ResNet-18's four stages, for a batch of 8.
  for (int64_t side = 56, channels = 64; channels <= 512; side /= 2, channels *= 2) {
    compare({8, side, side, channels, channels, 3, 3, 1, 1});
  }
}
