#include "errors.hpp"

#include <initializer_list>
#include <new>
#include <string>
#include <string_view>

#include "winesap/error.hpp"

namespace winesap::c {
namespace {

class BadArgument : public UsageError {
 public:
  using UsageError::UsageError;
};

class CallbackError : public Error {
 public:
  using Error::Error;
};

thread_local std::string last_error;

winesap_status record(winesap_status status,
                      std::initializer_list<std::string_view> parts) noexcept {
  try {
    // A part may point into the old message.
    std::string message;
    for (const std::string_view part : parts) message += part;
    last_error = std::move(message);
  } catch (const std::bad_alloc&) {
    last_error.clear();
  }
  return status;
}

template <class Kind>
bool is_a(const Error& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

winesap_status status_of(const Error& error) {
  if (is_a<ShapeError>(error)) return WINESAP_SHAPE_ERROR;
  if (is_a<TypeError>(error)) return WINESAP_TYPE_ERROR;
  if (is_a<IndexError>(error)) return WINESAP_INDEX_ERROR;
  if (is_a<DataError>(error)) return WINESAP_DATA_ERROR;
  if (is_a<UsageError>(error)) return WINESAP_USAGE_ERROR;
  if (is_a<MemoryError>(error)) return WINESAP_MEMORY_ERROR;
  if (is_a<DeviceError>(error)) return WINESAP_DEVICE_ERROR;
  if (is_a<CallbackError>(error)) return WINESAP_CALLBACK_ERROR;
  return WINESAP_INTERNAL_ERROR;
}

}  // namespace

void refuse(const char* name, const char* complaint) {
  throw BadArgument(std::string(name) + " " + complaint);
}

winesap_status report_exception(const char* function) noexcept {
  try {
    throw;
  } catch (const BadArgument& error) {
    return record(WINESAP_USAGE_ERROR, {function, ": ", error.what()});
  } catch (const Error& error) {
    return record(status_of(error), {error.what()});
  } catch (const std::bad_alloc&) {
    return record(WINESAP_MEMORY_ERROR, {function, ": the host is out of memory"});
  } catch (const std::exception& error) {
    return record(WINESAP_INTERNAL_ERROR, {function, ": ", error.what()});
  } catch (...) {
    return record(WINESAP_INTERNAL_ERROR, {function, ": an unknown exception"});
  }
}

void forget_last_error() noexcept { last_error.clear(); }

void throw_status(winesap_status status) {
  const std::string message =
      last_error.empty() ? "a callback returned the status " + std::to_string(status) : last_error;
  switch (status) {
    case WINESAP_USAGE_ERROR: throw UsageError(message);
    case WINESAP_SHAPE_ERROR: throw ShapeError(message);
    case WINESAP_TYPE_ERROR: throw TypeError(message);
    case WINESAP_INDEX_ERROR: throw IndexError(message);
    case WINESAP_DATA_ERROR: throw DataError(message);
    case WINESAP_DEVICE_ERROR: throw DeviceError(message);
    case WINESAP_MEMORY_ERROR: throw MemoryError(message);
    case WINESAP_INTERNAL_ERROR: throw InternalError(message);
    default: throw CallbackError(message);
  }
}

}  // namespace winesap::c

const char* winesap_last_error() { return winesap::c::last_error.c_str(); }

winesap_status winesap_fail(winesap_status status, const char* message) {
  return winesap::c::record(status, {message == nullptr ? "" : message});
}
