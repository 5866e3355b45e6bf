/// SHA-256 (FIPS 180-4), to check downloads.
#pragma once

#include <string>
#include <string_view>

namespace winesap::data {

/// The digest as 64 lowercase hexadecimal digits.
std::string sha256(std::string_view bytes);

}  // namespace winesap::data
