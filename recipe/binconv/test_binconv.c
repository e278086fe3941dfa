/* Compares the convolution with a plain loop over the unpacked values, and tries bad shapes. */
#include <forgecore/addon.h>
#include <forgecore/binconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

typedef fc_binconv_shape Shape;
typedef float (*Fill)(void);

static int between(int low, int high) { return low + rand() % (high - low + 1); }
static float any_value(void) { return between(-3, 2) / 2.0f; }
static float positive(void) { return 1; }
static float negative(void) { return -1; }
static int sign(float value) { return value < 0 ? -1 : 1; }

static float* filled(int64_t count, Fill fill) {
  float* values = malloc(count * sizeof *values);
  for (int64_t i = 0; i < count; ++i) values[i] = fill();
  return values;
}

static uint64_t* packed(const float* values, int64_t pixels, int64_t channels) {
  uint64_t* words = malloc(pixels * FC_BINCONV_WORDS(channels) * sizeof *words);
  CHECK(fc_binconv_pack(values, pixels, channels, words) == FC_OK);
  return words;
}

static int plain_sum(const Shape* s, const float* image, const float* filter, int y, int x) {
  int sum = 0;
  for (int ky = 0; ky < s->kernel_height; ++ky) {
    for (int kx = 0; kx < s->kernel_width; ++kx) {
      const int64_t row = y * s->stride - s->padding + ky;
      const int64_t column = x * s->stride - s->padding + kx;
      if (row < 0 || row >= s->height || column < 0 || column >= s->width) continue;
      for (int c = 0; c < s->channels; ++c) {
        sum += sign(image[(row * s->width + column) * s->channels + c]) *
               sign(filter[(ky * s->kernel_width + kx) * s->channels + c]);
      }
    }
  }
  return sum;
}

static void check_exact(Shape s, Fill fill_input, Fill fill_filters) {
  int64_t height, width;
  CHECK(fc_binconv_output_size(&s, &height, &width) == FC_OK);
  CHECK(height == (s.height + 2 * s.padding - s.kernel_height) / s.stride + 1);
  CHECK(width == (s.width + 2 * s.padding - s.kernel_width) / s.stride + 1);
  const int64_t pixels = s.height * s.width, taps = s.kernel_height * s.kernel_width;
  const int64_t sums = s.batch * height * width * s.filters;
  float* input = filled(s.batch * pixels * s.channels, fill_input);
  float* filters = filled(s.filters * taps * s.channels, fill_filters);
  uint64_t* input_words = packed(input, s.batch * pixels, s.channels);
  uint64_t* filter_words = packed(filters, s.filters * taps, s.channels);
  float* output = filled(sums + 1, positive);
  output[sums] = 0.5f;

  CHECK(fc_binconv_run(&s, input_words, filter_words, output) == FC_OK);
  for (int64_t i = 0; i < sums; ++i) {
    const int64_t filter = i % s.filters, place = i / s.filters, image = place / width / height;
    CHECK(output[i] == plain_sum(&s, input + image * pixels * s.channels,
                                 filters + filter * taps * s.channels, place / width % height,
                                 place % width));
  }
  CHECK(output[sums] == 0.5f);
  free(input), free(filters), free(input_words), free(filter_words), free(output);
}

static void check_random_shapes(void) {
  const int sizes[] = {1, 3, 31, 32, 33, 63, 64, 65, 128, 130};
  for (int round = 0; round < 200; ++round) {
    Shape s = {.batch = between(1, 3), .height = between(1, 9), .width = between(1, 9)};
    s.channels = sizes[between(0, 9)];
    s.filters = sizes[between(0, 9)];
    s.stride = between(1, 3);
    s.padding = between(0, 3);
    s.kernel_height = between(1, s.height + s.padding);
    s.kernel_width = between(1, s.width + s.padding);
    check_exact(s, any_value, any_value);
  }
}

static void check_refused(Shape s, fc_status status, const char* words) {
  CHECK(fc_binconv_run(&s, NULL, NULL, NULL) == status);
  CHECK(strstr(fc_last_error(), words));
}

/* Shapes read: batch, height, width, channels, filters, kernel height and width, stride, padding.
 */
static void check_edges(void) {
  check_exact((Shape){0, 4, 4, 8, 2, 3, 3, 1, 0}, any_value, any_value);
  check_exact((Shape){2, 4, 4, 8, 0, 3, 3, 1, 0}, any_value, any_value);
  check_exact((Shape){1, 3, 5, 4369, 2, 3, 5, 1, 0}, positive, negative); /* 65535 mismatches */

  check_refused((Shape){1, 4, 4, 4096, 2, 4, 4, 1, 0}, FC_ERROR_LIMIT, "65535");
  check_refused((Shape){1, 4, 4, 8, 2, 3, 3, 0, 0}, FC_ERROR_SHAPE, "stride");
  check_refused((Shape){1, 4, 4, 8, 2, 3, 3, 1, -1}, FC_ERROR_SHAPE, "negative");
  check_refused((Shape){1, 2, 4, 8, 2, 3, 3, 1, 0}, FC_ERROR_SHAPE, "larger");
  check_refused((Shape){INT64_MAX, 4, 4, 8, 2, 3, 3, 1, 0}, FC_ERROR_LIMIT, "2 GiB");
  check_refused((Shape){1, 4, 4, 8, 2, 3, 3, 1, INT64_MAX}, FC_ERROR_LIMIT, "padded side");
  check_refused((Shape){1, 4, 4, 8, 2, 3, 3, 1, 0}, FC_ERROR_ARGUMENT, "null");
}

int main(void) {
  void* found;
  CHECK(fc_addon_symbol("binconv", "fc_binconv_run", &found) == FC_OK);
  CHECK(found == (void*)fc_binconv_run);

  const int avx2 = __builtin_cpu_supports("x86-64-v3") && !getenv("FORGECORE_BINCONV_BASELINE");
  CHECK(strcmp(fc_binconv_kernel(), avx2 ? "avx2" : "baseline") == 0);

  uint64_t word;
  CHECK(fc_binconv_pack((float[]){-2, 0, -0.0f, 3, -0.5f}, 1, 5, &word) == FC_OK && word == 0x11);

  check_random_shapes();
  check_edges();
  printf("the %s kernel equals the plain loop\n", fc_binconv_kernel());
}
