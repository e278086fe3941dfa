#include "tensor.h"

#include <algorithm>
#include <cmath>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "error.h"

namespace forgecore::image {
namespace {

constexpr int64_t kMaxSide = 16384;
constexpr int64_t kMaxScaledPixels = int64_t{1} << 30;  // as many as OpenCV decodes

int channels(const fc_image_options& options) { return options.color == FC_IMAGE_GREY ? 1 : 3; }

void require(bool condition, const char* message) {
  if (!condition) throw Error(FC_ERROR_ARGUMENT, message);
}

// IMREAD_COLOR gives 8-bit BGR for every kind of pixel, turned as the EXIF orientation says.
cv::Mat decode(const std::vector<unsigned char>& file) {
  cv::Mat image = cv::imdecode(file, cv::IMREAD_COLOR);
  if (image.empty()) {
    throw Error(FC_ERROR_FORMAT, "damaged, or not in an image format that OpenCV decodes");
  }
  return image;
}

cv::Mat scale(const cv::Mat& image, const fc_image_options& options) {
  const double rows = image.rows;
  const double cols = image.cols;
  const double factor = options.resize > 0 ? options.resize / std::min(rows, cols)
                                           : std::max(options.height / rows, options.width / cols);
  const int64_t height = std::llround(rows * factor);
  const int64_t width = std::llround(cols * factor);
  if (height * width > kMaxScaledPixels) {
    throw Error(FC_ERROR_LIMIT, "scaled to " + std::to_string(width) + " x " +
                                    std::to_string(height) + " it has more than 2^30 pixels");
  }
  // Bilinear sampling skips pixels when it shrinks, which turns fine patterns into false ones.
  cv::Mat scaled;
  cv::resize(image, scaled, cv::Size(width, height), 0, 0,
             factor < 1 ? cv::INTER_AREA : cv::INTER_LINEAR);
  return scaled;
}

cv::Mat crop(const cv::Mat& image, const fc_image_options& options) {
  return image(cv::Rect((image.cols - options.width) / 2, (image.rows - options.height) / 2,
                        options.width, options.height));
}

cv::Mat convert_color(const cv::Mat& bgr, const fc_image_options& options) {
  if (options.color == FC_IMAGE_BGR) return bgr;
  cv::Mat converted;
  cv::cvtColor(bgr, converted,
               options.color == FC_IMAGE_GREY ? cv::COLOR_BGR2GRAY : cv::COLOR_BGR2RGB);
  return converted;
}

void normalise(const cv::Mat& image, const fc_image_options& options, float* tensor) {
  const int depth = image.channels();
  const bool planar = options.layout == FC_IMAGE_NCHW;
  const int64_t channel_step = planar ? options.height * options.width : 1;
  const int64_t pixel_step = planar ? 1 : depth;
  for (int channel = 0; channel < depth; ++channel) {
    const float mean = options.mean[channel];
    const float stddev = options.stddev[channel];
    float* out = tensor + channel * channel_step;
    for (int y = 0; y < image.rows; ++y) {
      const unsigned char* row = image.ptr(y);
      for (int x = 0; x < image.cols; ++x) {
        out[(y * options.width + x) * pixel_step] =
            (row[x * depth + channel] / 255.0f - mean) / stddev;
      }
    }
  }
}

}  // namespace

void check_options(const fc_image_options& options) {
  const auto [shorter, longer] = std::minmax(options.height, options.width);
  require(shorter >= 1 && longer <= kMaxSide, "height and width must be between 1 and 16384");
  require(options.resize == 0 || (options.resize >= longer && options.resize <= kMaxSide),
          "resize must be 0, or between the crop's longer side and 16384");
  require(options.threads >= 0, "threads must not be negative");
  require(options.color >= FC_IMAGE_RGB && options.color <= FC_IMAGE_GREY,
          "color must be RGB, BGR or GREY");
  require(options.layout == FC_IMAGE_NCHW || options.layout == FC_IMAGE_NHWC,
          "layout must be NCHW or NHWC");
  for (int channel = 0; channel < channels(options); ++channel) {
    require(std::isfinite(options.mean[channel]), "each channel's mean must be finite");
    require(std::isnormal(options.stddev[channel]),
            "each channel's stddev must be finite and not 0");
  }
}

int64_t floats_per_image(const fc_image_options& options) {
  return channels(options) * options.height * options.width;
}

void write_tensor(const std::vector<unsigned char>& file, const fc_image_options& options,
                  float* tensor) try {
  normalise(convert_color(crop(scale(decode(file), options), options), options), options, tensor);
} catch (const cv::Exception& error) {
  if (error.code == cv::Error::StsNoMem) throw Error(FC_ERROR_MEMORY, error.err);
  if (error.func == "validateInputImageSize") {
    throw Error(FC_ERROR_LIMIT, "its size is past OpenCV's limit: " + error.err);
  }
  throw Error(FC_ERROR_FORMAT, "OpenCV cannot read it: " + error.err);
}

}  // namespace forgecore::image
