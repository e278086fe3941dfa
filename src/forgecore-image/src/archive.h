#pragma once

#include <zip.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace forgecore::image {

using Bytes = std::vector<unsigned char>;

// The images in a zip file, sorted by name. Safe to share between threads.
class Archive {
 public:
  Archive(const std::string& path, uint64_t max_entry_bytes);

  const std::string& path() const { return path_; }
  int64_t count() const { return static_cast<int64_t>(entries_.size()); }
  const char* name(int64_t image) const { return entries_[image].name; }

  // The image's file, with its size and checksum verified.
  Bytes unpack(int64_t image) const;

 private:
  Bytes read(const zip_stat_t& entry, zip_flags_t flags, uint64_t size) const;

  std::string path_;
  uint64_t max_entry_bytes_;
  std::unique_ptr<zip_t, decltype(&zip_discard)> zip_;
  std::vector<zip_stat_t> entries_;  // their names belong to zip_
  mutable std::mutex zip_mutex_;
};

}  // namespace forgecore::image
