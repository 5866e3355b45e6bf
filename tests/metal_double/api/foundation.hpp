/// Strings, arrays and errors.
#pragma once

#include <vector>

#include "metal_double/api/methods.hpp"

namespace metal_double {

struct String final : Object {
  static constexpr const char* kClass = "NSString";
  explicit String(std::string given) : text(std::move(given)) {}
  const char* utf8() const { return text.c_str(); }

  std::string text;
};

struct Array final : Object {
  static constexpr const char* kClass = "NSArray";
  std::uint64_t count() const { return items.size(); }
  Handle* at(std::uint64_t index) const;

  std::vector<Held<Object>> items;
};

class Error final : public Object {
 public:
  static constexpr const char* kClass = "NSError";
  Error(std::uint64_t code, std::string description)
      : code_(code), description_(make<String>(std::move(description))) {}
  std::int64_t code() const { return static_cast<std::int64_t>(code_); }
  String* description() const { return description_.get(); }

 private:
  std::uint64_t code_;
  Held<String> description_;
};

/// Gives the program an autoreleased error, if it asked for one. `code` is a name in the tables.
void report_error(Output output, const std::string& code, std::string description);

}  // namespace metal_double
