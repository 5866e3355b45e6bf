/// Hashes for tables, keys and file names, by XXH3. They are the same on every machine, and no
/// defence against forgery.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace winesap {

/// The hash of a sequence with one more value.
std::uint64_t mix_hash(std::uint64_t hash, std::uint64_t value);

/// Sixteen hexadecimal digits that depend on all of `bytes`.
std::string content_name(std::string_view bytes);

}  // namespace winesap
