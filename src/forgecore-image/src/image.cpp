// The C API: checks arguments, spreads a batch over threads, and lets no exception out.
#include <forgecore/addon.h>
#include <forgecore/image.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <future>
#include <opencv2/core/utility.hpp>

#include "archive.h"
#include "error.h"
#include "tensor.h"

struct fc_image_archive : forgecore::image::Archive {
  using Archive::Archive;
};

namespace forgecore::image {
namespace {

template <typename Work>
fc_status guarded(Work work) try {
  work();
  return FC_OK;
} catch (const Error& error) {
  return fc_set_error(error.status(), error.what());
} catch (const std::bad_alloc&) {
  return fc_set_error(FC_ERROR_MEMORY, "out of memory");
} catch (const std::exception& error) {
  return fc_set_error(FC_ERROR_RUNTIME, error.what());
}

// Runs task(0) to task(count - 1) until one fails. Tasks start in order and a started one always
// finishes, so the failure that is rethrown is the first one, however the threads interleave.
template <typename Task>
void run_in_threads(int64_t count, int64_t threads, Task task) {
  std::vector<std::exception_ptr> failures(count);
  std::atomic<int64_t> next = 0;
  const auto work = [&] {
    for (int64_t index = next++; index < count; index = next++) {
      try {
        task(index);
      } catch (...) {
        failures[index] = std::current_exception();
        next = count;
      }
    }
  };
  std::vector<std::future<void>> workers;
  for (int64_t started = 1; started < std::min(threads, count); ++started) {
    workers.push_back(std::async(std::launch::async, work));
  }
  work();
  for (auto& worker : workers) worker.get();
  for (const auto& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void read_image(const Archive& archive, int64_t image, const fc_image_options& options,
                float* tensor) try {
  write_tensor(archive.unpack(image), options, tensor);
} catch (const Error& error) {
  throw Error(error.status(),
              archive.path() + ", entry " + archive.name(image) + ": " + error.what());
}

void read_batch(const Archive& archive, const fc_image_options& options, int64_t first,
                int64_t count, float* batch) {
  check_options(options);
  if (first < 0 || count < 0 || count > archive.count() - first) {
    throw Error(FC_ERROR_ARGUMENT, "cannot read " + std::to_string(count) + " images from number " +
                                       std::to_string(first) + " on: " + archive.path() +
                                       " holds " + std::to_string(archive.count()));
  }
  const int64_t threads = options.threads > 0 ? options.threads : cv::getNumberOfCPUs();
  run_in_threads(count, threads, [&](int64_t index) {
    read_image(archive, first + index, options, batch + index * floats_per_image(options));
  });
}

}  // namespace
}  // namespace forgecore::image

using forgecore::image::guarded;

FC_DEFINE_ADDON(image)

fc_status fc_image_open(const char* path, int64_t max_entry_bytes, fc_image_archive** archive) {
  if (!path || !archive) return fc_set_error(FC_ERROR_ARGUMENT, "path or archive is null");
  *archive = nullptr;
  if (max_entry_bytes < 0 || max_entry_bytes > INT32_MAX) {
    return fc_set_error(FC_ERROR_ARGUMENT, "max_entry_bytes must be between 0 and 2^31 - 1");
  }
  const int64_t limit = max_entry_bytes > 0 ? max_entry_bytes : FC_IMAGE_DEFAULT_MAX_ENTRY_BYTES;
  return guarded([&] { *archive = new fc_image_archive(path, limit); });
}

void fc_image_close(fc_image_archive* archive) { delete archive; }

int64_t fc_image_count(const fc_image_archive* archive) { return archive ? archive->count() : 0; }

const char* fc_image_name(const fc_image_archive* archive, int64_t index) {
  return index >= 0 && index < fc_image_count(archive) ? archive->name(index) : nullptr;
}

fc_status fc_image_read(const fc_image_archive* archive, const fc_image_options* options,
                        int64_t first, int64_t count, float* batch) {
  if (!archive || !options || (!batch && count > 0)) {
    return fc_set_error(FC_ERROR_ARGUMENT, "archive, options or batch is null");
  }
  return guarded([&] { forgecore::image::read_batch(*archive, *options, first, count, batch); });
}
