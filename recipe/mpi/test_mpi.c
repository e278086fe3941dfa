/* Runs on as many ranks as its argument says. Like any user's program, it needs no MPI header. */
#include <forgecore/addon.h>
#include <forgecore/mpi.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) \
  ((condition)           \
       ? (void)0         \
       : (fprintf(stderr, "rank %d, line %d: %s\n", (int)rank, __LINE__, #condition), exit(1)))

enum { MOST = 3001, STEPS = 100 };

static int64_t rank = -1, ranks;

/* A steady part that differs by rank and place, under noise of the same size. */
static float gradient(int index) {
  return sinf(index * (rank + 1.5f) + 1) + 2.0f * rand() / RAND_MAX - 1;
}

static void check_plain(void) {
  float values[MOST];
  for (int i = 0; i < MOST; ++i) values[i] = i + rank;
  CHECK(fc_mpi_allreduce(values, MOST) == FC_OK);
  for (int i = 0; i < MOST; ++i) CHECK(values[i] == i * ranks + ranks * (ranks - 1) / 2);
  CHECK(fc_mpi_allreduce(NULL, 0) == FC_OK);
  CHECK(fc_mpi_allreduce_1bit(NULL, NULL, 0) == FC_OK);
}

static void check_same_on_all_ranks(const float* values, int count) {
  float first[MOST];
  for (int i = 0; i < count; ++i) first[i] = rank == 0 ? values[i] : 0;
  CHECK(fc_mpi_allreduce(first, count) == FC_OK);
  for (int i = 0; i < count; ++i) CHECK(first[i] == values[i]);
}

/* How far the total of the 1-bit results ends from that of the plain ones, relative to its size. */
static double drift(int count, int steps, int keep_residual) {
  float plain[MOST], coarse[MOST], residual[MOST] = {0};
  double total[MOST] = {0}, gap[MOST] = {0};
  for (int step = 0; step < steps; ++step) {
    if (!keep_residual) memset(residual, 0, sizeof residual);
    for (int i = 0; i < count; ++i) plain[i] = coarse[i] = gradient(i);
    CHECK(fc_mpi_allreduce(plain, count) == FC_OK);
    CHECK(fc_mpi_allreduce_1bit(coarse, residual, count) == FC_OK);
    for (int i = 0; i < count; ++i) total[i] += plain[i], gap[i] += plain[i] - coarse[i];
  }
  check_same_on_all_ranks(coarse, count);

  CHECK(fc_mpi_allreduce(residual, count) == FC_OK);
  double gap_squared = 0, total_squared = 0;
  for (int i = 0; i < count; ++i) {
    if (keep_residual) CHECK(fabs(gap[i] - residual[i]) < 1e-2); /* late, but never lost */
    gap_squared += gap[i] * gap[i];
    total_squared += total[i] * total[i];
  }
  return sqrt(gap_squared / total_squared);
}

static void check_one_bit(void) {
  /* Counts that leave blocks short or stripes empty; drift checks that nothing is lost. */
  const int counts[] = {1, 7, 512, 513, 1024};
  for (size_t i = 0; i < sizeof counts / sizeof *counts; ++i) drift(counts[i], 5, 1);

  const double with = drift(MOST, STEPS, 1), without = drift(MOST, STEPS, 0);
  if (rank == 0) {
    printf("%d ranks, %d steps: the 1-bit total is %.1f%% off; without feedback, %.1f%%\n",
           (int)ranks, STEPS, 100 * with, 100 * without);
  }
  CHECK(with < 0.05 && without > 3 * with);
}

/* One rank's mistake must fail on all of them, leave none waiting, and change nothing. */
static void check_mistakes(void) {
  float values[2] = {1, rank == 0 ? NAN : 2}, residual[2] = {0};
  CHECK(fc_mpi_allreduce_1bit(values, residual, 2) == FC_ERROR_ARGUMENT);
  CHECK(strstr(fc_last_error(), rank == 0 ? "NaN" : "rank 0"));
  CHECK(fc_mpi_allreduce_1bit(values, values, 1) == FC_ERROR_ARGUMENT);
  CHECK(fc_mpi_allreduce(rank == 0 ? NULL : values, 1) == FC_ERROR_ARGUMENT);
  CHECK(fc_mpi_allreduce(values, -1) == FC_ERROR_ARGUMENT);
  if (ranks > 1) {
    CHECK(fc_mpi_allreduce(values, rank == 0 ? 1 : 2) == FC_ERROR_SHAPE);
    CHECK(strstr(fc_last_error(), "between 1 and 2"));
  }
  CHECK(values[0] == 1 && residual[0] == 0);
}

int main(int argc, char** argv) {
  void* found;
  CHECK(fc_addon_symbol("mpi", "fc_mpi_init", &found) == FC_OK && found == (void*)fc_mpi_init);
  CHECK(fc_mpi_allreduce(NULL, 0) == FC_ERROR_UNAVAILABLE);
  CHECK(fc_mpi_init(&rank, &ranks) == FC_OK && fc_mpi_init(&rank, &ranks) == FC_OK);
  CHECK(argc == 2 && ranks == atoi(argv[1]));
  srand(rank + 1);

  check_mistakes();
  check_plain();
  check_one_bit();

  CHECK(fc_mpi_finalize() == FC_OK && fc_mpi_finalize() == FC_OK);
  CHECK(fc_mpi_init(&rank, &ranks) == FC_ERROR_UNAVAILABLE);
}
