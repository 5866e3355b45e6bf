#include "support/sha256.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "support/text.hpp"

namespace winesap::data {
namespace {

constexpr std::size_t kBlockBytes = 64;
constexpr std::size_t kHashRounds = 64;
using HashState = std::array<std::uint32_t, 8>;
using RoundWords = std::array<std::uint32_t, kHashRounds>;

/// The standard's constants: the first 32 bits after the point of a root of each first prime.
template <class Words>
Words fractions_of_roots(double degree) {
  Words words{};
  std::size_t found = 0;
  for (int candidate = 2; found < words.size(); ++candidate) {
    int divisor = 2;
    while (candidate % divisor != 0) ++divisor;
    if (divisor < candidate) continue;
    const double root = std::pow(candidate, 1 / degree);
    words[found++] = static_cast<std::uint32_t>(std::ldexp(root - std::floor(root), 32));
  }
  return words;
}

RoundWords expand_block(std::string_view block) {
  RoundWords words{};
  for (std::size_t i = 0; i < kBlockBytes; ++i) {
    words[i / 4] = words[i / 4] << 8U | static_cast<std::uint8_t>(block[i]);
  }
  for (std::size_t i = kBlockBytes / 4; i < kHashRounds; ++i) {
    const std::uint32_t early = words[i - 15];
    const std::uint32_t late = words[i - 2];
    words[i] = words[i - 16] + (std::rotr(early, 7) ^ std::rotr(early, 18) ^ early >> 3U) +
               words[i - 7] + (std::rotr(late, 17) ^ std::rotr(late, 19) ^ late >> 10U);
  }
  return words;
}

void absorb_block(HashState& state, std::string_view block) {
  static const auto kRoundConstants = fractions_of_roots<RoundWords>(3);
  const RoundWords words = expand_block(block);
  HashState working = state;
  for (std::size_t i = 0; i < kHashRounds; ++i) {
    const auto [a, b, c, d, e, f, g, h] = working;
    const std::uint32_t first = h + (std::rotr(e, 6) ^ std::rotr(e, 11) ^ std::rotr(e, 25)) +
                                ((e & f) ^ (~e & g)) + kRoundConstants[i] + words[i];
    const std::uint32_t second =
        (std::rotr(a, 2) ^ std::rotr(a, 13) ^ std::rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    working = {first + second, a, b, c, d + first, e, f, g};
  }
  for (std::size_t i = 0; i < state.size(); ++i) state[i] += working[i];
}

/// Absorbs the whole blocks, and returns what is left.
std::string_view absorb(HashState& state, std::string_view bytes) {
  for (; bytes.size() >= kBlockBytes; bytes.remove_prefix(kBlockBytes)) absorb_block(state, bytes);
  return bytes;
}

}  // namespace

std::string sha256(std::string_view bytes) {
  auto state = fractions_of_roots<HashState>(2);
  const std::uint64_t size_bits = std::uint64_t{bytes.size()} * 8;
  std::string tail(absorb(state, bytes));
  tail += '\x80';
  while ((tail.size() + sizeof size_bits) % kBlockBytes != 0) tail += '\0';
  for (int shift = 56; shift >= 0; shift -= 8) tail += static_cast<char>(size_bits >> shift);
  absorb(state, tail);
  return join(state, "", [](std::uint32_t word) { return text("{:08x}", word); });
}

}  // namespace winesap::data
