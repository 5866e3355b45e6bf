/// The sizes of an op's results as formulas of those of its arguments, so that sizes that were
/// never seen need neither the op table nor PyTorch's meta device.
#pragma once

#include <functional>

#include "graph/symbols.hpp"
#include "pytorch.hpp"

namespace winesap::python::pytorch {

/// It needs the graph lock.
class ShapeRule {
 public:
  /// From the sizes of the arguments to those of the results. No graph that it builds runs.
  using Inference = std::function<Shape(const Shape& sizes)>;

  /// The sizes that `vary` become symbols. Equal ones become the same symbol, which also keeps the
  /// rule from calls that PyTorch would refuse for unequal sizes.
  ShapeRule(const Integers& sizes, const std::vector<bool>& vary, const Inference& infer);

  /// The sizes of the results, or null if the rule does not hold for these.
  const Integers* apply(const Integers& sizes);

 private:
  static constexpr int kFixed = -1;

  Shape make_symbols(const std::vector<bool>& vary);

  /// The last that it held for, and the results for those.
  Integers sizes_;
  Integers results_;
  /// For each size the number of its symbol, and for each symbol the index of its first size.
  std::vector<int> symbol_of_;
  std::vector<std::size_t> first_of_;
  std::shared_ptr<Symbols> symbols_;
  Shape formulas_;
};

}  // namespace winesap::python::pytorch
