/// The values of a symbolic program's sizes in the call in progress.
#pragma once

#include <unordered_map>

#include "graph/symbols.hpp"

namespace winesap {

/// A program's launches share few formulas, so each is evaluated once for a binding.
class CurrentSizes {
 public:
  /// Whether other values are bound than at the last call. `symbols` is null for a fixed program.
  bool follow(const Symbols* symbols) {
    if (symbols == nullptr || symbols->binding() == binding_) return false;
    binding_ = symbols->binding();
    for (auto& [identity, known] : known_) known.value = known.size.current();
    return true;
  }

  std::uint64_t binding() const { return binding_; }

  /// Several threads may ask at once for sizes that have been asked for before.
  std::int64_t operator()(Size size) {
    if (!size.is_symbolic()) return size.identity();
    const auto known = known_.find(size.identity());
    if (known != known_.end()) return known->second.value;
    return (known_[size.identity()] = {size, size.current()}).value;
  }

 private:
  struct Known {
    Size size;
    std::int64_t value = 0;
  };

  std::uint64_t binding_ = 0;
  std::unordered_map<std::int64_t, Known> known_;
};

}  // namespace winesap
