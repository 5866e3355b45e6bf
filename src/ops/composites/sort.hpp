/// The composite behind `sort`, `argsort` and `topk`.
#pragma once

#include "graph/composite.hpp"

namespace winesap {

/// From [lines, length], the first `count` elements of each line in sorted order, and their int64
/// positions. Equal elements keep their order, the two zeros are equal, and NaN is the largest.
class Sort final : public Composite {
 public:
  Sort(Size kept, bool is_descending) : count(kept), descending(is_descending) {}

  std::string_view name() const override { return "sort"; }
  std::vector<Field> fields() const override;
  TensorTypes output_types(const Tensors& inputs) const override;
  Tensors decompose(const Tensors& inputs) const override;
  Tensors vjp(const VjpArguments& call) const override;
  bool is_batched_along(int axis, const Tensors& /*inputs*/) const override { return axis == 0; }

  /// Both outputs, for a kernel that gives only the positions.
  static Tensors outputs_from(const Tensor& lines, const Tensor& positions);

  Size count;
  bool descending;
};

/// `a < b`, where NaN is larger than any number.
Tensor sorts_before(const Tensor& a, const Tensor& b);

}  // namespace winesap
