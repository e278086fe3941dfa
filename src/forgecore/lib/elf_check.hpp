#pragma once

#include <string>

namespace forgecore {

// dlopen does not fail on a truncated library: it ends the process with SIGBUS. This throws
// FC_ERROR_UNAVAILABLE if the file for `name`, or for a library that it needs, is truncated.
// Other faults, and files that only ld.so.cache knows, are left to dlopen.
void require_whole_library(const std::string& name);

}  // namespace forgecore
