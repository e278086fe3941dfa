#include "one_bit.h"

#include <algorithm>
#include <numeric>

namespace forgecore::mpi {
namespace {

float decode(const Block& block, int index) {
  return block.means[(block.bits[index / 8] >> (index % 8)) & 1];
}

}  // namespace

Block take_block(float* values, int count) {
  // Splitting at the mean, not at 0, keeps the bit useful when all values have one sign.
  const double threshold = std::accumulate(values, values + count, 0.0) / std::max(count, 1);
  Block block{};
  double sums[2] = {};
  int members[2] = {};
  for (int index = 0; index < count; ++index) {
    const int bit = values[index] > threshold;
    block.bits[index / 8] |= bit << (index % 8);
    sums[bit] += values[index];
    ++members[bit];
  }
  for (const int bit : {0, 1}) block.means[bit] = sums[bit] / std::max(members[bit], 1);
  for (int index = 0; index < count; ++index) values[index] -= decode(block, index);
  return block;
}

void add_block(const Block& block, float* values, int count) {
  for (int index = 0; index < count; ++index) values[index] += decode(block, index);
}

}  // namespace forgecore::mpi
