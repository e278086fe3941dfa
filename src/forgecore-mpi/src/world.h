#pragma once

#include <forgecore/forgecore.h>
#include <mpi.h>

#include <string>

namespace forgecore::mpi {

// Thrown by World, and turned into a status by the C API.
struct Failure {
  fc_status status;
  std::string message;
};

// All ranks, on a communicator of our own so that the program's messages never meet ours.
class World {
 public:
  // Starts MPI if nobody has.
  World();

  // Undoes the constructor. It is no destructor because it waits for the other ranks: one that
  // exits on an error must end the job, not hang in it.
  void leave();

  int rank() const { return rank_; }
  int ranks() const { return ranks_; }

  // Fails on every rank unless all have the same `count`, and none has a `problem` or has left.
  void agree(int64_t count, const char* problem) const;

  void allreduce(float* values, int count) const;
  void allreduce_1bit(float* values, float* residual, int count) const;

 private:
  // What a rank says before each step. One maximum over all ranks answers every question.
  struct Vote {
    int64_t leaver = -1;
    int64_t stayer = -1;
    int64_t culprit = -1;
    int64_t count = 0;
    int64_t negated_count = 0;
  };

  Vote tally(Vote own) const;

  bool started_mpi_ = false;
  MPI_Comm communicator_ = MPI_COMM_NULL;
  MPI_Datatype block_type_ = MPI_DATATYPE_NULL;
  int rank_ = 0;
  int ranks_ = 0;
};

// Whether MPI has been shut down, by us or by the program. It cannot start again.
bool finalized();

}  // namespace forgecore::mpi
