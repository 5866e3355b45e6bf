#include "support/unicode.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <optional>

namespace winesap::data {
namespace {

/// Takes the first character off `bytes`, unless they start with no valid one.
std::optional<utf8proc_int32_t> take_character(std::string_view& bytes) {
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t length = utf8proc_iterate(
      reinterpret_cast<const utf8proc_uint8_t*>(bytes.data()), std::ssize(bytes), &code);
  if (length <= 0) return std::nullopt;
  bytes.remove_prefix(static_cast<std::size_t>(length));
  return code;
}

bool is_printable(std::string_view character) {
  const std::optional<utf8proc_int32_t> code = take_character(character);
  return code && (utf8proc_category(*code) != UTF8PROC_CATEGORY_CC || *code == '\t' ||
                  *code == '\n' || *code == '\r');
}

}  // namespace

bool is_utf8(std::string_view bytes) {
  while (!bytes.empty()) {
    if (!take_character(bytes)) return false;
  }
  return true;
}

std::string fold_case(std::string_view name) {
  std::string folded;
  while (const std::optional<utf8proc_int32_t> code = take_character(name)) {
    std::array<utf8proc_uint8_t, 4> encoded{};
    const utf8proc_ssize_t length = utf8proc_encode_char(utf8proc_tolower(*code), encoded.data());
    folded.append(encoded.begin(), encoded.begin() + length);
  }
  return folded.append(name);
}

// The bytes that may follow are always a range, which reaches the lowest or the highest of them.
bool starts_printable_character(std::string_view bytes) {
  return std::ranges::any_of(std::array{'\x80', '\xBF'}, [&](char continuation) {
    return is_printable(std::string(bytes).append(3, continuation));
  });
}

std::size_t character_bytes(char lead) {
  return std::max<std::size_t>(utf8proc_utf8class[static_cast<unsigned char>(lead)], 1);
}

}  // namespace winesap::data
