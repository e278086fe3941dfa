/* The add-on forgecore-binconv: binary (+1/-1) convolution, using XNOR and popcount.
 *
 * Pack the filters once and each input as it comes, then convolve. Arrays are row-major and
 * contiguous. Any number of threads may call these functions at the same time.
 */
#ifndef FORGECORE_BINCONV_H
#define FORGECORE_BINCONV_H

#include <forgecore/forgecore.h>

/* How many 64-bit words hold the signs of one pixel. */
#define FC_BINCONV_WORDS(channels) (((channels) + 63) / 64)

/* `batch` and `filters` may be 0. A filter has at most 65535 weights, and the input, the filters
 * and the output each take less than 2 GiB. */
typedef struct fc_binconv_shape {
  int64_t batch;
  int64_t height;
  int64_t width;
  int64_t channels;
  int64_t filters;
  int64_t kernel_height;
  int64_t kernel_width;
  int64_t stride;
  int64_t padding; /* zeros on each of the four sides; they add nothing to a sum */
} fc_binconv_shape;

/* Packs pixels x channels values into pixels x FC_BINCONV_WORDS(channels) words. A value below 0
 * encodes -1 and sets bit c % 64 of word c / 64; any other encodes +1. Spare bits are 0. */
FC_API fc_status fc_binconv_pack(const float* values, int64_t pixels, int64_t channels,
                                 uint64_t* words);

/* Validates `shape`, and returns (size + 2 * padding - kernel size) / stride + 1 for each axis. */
FC_API fc_status fc_binconv_output_size(const fc_binconv_shape* shape, int64_t* height,
                                        int64_t* width);

/* Cross-correlates each image with each filter, as in neural networks. The sums are exact.
 *   input    batch x height x width pixels, packed
 *   filters  filters x kernel_height x kernel_width pixels, packed
 *   output   batch x output height x output width x filters */
FC_API fc_status fc_binconv_run(const fc_binconv_shape* shape, const uint64_t* input,
                                const uint64_t* filters, float* output);

/* The machine code that fc_binconv_run uses on this CPU: "avx2" or "baseline". */
FC_API const char* fc_binconv_kernel(void);

#endif
