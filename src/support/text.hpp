/// String formatting. Only fmt's light header is seen here; the rest of it is compiled once.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace winesap {

class Size;

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

/// `fmt::format` under another name.
template <class... Arguments>
std::string text(fmt::format_string<const Arguments&...> pattern, const Arguments&... arguments) {
  return format_arguments(pattern, fmt::make_format_args(arguments...));
}

/// The items of a range, each formatted by `describe`, with `separator` between them.
template <class Range, class Describe>
std::string join(const Range& items, std::string_view separator, const Describe& describe) {
  std::string joined;
  bool first = true;
  for (const auto& item : items) {
    if (!first) joined += separator;
    joined += describe(item);
    first = false;
  }
  return joined;
}

template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  return join(items, separator, [](const auto& item) { return text("{}", item); });
}

/// Formats a size as "1.5 GiB".
std::string describe_bytes(unsigned long long size_bytes);

}  // namespace winesap

/// A size shows as its current value. This stands here, as the bindings see sizes but not fmt.
template <>
struct fmt::formatter<winesap::Size> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  template <class Size>
  auto format(const Size& size, format_context& context) const {
    auto out = context.out();
    for (const char digit : std::to_string(size.current())) *out++ = digit;
    return out;
  }
};
