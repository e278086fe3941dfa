#pragma once

#include <string>

namespace forgecore {

// A library opened at run time. It is never closed: drivers and MPI do not survive unloading.
class SharedLibrary {
 public:
  explicit SharedLibrary(const std::string& name);

  void* find(const char* symbol) const;  // null if absent
  void* get(const char* symbol) const;   // FC_ERROR_UNAVAILABLE if absent
  std::string path() const;

 private:
  void* handle_;
};

// The file that the loader really took the function at `address` from.
std::string library_holding(const void* address);

}  // namespace forgecore
