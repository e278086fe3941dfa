// A truncated library is an error, not a SIGBUS. Usage: test_truncated OUTER INNER FOLDER,
// where the library OUTER needs INNER, and FOLDER is on LD_LIBRARY_PATH.
#include <filesystem>

#include "error.hpp"
#include "expect.hpp"
#include "shared_library.hpp"

namespace fs = std::filesystem;

namespace {

std::string problem(const std::string& name) {
  try {
    forgecore::SharedLibrary{name};
    return "";
  } catch (const forgecore::Error& error) {
    EXPECT(error.status() == FC_ERROR_UNAVAILABLE);
    return error.what();
  }
}

}  // namespace

int main(int, char** argv) {
  const fs::path outer = argv[1], inner = argv[2], folder = argv[3];
  const auto install = [&] {
    for (const fs::path& file : {outer, inner}) {
      fs::copy_file(file, folder / file.filename(), fs::copy_options::overwrite_existing);
    }
  };
  for (const fs::path& damaged : {outer.filename(), inner.filename()}) {
    for (const size_t size : {0, 10, 100, 1000, 5000}) {
      install();
      fs::resize_file(folder / damaged, size);
      // The loader itself refuses a file that ends within its headers.
      const std::string expected = damaged.string() + (size < 1000 ? "" : " is truncated");
      EXPECT(test::contains(problem(outer.filename()), expected));
      EXPECT(test::contains(problem(folder / outer.filename()), expected));
    }
  }
  // LD_LIBRARY_PATH hides the whole INNER that is on the original OUTER's RUNPATH.
  EXPECT(test::contains(problem(outer), (folder / inner.filename()).string() + " is truncated"));
  install();
  EXPECT(problem(outer.filename()) == "");
  return test::exit_status;
}
