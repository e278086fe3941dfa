#pragma once

#include <memory>
#include <string>

#include "backend.hpp"

struct fc_context {
  // Shared with matrices and models, so that handles can be destroyed in any order.
  std::shared_ptr<forgecore::Backend> backend;
  std::string fallback_reason;
};
