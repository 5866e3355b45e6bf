/// Numbers from text, the same in every locale.
#pragma once

#include <optional>
#include <string_view>

namespace winesap::data {

/// Reads all of `written` as a decimal number, such as "-1.5e3". Nothing else is one: no blanks,
/// no "inf", no hexadecimal. A number too large for a double is infinite.
std::optional<double> parse_number(std::string_view written, char decimal_mark = '.');

}  // namespace winesap::data
