// The input of `forgecore eval`: one sample a line.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cli {

// Reads rows of `cols` numbers from a UTF-8 file, or from standard input if `path` is "-".
// Semicolons, tabs, commas or spaces separate them. It skips empty rows, # comments, and a header.
std::vector<double> read_table(const std::string& path, int64_t cols);

}  // namespace cli
