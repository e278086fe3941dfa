#include "error.hpp"

#include <forgecore/addon.h>

#include <new>

namespace forgecore {
namespace {

thread_local std::string last_error;

}  // namespace

fc_status record_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return fc_set_error(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return fc_set_error(FC_ERROR_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return fc_set_error(FC_ERROR_RUNTIME, error.what());
  } catch (...) {
    return fc_set_error(FC_ERROR_RUNTIME, "unknown exception");
  }
}

void require_pointer(const void* pointer, const char* name) {
  if (!pointer) throw Error(FC_ERROR_ARGUMENT, std::string(name) + " is null");
}

void require_enum(int value, int last, const char* name) {
  if (value < 0 || value > last) {
    throw Error(FC_ERROR_ARGUMENT, std::string("unknown ") + name + " " + std::to_string(value));
  }
}

}  // namespace forgecore

const char* fc_last_error() { return forgecore::last_error.c_str(); }

fc_status fc_set_error(fc_status status, const char* message) {
  try {
    forgecore::last_error = message ? message : "";
  } catch (const std::bad_alloc&) {
    forgecore::last_error.clear();
  }
  return status;
}
