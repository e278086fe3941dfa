#include "addons.hpp"

#include <dirent.h>
#include <forgecore/addon.h>
#include <unistd.h>

#include <memory>
#include <set>
#include <string_view>

#include "error.hpp"
#include "files.hpp"
#include "shared_library.hpp"

namespace forgecore {
namespace {

constexpr std::string_view kPrefix = "libforgecore_";
constexpr std::string_view kSuffix = ".so";

std::string own_folder() {
  const std::string library = library_holding(reinterpret_cast<const void*>(&own_folder));
  return real_path(library.substr(0, library.rfind('/') + 1) + ".");
}

// Fixed at load time: the loader's path may be relative to a working directory that then changes.
const std::string kFolder = own_folder();

bool is_addon_name(const std::string& name) {
  return !name.empty() &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") == std::string::npos;
}

std::string file_name(const std::string& addon) {
  return std::string(kPrefix) + addon + std::string(kSuffix);
}

SharedLibrary open_addon(const std::string& name) {
  if (!is_addon_name(name)) {
    throw Error(FC_ERROR_ARGUMENT, "an add-on's name is lower-case letters and digits: " + name);
  }
  const std::string path = kFolder + "/" + file_name(name), package = "forgecore-" + name;
  if (access(path.c_str(), F_OK) != 0) {
    throw Error(FC_ERROR_UNAVAILABLE,
                "the " + name + " add-on is not installed; install the package " + package);
  }
  const SharedLibrary library(path);
  const std::string symbol = "fc_" + name + "_interface_version";
  const int version = reinterpret_cast<int (*)()>(library.get(symbol.c_str()))();
  if (version != FC_ADDON_INTERFACE_VERSION) {
    throw Error(FC_ERROR_UNAVAILABLE, path + " has add-on interface " + std::to_string(version) +
                                          " and this core has " +
                                          std::to_string(FC_ADDON_INTERFACE_VERSION) +
                                          "; update forgecore and " + package + " together");
  }
  return library;
}

struct CloseFolder {
  void operator()(DIR* folder) const { closedir(folder); }
};

std::set<std::string> addon_names() {
  std::set<std::string> names{"binconv", "image", "mpi"};
  const std::unique_ptr<DIR, CloseFolder> folder(opendir(kFolder.c_str()));
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    const std::string file = entry->d_name;
    if (file.size() <= kPrefix.size() + kSuffix.size()) continue;
    const std::string name =
        file.substr(kPrefix.size(), file.size() - kPrefix.size() - kSuffix.size());
    if (is_addon_name(name) && file == file_name(name)) names.insert(name);
  }
  return names;
}

}  // namespace

std::vector<AddonState> survey_addons() {
  std::vector<AddonState> states;
  for (const std::string& name : addon_names()) {
    try {
      open_addon(name);
      states.push_back({name, ""});
    } catch (const Error& error) {
      states.push_back({name, error.what()});
    }
  }
  return states;
}

}  // namespace forgecore

fc_status fc_addon_symbol(const char* name, const char* symbol, void** address) {
  using namespace forgecore;
  return guarded([&] {
    void*& result = cleared(address, "address");
    require_pointer(name, "name");
    require_pointer(symbol, "symbol");
    result = open_addon(name).get(symbol);
  });
}
