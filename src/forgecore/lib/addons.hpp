#pragma once

#include <string>
#include <vector>

namespace forgecore {

struct AddonState {
  std::string name;
  std::string problem;  // empty if it loads
};

// Tries our own add-ons and any other that is installed beside the library.
std::vector<AddonState> survey_addons();

}  // namespace forgecore
