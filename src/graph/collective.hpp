/// How an exchange combines the values of the ranks.
#pragma once

#include <cstdint>

namespace winesap {

enum class Collective : std::uint8_t { Sum, Max, Min, Broadcast };

}  // namespace winesap
