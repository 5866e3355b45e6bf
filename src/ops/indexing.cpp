#include "ops/indexing.hpp"

#include "graph/scopes.hpp"
#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "platform/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

enum class Negatives : std::uint8_t { CountFromTheEnd, AreOutOfRange };

/// Indices that are safe to use. A bad one is replaced, and reported at the next read.
Tensor checked(std::string_view op, const Tensor& indices, std::int64_t length,
               Negatives negatives) {
  if (!is_integer(indices.dtype())) {
    throw TypeError(text("{}: indices must be integers, but are {}; convert them with astype", op,
                         to_string(indices.dtype())));
  }
  if (length == 0 && indices.size() > 0) {
    throw IndexError(text("{}: every index is out of range for an axis of length 0", op));
  }
  const bool wide =
      length > INT32_MAX || size_bytes(indices.dtype()) == 8 || indices.dtype() == DType::UInt32;
  Tensor index = astype(indices, wide ? DType::Int64 : DType::Int32);
  if (negatives == Negatives::CountFromTheEnd && !is_unsigned(indices.dtype())) {
    index = where(index < 0, index + length, index);
  }
  const Tensor condition = BranchScope::active_condition();
  const Tensor enabled = condition.defined()
                             ? broadcast_to(condition, index.shape())
                             : make_constant(true, index.shape(), DType::Bool, index.device());
  return make_tensor({Op::CheckIndex, {index, full_like(index, length), enabled}});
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
  const Shape shape = with_length(x.shape(), along, indices.dim(along));
  if (broadcast_for(name, broadcast_for(name, indices.shape(), updates.shape()), shape) != shape) {
    throw ShapeError(text("{}: indices {} and updates {} must broadcast to {}", name,
                          to_string(indices.shape()), to_string(updates.shape()),
                          to_string(shape)));
  }
  const Tensor targets = checked(name, indices, x.dim(along), Negatives::CountFromTheEnd);
  const Tensor values = broadcast_to(astype(updates, x.dtype()), shape);
  return make_tensor({op, {x, broadcast_to(targets, shape), values}, Axes{along}});
}

}  // namespace

Tensor take_unchecked(const Tensor& x, const Tensor& indices, int axis) {
  const Tensor line = reshape(indices, with_length(Shape(x.ndim(), 1), axis, indices.size()));
  const Tensor stretched = broadcast_to(line, with_length(x.shape(), axis, indices.size()));
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), indices.shape().begin(), indices.shape().end());
  return reshape(make_tensor({Op::Gather, {x, stretched}, Axes{axis}}), shape);
}

Tensor take(const Tensor& x, const Tensor& indices, int axis) {
  const int along = normalize_axis("take", axis, x.ndim());
  const Tensor safe = checked("take", indices, x.dim(along), Negatives::CountFromTheEnd);
  return take_unchecked(x, safe, along);
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis) {
  constexpr std::string_view kName = "take_along_axis";
  const int along = normalize_axis(kName, axis, x.ndim());
  require_same_rank(kName, x, indices);
  const Shape shape = broadcast_for(kName, with_length(x.shape(), along, 1), indices.shape());
  const Tensor safe = checked(kName, indices, x.dim(along), Negatives::CountFromTheEnd);
  const Tensor source = broadcast_to(x, with_length(shape, along, x.dim(along)));
  return make_tensor({Op::Gather, {source, broadcast_to(safe, shape)}, Axes{along}});
}

Tensor scatter(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis) {
  return scatter_with(Op::ScatterSet, x, indices, updates, axis);
}

Tensor scatter_add(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis) {
  return scatter_with(Op::ScatterAdd, x, indices, updates, axis);
}

Tensor one_hot(const Tensor& labels, std::int64_t classes, DType dtype) {
  check_shape("one_hot", {classes});
  const Tensor safe = checked("one_hot", labels, classes, Negatives::AreOutOfRange);
  const DeviceScope scope(labels.device());
  return astype(equal(expand_dims(safe, -1), arange(classes, safe.dtype())), dtype);
}

}  // namespace winesap
