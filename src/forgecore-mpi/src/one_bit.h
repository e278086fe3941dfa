// One bit a value, with error feedback: the method of Seide et al., "1-Bit Stochastic Gradient
// Descent" (2014). Nothing here knows about MPI.
#pragma once

#include <array>
#include <cstdint>

namespace forgecore::mpi {

// Up to 512 values as they travel: 72 bytes in place of 2048.
struct Block {
  static constexpr int kValues = 512;

  std::array<float, 2> means;  // of the values whose bit is 0, and of those whose bit is 1
  std::array<uint8_t, kValues / 8> bits;
};

// Encodes `count` values, and leaves in each of them the part that the block does not carry.
Block take_block(float* values, int count);

// Adds what the block carries to `count` values.
void add_block(const Block& block, float* values, int count);

}  // namespace forgecore::mpi
