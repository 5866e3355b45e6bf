/// A model's layers repeat their views, so fusion converts the same coordinates again and again.
#pragma once

#include <functional>
#include <span>
#include <unordered_map>

#include "compiler/ir/index.hpp"

namespace winesap::compiler {

/// While one lives, this thread's `flatten_index`, `unflatten_index` and `reshape_coordinates` each
/// simplify once for equal arguments. The symbols' scope must stay open as long.
class CoordinateMemo {
 public:
  enum class Conversion : std::uint8_t { Flatten, Unflatten, Reshape };

  struct Question {
    Conversion conversion;
    std::span<const Index> coordinates;
    std::span<const Size> from;
    std::span<const Size> to;
  };

  CoordinateMemo();
  ~CoordinateMemo();
  CoordinateMemo(const CoordinateMemo&) = delete;
  CoordinateMemo& operator=(const CoordinateMemo&) = delete;

  /// Calls `convert` unless the answer is known.
  static Coordinates answer(const Question& question, const std::function<Coordinates()>& convert);

 private:
  struct Entry {
    Conversion conversion;
    Coordinates coordinates;
    std::vector<Size> from;
    std::vector<Size> to;
    Coordinates answer;

    bool answers(const Question& question) const;
  };

  CoordinateMemo* outer_;
  /// By the hashes of their questions.
  std::unordered_multimap<std::uint64_t, Entry> entries_;
};

}  // namespace winesap::compiler
