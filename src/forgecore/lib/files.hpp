#pragma once

#include <string>

namespace forgecore {

// Refuses a file of more than `max_bytes` before reading it.
std::string read_file(const std::string& path, size_t max_bytes);

// Writes beside `path` and renames, so that a failure leaves an earlier file whole.
void replace_file(const std::string& path, const std::string& bytes);

// The path with its links resolved, or as it came if that fails.
std::string real_path(const std::string& path);

}  // namespace forgecore
