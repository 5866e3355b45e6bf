#include "support/hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "support/text.hpp"

namespace winesap {

std::uint64_t mix_hash(std::uint64_t hash, std::uint64_t value) {
  return XXH3_64bits_withSeed(&value, sizeof value, hash);
}

std::string content_name(std::string_view bytes) {
  return text("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

}  // namespace winesap
