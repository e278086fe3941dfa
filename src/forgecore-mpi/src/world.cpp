#include "world.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "one_bit.h"

namespace forgecore::mpi {
namespace {

void check(int code) {
  if (code == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(code, text, &length);
  throw Failure{FC_ERROR_RUNTIME, "MPI failed: " + std::string(text, length)};
}

// An array, cut into blocks. The last block may be short, and any after it are empty.
class Blocks {
 public:
  Blocks(float* values, int64_t count) : values_(values), count_(count) {}

  Block take(int64_t index) const { return take_block(values_ + start(index), size(index)); }
  void add(int64_t index, const Block& block) const {
    add_block(block, values_ + start(index), size(index));
  }

 private:
  int64_t start(int64_t index) const { return std::min(index * Block::kValues, count_); }
  int size(int64_t index) const { return start(index + 1) - start(index); }

  float* values_;
  int64_t count_;
};

int divide_up(int64_t total, int64_t part) { return (total + part - 1) / part; }

}  // namespace

bool finalized() {
  int flag = 0;
  MPI_Finalized(&flag);
  return flag;
}

World::World() {
  int running = 0;
  check(MPI_Initialized(&running));
  if (!running) {
    int provided = 0;
    check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided));
    started_mpi_ = true;
  }
  check(MPI_Comm_dup(MPI_COMM_WORLD, &communicator_));
  check(MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_RETURN));
  check(MPI_Comm_rank(communicator_, &rank_));
  check(MPI_Comm_size(communicator_, &ranks_));
  check(MPI_Type_contiguous(sizeof(Block), MPI_BYTE, &block_type_));
  check(MPI_Type_commit(&block_type_));
}

void World::leave() {
  // MPI_Finalize waits for all ranks, so any that go on calling must be answered, and fail.
  Vote leaving;
  leaving.leaver = rank_;
  while (started_mpi_ && tally(leaving).stayer >= 0) continue;
  check(MPI_Type_free(&block_type_));
  check(MPI_Comm_free(&communicator_));
  if (started_mpi_) check(MPI_Finalize());
}

World::Vote World::tally(Vote own) const {
  check(MPI_Allreduce(MPI_IN_PLACE, &own, sizeof own / sizeof(int64_t), MPI_INT64_T, MPI_MAX,
                      communicator_));
  return own;
}

void World::agree(int64_t count, const char* problem) const {
  Vote own;
  own.stayer = rank_;
  own.culprit = problem ? rank_ : -1;
  own.count = count;
  own.negated_count = problem ? 0 : -count;
  const Vote all = tally(own);
  const int64_t culprit = all.culprit, largest = all.count, smallest = -all.negated_count;
  if (all.leaver >= 0) {
    throw Failure{FC_ERROR_RUNTIME, "rank " + std::to_string(all.leaver) + " has ended"};
  }
  if (problem) throw Failure{FC_ERROR_ARGUMENT, problem};
  if (culprit >= 0) {
    throw Failure{FC_ERROR_ARGUMENT, "rank " + std::to_string(culprit) + " gave a bad argument"};
  }
  if (smallest != largest) {
    throw Failure{FC_ERROR_SHAPE, "the ranks gave between " + std::to_string(smallest) + " and " +
                                      std::to_string(largest) + " values; all must give as many"};
  }
}

void World::allreduce(float* values, int count) const {
  if (count == 0) return;
  check(MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_FLOAT, MPI_SUM, communicator_));
}

// Each rank sums one stripe of the array and hands the result round, so what a rank sends does
// not grow with the number of ranks. Whatever either encoding drops stays in some rank's residual.
void World::allreduce_1bit(float* values, float* residual, int count) const {
  if (count == 0) return;
  const int stripe = divide_up(divide_up(count, Block::kValues), ranks_);
  const int total = stripe * ranks_;
  const auto is_mine = [&](int index) { return index / stripe == rank_; };
  std::vector<Block> blocks(total);
  const Blocks unsent(residual, count);
  std::transform(values, values + count, residual, residual, std::plus<>());

  for (int index = 0; index < total; ++index) {
    if (!is_mine(index)) blocks[index] = unsent.take(index);
  }
  check(MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, blocks.data(), stripe, block_type_,
                     communicator_));
  for (int index = 0; index < total; ++index) {
    if (!is_mine(index)) unsent.add(rank_ * stripe + index % stripe, blocks[index]);
  }

  for (int index = 0; index < total; ++index) {
    if (is_mine(index)) blocks[index] = unsent.take(index);
  }
  check(MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, blocks.data(), stripe, block_type_,
                      communicator_));
  std::fill_n(values, count, 0.0f);
  const Blocks sum(values, count);
  for (int index = 0; index < total; ++index) sum.add(index, blocks[index]);
}

}  // namespace forgecore::mpi
