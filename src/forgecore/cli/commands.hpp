#pragma once

#include <string>
#include <vector>

#include "handles.hpp"

namespace cli {

enum Exit { kFine = 0, kFailed = 1, kBadInput = 2 };

struct Options {
  fc_backend backend = FC_BACKEND_AUTO;
  int device = 0;
  int size = 1024;
  bool json = false;
  std::vector<std::string> paths;
};

// The context that the options ask for. A fall-back to the CPU is explained on standard error.
Handle<fc_context> open_context(const Options& options);

Exit selftest(const Options& options);
Exit eval(const Options& options);
Exit bench(const Options& options);

}  // namespace cli
