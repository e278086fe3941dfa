#pragma once

#include <forgecore/forgecore.h>

#include <stdexcept>
#include <string>

namespace forgecore::image {

// A failure on its way to the C API, which turns it into a status and a message.
class Error : public std::runtime_error {
 public:
  Error(fc_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  fc_status status() const { return status_; }

 private:
  fc_status status_;
};

}  // namespace forgecore::image
