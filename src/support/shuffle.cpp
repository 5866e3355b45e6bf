#include "support/shuffle.hpp"

#include <numeric>
#include <random>
#include <utility>

namespace winesap {

std::vector<std::int32_t> shuffled_indices(std::int64_t count, std::uint64_t seed,
                                           std::uint64_t stream) {
  // The standard fixes every bit of these two, which it does not for the distributions.
  std::seed_seq words{seed, seed >> 32U, stream, stream >> 32U};
  std::mt19937_64 engine(words);

  std::vector<std::int32_t> indices(static_cast<std::size_t>(count));
  std::iota(indices.begin(), indices.end(), 0);
  for (std::size_t left = indices.size(); left > 1; --left) {
    std::swap(indices[left - 1], indices[engine() % left]);
  }
  return indices;
}

}  // namespace winesap
