/// The work behind a matmul that takes each row of its result by itself, as a loss and its gradient
/// do with the logits.
#pragma once

#include <optional>

#include "graph/node_map.hpp"

namespace winesap::compiler {

/// How a tensor is a table with a line for each of the matmul's rows: one axis holds the columns,
/// and the others count through the rows.
struct TableForm {
  static constexpr int kOneColumn = -1;

  int column_axis = kOneColumn;
  /// Whether it has only the rows of the region's `RowSelection`.
  bool is_selected = false;

  bool is_wide() const { return column_axis != kOneColumn; }
  Size width(const Shape& shape) const { return is_wide() ? shape[column_axis] : Size(1); }
  bool operator==(const TableForm&) const = default;
};

/// A slice of the rows, such as all but the last token of each sequence.
struct RowSelection {
  /// The lengths of the axes that count through all rows, and through the selected ones.
  Shape all;
  Shape selected;
  Strided placement;
};

struct RowRegion {
  /// The tables, the matmul first, and each after its inputs.
  Tensors tables;
  NodeMap<TableForm> forms;
  /// The tables that something else needs whole, and those that they come from.
  NodeSet whole;
  /// The matmuls of a table, and its sums over the rows. Nothing in the region depends on them.
  Tensors exits;
  std::optional<RowSelection> selection;

  /// Whether the tensor is a table that can be made a block of rows at a time.
  bool is_divisible(const Tensor& tensor) const {
    return forms.contains(node_of(tensor)) && !whole.contains(node_of(tensor));
  }
};

/// It walks the whole graph.
RowRegion find_row_region(const Tensors& outputs, const Tensor& matmul);

/// The axis of `to` that a reshape makes of `axis` of `from`. None if it splits or joins that.
std::optional<int> reshaped_axis(const Shape& from, int axis, const Shape& to);
/// Whether the permutation moves no axis of `shape` that is longer than 1 past another, but `axis`.
bool moves_only(const Shape& shape, Axes order, int axis);

}  // namespace winesap::compiler
