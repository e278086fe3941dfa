#include <forgecore/addon.h>

#include "expect.hpp"

int main() {
  void* address = nullptr;
  cli::check(fc_addon_symbol("sample", "fc_sample_fail", &address));
  EXPECT_ERROR(reinterpret_cast<fc_status (*)()>(address)(), FC_ERROR_LIMIT, "from the add-on");

  const auto find = [&](const char* name) { return fc_addon_symbol(name, "fc_absent", &address); };
  EXPECT_ERROR(find("sample"), FC_ERROR_UNAVAILABLE, "lacks the symbol fc_absent");
  EXPECT_ERROR(find("image"), FC_ERROR_UNAVAILABLE, "install the package forgecore-image");
  EXPECT_ERROR(find("future"), FC_ERROR_UNAVAILABLE, "has add-on interface 2");
  EXPECT_ERROR(find("../sample"), FC_ERROR_ARGUMENT, "lower-case letters");
  // This one lies in the working directory, which is also on LD_LIBRARY_PATH.
  EXPECT_ERROR(find("stray"), FC_ERROR_UNAVAILABLE, "is not installed");

  const std::string info = test::info(FC_FORMAT_JSON);
  EXPECT(test::contains(info, R"({"name": "sample", "available": true)"));
  EXPECT(test::contains(info, R"({"name": "image", "available": false)"));
  return test::exit_status;
}
