#include "ops/indexing.hpp"

#include "graph/checks.hpp"
#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

/// Whether the indices count up from 0, and stop in time.
bool is_short_count(const Tensor& indices, Size length) {
  const Node* node = &node_of(indices);
  const std::scoped_lock lock(graph_mutex());
  while ((node->op == Op::Reshape || node->op == Op::Broadcast) && !node->inputs.empty()) {
    node = &node_of(node->inputs[0]);
  }
  return node->op == Op::Iota && size_bytes(node->dtype) >= 4 &&
         is_known_at_most(node->shape[0], length);
}

Complaint complaint_about(std::string_view op, Size length, IndexKind kind) {
  if (kind == IndexKind::Label) {
    return {text("{}: the label {{}} is out of range; each must be from 0 to {{limit}}", op), true,
            length - 1};
  }
  return {text("{}: the index {{}} is out of range for an axis of length {{limit}}", op), true,
          length};
}

void require_same_rank(std::string_view op, const Tensor& x, const Tensor& indices) {
  if (indices.ndim() != x.ndim()) {
    throw ShapeError(text("{}: indices {} must have as many axes as the tensor {}", op,
                          to_string(indices.shape()), to_string(x.shape())));
  }
}

Tensor scatter_with(Op op, const Tensor& x, const Tensor& indices, const Tensor& updates,
                    int axis) {
  const std::string_view name = to_string(op);
  const int along = normalize_axis(name, axis, x.ndim());
  require_same_rank(name, x, indices);
  const Shape shape = with_length(x.shape(), along, indices.length(along));
  if (broadcast_for(name, broadcast_for(name, indices.shape(), updates.shape()), shape) != shape) {
    throw ShapeError(text("{}: indices {} and updates {} must broadcast to {}", name,
                          to_string(indices.shape()), to_string(updates.shape()),
                          to_string(shape)));
  }
  const Tensor targets = checked_indices(name, indices, x.length(along), IndexKind::Position);
  const Tensor values = broadcast_to(astype(updates, x.dtype()), shape);
  return make_tensor({op, {x, broadcast_to(targets, shape), values}, Axes{along}});
}

}  // namespace

Tensor checked_indices(std::string_view op, const Tensor& indices, Size length, IndexKind kind) {
  if (!is_integer(indices.dtype())) {
    throw TypeError(text("{}: indices must be integers, but are {}; convert them with astype", op,
                         to_string(indices.dtype())));
  }
  if (length == 0 && element_count(indices) > 0) {
    throw IndexError(text("{}: every index is out of range for an axis of length 0", op));
  }
  const bool wide = counter_dtype(length) == DType::Int64 || size_bytes(indices.dtype()) == 8 ||
                    indices.dtype() == DType::UInt32;
  Tensor given = astype(indices, wide ? DType::Int64 : DType::Int32);
  if (is_short_count(indices, length)) return given;
  const bool wraps = kind == IndexKind::Position && !is_unsigned(indices.dtype());
  const Tensor index = wraps ? where(given < 0, given + length, given) : given;
  const Tensor bound = size_as_tensor(length, index.dtype(), index.device());
  const Tensor safe = make_tensor({Op::SafeIndex, {index, broadcast_to(bound, index.shape())}});
  return checked(safe, where(equal(safe, index), 0, given), complaint_about(op, length, kind));
}

Tensor take_unchecked(const Tensor& x, const Tensor& indices, int signed_axis) {
  const int axis = normalize_axis("take", signed_axis, x.ndim());
  const Tensor line =
      reshape(indices, with_length(Shape(x.ndim(), 1), axis, element_count(indices)));
  const Tensor stretched = broadcast_to(line, with_length(x.shape(), axis, element_count(indices)));
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), indices.shape().begin(), indices.shape().end());
  return reshape(make_tensor({Op::Gather, {x, stretched}, Axes{axis}}), shape);
}

Tensor take_along_axis_unchecked(const Tensor& x, const Tensor& indices, int axis) {
  const int along = normalize_axis("take_along_axis", axis, x.ndim());
  const Shape shape =
      broadcast_for("take_along_axis", with_length(x.shape(), along, 1), indices.shape());
  const Tensor source = broadcast_to(x, with_length(shape, along, x.length(along)));
  return make_tensor({Op::Gather, {source, broadcast_to(indices, shape)}, Axes{along}});
}

Tensor take(const Tensor& x, const Tensor& indices, int axis) {
  const int along = normalize_axis("take", axis, x.ndim());
  const Tensor safe = checked_indices("take", indices, x.length(along), IndexKind::Position);
  return take_unchecked(x, safe, along);
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis) {
  constexpr std::string_view kName = "take_along_axis";
  const int along = normalize_axis(kName, axis, x.ndim());
  require_same_rank(kName, x, indices);
  return take_along_axis_unchecked(
      x, checked_indices(kName, indices, x.length(along), IndexKind::Position), along);
}

Tensor scatter(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis) {
  return scatter_with(Op::ScatterSet, x, indices, updates, axis);
}

Tensor scatter_add(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis) {
  return scatter_with(Op::ScatterAdd, x, indices, updates, axis);
}

Tensor label_mask(std::string_view op, const Tensor& labels, Size classes) {
  const Tensor safe = checked_indices(op, labels, classes, IndexKind::Label);
  const DeviceScope scope(labels.device());
  return equal(expand_dims(safe, -1), arange(classes, safe.dtype()));
}

Tensor one_hot(const Tensor& labels, Size classes, DType dtype) {
  check_shape("one_hot", {classes});
  return astype(label_mask("one_hot", labels, classes), dtype);
}

}  // namespace winesap
