/* The add-on forgecore-mpi: sums an array over all processes that mpiexec started.
 *
 * The caller needs no MPI header. Every rank makes the same calls in the same order, from one
 * thread at a time. If one rank's arguments are wrong, the call fails on all and changes nothing.
 */
#ifndef FORGECORE_MPI_H
#define FORGECORE_MPI_H

#include <forgecore/forgecore.h>

/* Initialises MPI if needed, and returns this process's rank and the number of ranks.
 * Calling it again only returns the two numbers. Without mpiexec there is one rank. */
FC_API fc_status fc_mpi_init(int64_t* rank, int64_t* ranks);

/* Call it before the program ends. It finalises MPI, permanently, if fc_mpi_init started it.
 * Later calls on the other ranks then fail. */
FC_API fc_status fc_mpi_finalize(void);

/* Replaces `values`, at most 2^31 - 1 of them, by their sum over all ranks. */
FC_API fc_status fc_mpi_allreduce(float* values, int64_t count);

/* The same, sending about one bit per value; all ranks get the same approximate sum.
 * `residual` is another `count` floats: zeros at first, and then kept from call to call. It holds
 * this rank's quantisation error, which later calls add back, so the running total of the results
 * tracks that of fc_mpi_allreduce. Infinity and NaN are rejected. */
FC_API fc_status fc_mpi_allreduce_1bit(float* values, float* residual, int64_t count);

#endif
