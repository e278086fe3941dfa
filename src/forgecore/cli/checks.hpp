// The self-test's checks: each holds one operation against plain loops in double precision.
#pragma once

#include <forgecore/forgecore.h>

#include <vector>

namespace cli {

struct Check {
  const char* name;
  // Throws a Failure, with FC_ERROR_UNAVAILABLE if the back end may not do this here.
  void (*run)(fc_context* context, fc_dtype dtype);
};

extern const std::vector<Check> kChecks;

}  // namespace cli
