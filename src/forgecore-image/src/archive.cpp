#include "archive.h"

#include <strings.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <new>

#include "error.h"

namespace forgecore::image {
namespace {

// OpenCV cannot decode HEIC. It is listed so that such photos fail by name instead of vanishing.
constexpr const char* kImageExtensions[] = {
    ".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpe",  ".jpeg", ".jpg",
    ".jxl",  ".pbm", ".pgm", ".png",  ".pnm",  ".ppm",  ".tif", ".tiff", ".webp"};

bool is_hidden(const std::filesystem::path& part) {
  return part == "__MACOSX" || (part.c_str()[0] == '.' && part != "." && part != "..");
}

bool is_image(std::string name) {
  std::replace(name.begin(), name.end(), '\\', '/');  // as some Windows tools separate folders
  const std::filesystem::path path = name;
  const std::string extension = path.extension();
  const auto matches = [&](const char* known) { return strcasecmp(known, extension.c_str()) == 0; };
  return std::any_of(std::begin(kImageExtensions), std::end(kImageExtensions), matches) &&
         std::none_of(path.begin(), path.end(), is_hidden);
}

Error zip_failure(const std::string& what, zip_error_t* error) {
  const bool from_system = zip_error_system_type(error) == ZIP_ET_SYS;
  const bool missing = zip_error_code_zip(error) == ZIP_ER_NOENT;
  return {from_system || missing ? FC_ERROR_IO : FC_ERROR_FORMAT,
          what + ": " + zip_error_strerror(error)};
}

zip_t* open_zip(const std::string& path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    throw Error(FC_ERROR_IO, "cannot open " + path + ": it is a folder, not a zip archive");
  }
  int code = 0;
  if (zip_t* zip = zip_open(path.c_str(), ZIP_RDONLY, &code)) return zip;
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const Error failure = zip_failure("cannot open " + path, &error);
  zip_error_fini(&error);
  throw failure;
}

// Never writes more than the size that the entry declares, whatever its data expands to.
Bytes inflate_entry(const zip_stat_t& entry, const Bytes& deflated) {
  Bytes bytes(entry.size);
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  stream.next_in = deflated.data();
  stream.avail_in = static_cast<uInt>(deflated.size());
  stream.next_out = bytes.data();
  stream.avail_out = static_cast<uInt>(bytes.size());
  const bool whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
  inflateEnd(&stream);
  if (!whole) throw Error(FC_ERROR_FORMAT, "damaged: it does not unpack to its declared size");
  return bytes;
}

}  // namespace

Archive::Archive(const std::string& path, uint64_t max_entry_bytes)
    : path_(path), max_entry_bytes_(max_entry_bytes), zip_(open_zip(path), zip_discard) {
  const zip_int64_t total = zip_get_num_entries(zip_.get(), 0);
  for (zip_int64_t index = 0; index < total; ++index) {
    zip_stat_t entry;
    if (zip_stat_index(zip_.get(), index, ZIP_FL_ENC_GUESS, &entry) != 0) {
      throw zip_failure("cannot list " + path, zip_get_error(zip_.get()));
    }
    if (is_image(entry.name)) entries_.push_back(entry);
  }
  std::stable_sort(entries_.begin(), entries_.end(),
                   [](const auto& a, const auto& b) { return std::strcmp(a.name, b.name) < 0; });
}

Bytes Archive::unpack(int64_t image) const {
  const zip_stat_t& entry = entries_[image];
  if (const uint64_t size = std::max(entry.size, entry.comp_size); size > max_entry_bytes_) {
    throw Error(FC_ERROR_LIMIT, "it takes " + std::to_string(size) + " bytes, and the limit is " +
                                    std::to_string(max_entry_bytes_) + " (max_entry_bytes)");
  }
  if (entry.size == 0) throw Error(FC_ERROR_FORMAT, "the file is empty");

  // libzip serves one thread at a time, so the usual compression is undone outside its lock.
  Bytes bytes = entry.comp_method == ZIP_CM_DEFLATE
                    ? inflate_entry(entry, read(entry, ZIP_FL_COMPRESSED, entry.comp_size))
                    : read(entry, 0, entry.size);
  if (crc32_z(0, bytes.data(), bytes.size()) != entry.crc) {
    throw Error(FC_ERROR_FORMAT, "damaged: its checksum is wrong");
  }
  return bytes;
}

Bytes Archive::read(const zip_stat_t& entry, zip_flags_t flags, uint64_t size) const {
  Bytes bytes(size);
  const std::lock_guard lock(zip_mutex_);
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(zip_.get(), entry.index, flags), zip_fclose);
  if (!file) throw zip_failure("cannot unpack it", zip_get_error(zip_.get()));
  const zip_int64_t got = zip_fread(file.get(), bytes.data(), size);
  if (got < 0) throw zip_failure("cannot unpack it", zip_file_get_error(file.get()));
  if (static_cast<uint64_t>(got) != size) throw Error(FC_ERROR_FORMAT, "damaged: it ends early");
  return bytes;
}

}  // namespace forgecore::image
