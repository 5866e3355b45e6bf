#include "graph/suspicion.hpp"

#include <algorithm>
#include <span>

namespace winesap {

bool Suspicion::has_origin(std::uint64_t serial) const {
  return std::ranges::count(std::span(origins_).first(origin_count_), serial) > 0;
}

bool Suspicion::is_lost_with(const Suspicion& other) const {
  return std::ranges::all_of(std::span(other.origins_).first(other.origin_count_),
                             [this](std::uint64_t origin) { return has_origin(origin); });
}

void Suspicion::originate_at(std::uint64_t serial) {
  origins_[0] = serial;
  origin_count_ = 1;
}

void Suspicion::inherit(const Suspicion& input, std::uint64_t serial) {
  for (const std::uint64_t origin : std::span(input.origins_).first(input.origin_count_)) {
    if (has_origin(origin)) continue;
    if (origin_count_ == origins_.size()) {
      originate_at(serial);
      return;
    }
    origins_[origin_count_++] = origin;
  }
}

}  // namespace winesap
