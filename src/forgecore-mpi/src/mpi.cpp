// The C API: keeps the process's one World, checks arguments, and lets no exception out.
#include <forgecore/addon.h>
#include <forgecore/mpi.h>

#include <algorithm>
#include <cmath>
#include <new>
#include <optional>
#include <utility>

#include "world.h"

namespace {

using forgecore::mpi::Failure;
using forgecore::mpi::finalized;
using forgecore::mpi::World;

std::optional<World> world;

template <typename Work>
fc_status while_running(Work work) try {
  if (finalized()) return fc_set_error(FC_ERROR_UNAVAILABLE, "MPI has been shut down for good");
  work();
  return FC_OK;
} catch (const Failure& failure) {
  return fc_set_error(failure.status, failure.message.c_str());
} catch (const std::bad_optional_access&) {
  return fc_set_error(FC_ERROR_UNAVAILABLE, "call fc_mpi_init first");
} catch (const std::bad_alloc&) {
  return fc_set_error(FC_ERROR_MEMORY, "out of memory");
}

const char* array_problem(const float* values, int64_t count) {
  if (count < 0 || count > INT32_MAX) return "count must be between 0 and 2^31 - 1";
  return count > 0 && !values ? "an array is null" : nullptr;
}

// One infinity or NaN would spread over its block and stay in the residual for ever.
const char* feedback_problem(const float* values, const float* residual, int64_t count) {
  for (const float* array : {values, residual}) {
    if (const char* problem = array_problem(array, count)) return problem;
    if (!std::all_of(array, array + count, [](float value) { return std::isfinite(value); })) {
      return "the 1-bit all-reduce takes no infinity or NaN";
    }
  }
  const bool overlap = values < residual + count && residual < values + count;
  return overlap ? "values and residual overlap" : nullptr;
}

}  // namespace

FC_DEFINE_ADDON(mpi)

fc_status fc_mpi_init(int64_t* rank, int64_t* ranks) {
  if (!rank || !ranks) return fc_set_error(FC_ERROR_ARGUMENT, "rank or ranks is null");
  return while_running([&] {
    if (!world) world.emplace();
    *rank = world->rank();
    *ranks = world->ranks();
  });
}

fc_status fc_mpi_finalize(void) {
  if (!world || finalized()) return FC_OK;
  return while_running([] { std::exchange(world, std::nullopt)->leave(); });
}

fc_status fc_mpi_allreduce(float* values, int64_t count) {
  return while_running([&] {
    world.value().agree(count, array_problem(values, count));
    world->allreduce(values, count);
  });
}

fc_status fc_mpi_allreduce_1bit(float* values, float* residual, int64_t count) {
  return while_running([&] {
    world.value().agree(count, feedback_problem(values, residual, count));
    world->allreduce_1bit(values, residual, count);
  });
}
