// What differs between variants. CMake writes the values into one small source file, so that every
// other object is the same in all variants and a compiler cache can share it.
#pragma once

namespace forgecore {

struct BuildInfo {
  const char* version;
  const char* build_type;
  const char* compiler;
  const char* blas;
  const char* protobuf;
  const char* cuda;  // null in a CPU-only build
};

extern const BuildInfo kBuild;

}  // namespace forgecore
