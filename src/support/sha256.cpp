#include "support/sha256.hpp"

#include <mbedtls/sha256.h>

#include <array>

#include "support/text.hpp"

namespace winesap::data {

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, 32> digest{};
  mbedtls_sha256_ret(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
                     digest.data(), /*is224=*/0);
  return join(digest, "", [](unsigned byte) { return text("{:02x}", byte); });
}

}  // namespace winesap::data
