// From an image file's bytes to its floats.
#pragma once

#include <forgecore/image.h>

#include <vector>

namespace forgecore::image {

// The functions below take only options that pass this check.
void check_options(const fc_image_options& options);

int64_t floats_per_image(const fc_image_options& options);

void write_tensor(const std::vector<unsigned char>& file, const fc_image_options& options,
                  float* tensor);

}  // namespace forgecore::image
