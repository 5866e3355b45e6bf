/// Indexing for callers inside the library.
#pragma once

#include <string_view>

#include "winesap/tensor.hpp"

namespace winesap {

enum class IndexKind : std::uint8_t {
  Position,  ///< A negative one counts from the end.
  Label,     ///< A negative one is out of range.
};

/// The indices as int32 or int64 from 0 to below `length`. They are lost if any was out of range.
Tensor checked_indices(std::string_view op, const Tensor& indices, Size length, IndexKind kind);

/// For indices like those of `checked_indices`. A check would have the writes that follow guarded.
Tensor take_unchecked(const Tensor& x, const Tensor& indices, int axis);
Tensor take_along_axis_unchecked(const Tensor& x, const Tensor& indices, int axis);

/// `one_hot` as bools, with `op` in its error.
Tensor label_mask(std::string_view op, const Tensor& labels, Size classes);

}  // namespace winesap
