/* A program that starts MPI itself, as mpi4py does, also remains the one to shut it down. */
#undef NDEBUG
#include <assert.h>
#include <forgecore/mpi.h>
#include <mpi.h>

int main(int argc, char** argv) {
  int64_t rank, ranks;
  float one = 1;
  int finalized;
  MPI_Init(&argc, &argv);
  assert(fc_mpi_init(&rank, &ranks) == FC_OK);
  assert(fc_mpi_allreduce(&one, 1) == FC_OK && one == 2);
  assert(fc_mpi_finalize() == FC_OK);
  MPI_Finalized(&finalized);
  assert(!finalized);
  return MPI_Finalize();
}
