/// UTF-8 text, by utf8proc.
#pragma once

#include <string>
#include <string_view>

namespace winesap::data {

bool is_utf8(std::string_view bytes);

/// Equal for names that differ only in letter case. What is not UTF-8 stays as it is.
std::string fold_case(std::string_view name);

/// Whether `bytes` is one character, or the start of one, that is safe to print. Of the control
/// characters, only tabs and the ends of lines are.
bool starts_printable_character(std::string_view bytes);
/// Of the character that starts with `lead`.
std::size_t character_bytes(char lead);

}  // namespace winesap::data
