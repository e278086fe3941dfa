#include "files.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "error.hpp"

namespace forgecore {
namespace {

struct Close {
  void operator()(FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<FILE, Close>;

Error system_error(const char* action, const std::string& path) {
  const char* cause = std::strerror(errno);
  return Error(FC_ERROR_IO, std::string("cannot ") + action + " " + path + ": " + cause);
}

std::string temporary_beside(const std::string& path) {
  static std::atomic<unsigned> count{0};
  return path + "." + std::to_string(getpid()) + "-" + std::to_string(count++) + ".tmp";
}

bool write_to_disk(FILE* file, const std::string& bytes) {
  return std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() &&
         std::fflush(file) == 0 && fsync(fileno(file)) == 0;
}

}  // namespace

std::string read_file(const std::string& path, size_t max_bytes) {
  struct stat status;
  if (stat(path.c_str(), &status) != 0) throw system_error("read", path);
  if (!S_ISREG(status.st_mode)) throw Error(FC_ERROR_IO, path + " is not a regular file");
  if (static_cast<size_t>(status.st_size) > max_bytes) {
    throw Error(FC_ERROR_LIMIT, path + " is larger than " + std::to_string(max_bytes) + " bytes");
  }
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw system_error("read", path);
  std::string bytes(status.st_size, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  if (std::ferror(file.get())) throw system_error("read", path);
  return bytes;
}

void replace_file(const std::string& path, const std::string& bytes) {
  // Saving through a link replaces the file that it points to, not the link.
  const std::string target = real_path(path);
  struct stat earlier;
  const bool exists = stat(target.c_str(), &earlier) == 0;
  if (exists && !S_ISREG(earlier.st_mode))
    throw Error(FC_ERROR_IO, path + " is not a regular file");

  const std::string temporary = temporary_beside(target);
  const File file(std::fopen(temporary.c_str(), "wbxe"));
  if (!file) throw system_error("write", path);
  if (exists) fchmod(fileno(file.get()), earlier.st_mode & ACCESSPERMS);
  if (!write_to_disk(file.get(), bytes) || std::rename(temporary.c_str(), target.c_str()) != 0) {
    const Error error = system_error("write", path);
    std::remove(temporary.c_str());
    throw error;
  }
}

std::string real_path(const std::string& path) {
  char resolved[PATH_MAX];
  return realpath(path.c_str(), resolved) ? resolved : path;
}

}  // namespace forgecore
