#include "elf_check.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <set>
#include <sstream>
#include <vector>

#include "error.hpp"

namespace forgecore {
namespace {

using Names = std::vector<std::string>;

struct Dependencies {
  Names names;
  bool has_runpath = false;
};

class ElfFile {
 public:
  explicit ElfFile(const std::string& path) : file_(path, std::ios::binary) {
    Elf64_Ehdr header;
    if (!read(0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64) {
      return;
    }
    segments_.resize(header.e_phnum);
    for (size_t i = 0; i < segments_.size(); ++i) {
      read(header.e_phoff + i * sizeof(Elf64_Phdr), segments_[i]);
    }
  }

  bool valid() const { return !segments_.empty(); }

  bool truncated() {
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type != PT_LOAD || segment.p_filesz == 0) continue;
      if (char last; !read(segment.p_offset + segment.p_filesz - 1, last)) return true;
    }
    return false;
  }

  Dependencies dependencies() {
    Dependencies result;
    std::vector<uint64_t> offsets;
    uint64_t strings = 0;
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type != PT_DYNAMIC) continue;
      Elf64_Dyn entry;
      for (uint64_t at = segment.p_offset; read(at, entry) && entry.d_tag; at += sizeof entry) {
        if (entry.d_tag == DT_NEEDED) offsets.push_back(entry.d_un.d_val);
        if (entry.d_tag == DT_STRTAB) strings = entry.d_un.d_ptr;
        if (entry.d_tag == DT_RUNPATH) result.has_runpath = true;
      }
    }
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type != PT_LOAD || strings - segment.p_vaddr >= segment.p_filesz) continue;
      for (const uint64_t offset : offsets) {
        file_.seekg(segment.p_offset + (strings - segment.p_vaddr) + offset);
        if (std::string name; std::getline(file_, name, '\0')) result.names.push_back(name);
      }
    }
    return result;
  }

 private:
  template <class T>
  bool read(uint64_t offset, T& value) {
    file_.clear();
    return !file_.seekg(offset).read(reinterpret_cast<char*>(&value), sizeof value).fail();
  }

  std::ifstream file_;
  std::vector<Elf64_Phdr> segments_;
};

// The folders in which the loader looks for a library that we open.
Names search_path() {
  Dl_info info;
  void* self = nullptr;
  Dl_serinfo size;
  if (!dladdr1(reinterpret_cast<void*>(&search_path), &info, &self, RTLD_DL_LINKMAP) ||
      dlinfo(self, RTLD_DI_SERINFOSIZE, &size) != 0) {
    return {};
  }
  std::vector<Dl_serinfo> buffer(size.dls_size / sizeof size + 1, size);
  if (dlinfo(self, RTLD_DI_SERINFO, buffer.data()) != 0) return {};
  Names folders;
  const Dl_serpath* const paths = buffer.front().dls_serpath;
  for (unsigned i = 0; i < size.dls_cnt; ++i) folders.push_back(paths[i].dls_name);
  return folders;
}

Names ld_library_path() {
  const char* variable = secure_getenv("LD_LIBRARY_PATH");
  std::istringstream text(variable ? variable : "");
  Names folders;
  for (std::string folder; std::getline(text, folder, ':');) {
    folders.push_back(folder.empty() ? "." : folder);
  }
  return folders;
}

void check(const std::string& name, const Names& folders, std::set<std::string>& seen) {
  if (!seen.insert(name).second || dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD)) return;
  const bool is_path = name.find('/') != std::string::npos;
  for (const std::string& folder : folders) {
    const std::string path = is_path ? name : folder + "/" + name;
    ElfFile file(path);
    if (!file.valid()) continue;
    if (file.truncated()) throw Error(FC_ERROR_UNAVAILABLE, path + " is truncated");
    // conda's libraries, and NVIDIA's own, find their dependencies through $ORIGIN.
    // LD_LIBRARY_PATH comes before a RUNPATH, and after an RPATH.
    const Dependencies dependencies = file.dependencies();
    Names next = dependencies.has_runpath ? ld_library_path() : Names{};
    next.push_back(path.substr(0, path.rfind('/')));
    next.insert(next.end(), folders.begin(), folders.end());
    for (const std::string& needed : dependencies.names) check(needed, next, seen);
    return;
  }
}

}  // namespace

void require_whole_library(const std::string& name) {
  std::set<std::string> seen;
  check(name, search_path(), seen);
}

}  // namespace forgecore
