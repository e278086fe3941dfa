// The convolution as a Halide generator. It runs during the build and writes the machine code
// that binconv.cpp calls. Halide lists a buffer's dimensions from the innermost outwards.
#include <Halide.h>

namespace {

using namespace Halide;

constexpr int kBytesPerWord = 8;

class BinaryConvolution : public Generator<BinaryConvolution> {
 public:
  Input<Buffer<uint8_t, 4>> input{"input"};      // byte, x, y, image
  Input<Buffer<uint8_t, 4>> filters{"filters"};  // byte, x, y, filter
  Input<int> channels{"channels"};
  Input<int> stride{"stride"};
  Input<int> padding{"padding"};
  Output<Buffer<float, 4>> output{"output"};  // filter, x, y, image

  void generate() {
    for (int dimension = 0; dimension < 4; ++dimension) {
      input.dim(dimension).set_min(0);
      filters.dim(dimension).set_min(0);
      output.dim(dimension).set_min(0);
    }
    const Expr width = input.dim(1).extent();
    const Expr height = input.dim(2).extent();
    const Expr kernel_width = filters.dim(1).extent();
    const Expr kernel_height = filters.dim(2).extent();
    const Expr left = x * stride - padding;
    const Expr top = y * stride - padding;

    // Each lane of a vector serves one filter, so no sum ever crosses lanes.
    weights(lane, byte, x, y, block) =
        filters(byte, x, y, min(block * lanes() + lane, filters.dim(3).max()));

    // Taps that fall on the padding are skipped, which is what multiplying by zero does.
    tap = RDom(0, input.dim(0).extent() / kBytesPerWord, 0, kernel_width, 0, kernel_height);
    const Expr column = left + tap.y;
    const Expr row = top + tap.z;
    tap.where(column >= 0 && column < width && row >= 0 && row < height);
    mismatches(lane, block, x, y, image) +=
        cast<uint16_t>(word_mismatches(clamp(column, 0, width - 1), clamp(row, 0, height - 1)));

    const Expr products =
        overlap(left, kernel_width, width) * overlap(top, kernel_height, height) * channels;
    const Expr negative = mismatches(filter % lanes(), filter / lanes(), x, y, image);
    output(filter, x, y, image) = cast<float>(products - 2 * cast<int>(negative));
  }

  void schedule() {
    const Var task{"task"};
    output.split(filter, block, lane, lanes(), TailStrategy::GuardWithIf)
        .reorder(lane, x, block, y, image)
        .vectorize(lane)
        .fuse(y, image, task)
        .parallel(task);
    weights.compute_root().bound(lane, 0, lanes()).parallel(block);
    mismatches.compute_at(output, x).bound(lane, 0, lanes()).vectorize(lane);
    mismatches.update().reorder(lane, tap.x, tap.y, tap.z).vectorize(lane);
  }

 private:
  // Two vectors of filters share each input byte that is broadcast.
  int lanes() const { return 2 * natural_vector_size<uint8_t>(); }

  // How many of one word's 64 signs differ. That fits a byte, so lanes widen once per word.
  Expr word_mismatches(const Expr& column, const Expr& row) {
    Expr count = cast<uint8_t>(0);
    for (int offset = 0; offset < kBytesPerWord; ++offset) {
      const Expr at = tap.x * kBytesPerWord + offset;
      count += popcount(input(at, column, row, image) ^ weights(lane, at, tap.y, tap.z, block));
    }
    return count;
  }

  // How much of [start, start + length) lies in [0, size).
  static Expr overlap(const Expr& start, const Expr& length, const Expr& size) {
    return max(min(start + length, size) - max(start, 0), 0);
  }

  Var filter{"filter"}, block{"block"}, lane{"lane"}, byte{"byte"};
  Var x{"x"}, y{"y"}, image{"image"};
  RDom tap;
  Func weights{"weights"}, mismatches{"mismatches"};
};

}  // namespace

HALIDE_REGISTER_GENERATOR(BinaryConvolution, binconv)
