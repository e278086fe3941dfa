// Just enough of a test harness: a failed expectation is printed and sets the exit status.
#pragma once

#include <forgecore/forgecore.h>

#include <cstdio>
#include <cstring>
#include <string>

#include "handles.hpp"

#define EXPECT(condition) test::expect((condition), #condition, __LINE__)
// The call fails with `status`, and its message holds `words`.
#define EXPECT_ERROR(call, status, words) test::expect_error((call), status, words, __LINE__)

namespace test {

inline int exit_status = 0;

inline void expect(bool holds, const std::string& description, int line) {
  if (holds) return;
  std::printf("line %d: %s\n", line, description.c_str());
  exit_status = 1;
}

inline bool contains(const std::string& text, const std::string& words) {
  return text.find(words) != std::string::npos;
}

inline void expect_error(fc_status actual, fc_status expected, const std::string& words, int line) {
  expect(actual == expected && contains(fc_last_error(), words),
         "wanted status " + std::to_string(expected) + " and '" + words + "', got " +
             std::to_string(actual) + " and '" + fc_last_error() + "'",
         line);
}

inline cli::Handle<fc_context> open(fc_backend backend) {
  return cli::make<fc_context>(fc_context_create, backend, 0);
}

inline std::string info(fc_format format) {
  const char* text = nullptr;
  cli::check(fc_info(format, &text));
  return text;
}

}  // namespace test
