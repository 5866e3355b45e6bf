/// The value of a size that tilings and split-K are chosen for.
#pragma once

#include <algorithm>

#include "graph/sizes.hpp"

namespace winesap::compiler {

/// Its estimate, unless the size shrinks as the symbols grow, as the padding up to a fixed length
/// does. The estimate is then its least value, and what is chosen for that would suit no other.
inline std::int64_t planned(Size size) {
  if (!size.is_symbolic()) return size.current();
  const std::int64_t estimate = size.estimate();
  const std::int64_t most = size.upper_bound();
  return 2 * estimate >= most ? estimate : most;
}

}  // namespace winesap::compiler
