// Inside the library a failure is an exception; at the C boundary it becomes a status.
#pragma once

#include <forgecore/forgecore.h>

#include <stdexcept>
#include <string>

namespace forgecore {

class Error : public std::runtime_error {
 public:
  Error(fc_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  fc_status status() const { return status_; }

 private:
  fc_status status_;
};

// Stores the exception in flight as this thread's last error.
fc_status record_exception() noexcept;

// Runs the body of a C API function, from which no exception may escape.
template <class Body>
fc_status guarded(Body&& body) noexcept {
  try {
    body();
    return FC_OK;
  } catch (...) {
    return record_exception();
  }
}

void require_pointer(const void* pointer, const char* name);

// Checks a C enum that counts from 0; a C caller can pass any int for one.
void require_enum(int value, int last, const char* name);

template <class T>
T& required(T* pointer, const char* name) {
  require_pointer(pointer, name);
  return *pointer;
}

// A handle's out-parameter, cleared so that a failed call leaves nothing to destroy.
template <class T>
T*& cleared(T** result, const char* name) {
  return required(result, name) = nullptr;
}

}  // namespace forgecore
