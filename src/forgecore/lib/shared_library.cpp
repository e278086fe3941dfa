#include "shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include "elf_check.hpp"
#include "error.hpp"
#include "files.hpp"

namespace forgecore {

SharedLibrary::SharedLibrary(const std::string& name) {
  require_whole_library(name);
  handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle_) throw Error(FC_ERROR_UNAVAILABLE, dlerror());
}

void* SharedLibrary::find(const char* symbol) const { return dlsym(handle_, symbol); }

void* SharedLibrary::get(const char* symbol) const {
  void* address = find(symbol);
  if (!address) throw Error(FC_ERROR_UNAVAILABLE, path() + " lacks the symbol " + symbol);
  return address;
}

std::string SharedLibrary::path() const {
  link_map* map = nullptr;
  if (dlinfo(handle_, RTLD_DI_LINKMAP, &map) != 0) throw Error(FC_ERROR_RUNTIME, dlerror());
  return real_path(map->l_name);
}

std::string library_holding(const void* address) {
  Dl_info info;
  return dladdr(address, &info) && info.dli_fname ? info.dli_fname : "";
}

}  // namespace forgecore
