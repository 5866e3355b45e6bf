#include <algorithm>

#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

Tensor reshaping_view(Op op, const Tensor& x, Shape shape) {
  if (is_same(shape, x.shape())) return x;
  return make_tensor({.op = op, .inputs = {x}, .shape = std::move(shape)});
}

Tensor place_at(const Tensor& x, Shape starts, Shape shape) {
  return make_tensor(
      {Op::Pad, {x}, Strided{std::move(starts), Shape(x.ndim(), 1)}, std::move(shape)});
}

/// Chooses between the halves by position. Adding them instead would lose the sign of a zero.
Tensor concat_range(std::span<const Tensor> parts, int axis) {
  if (parts.size() == 1) return parts[0];
  const Tensor front = concat_range(parts.first(parts.size() / 2), axis);
  const Tensor back = concat_range(parts.subspan(parts.size() / 2), axis);
  const Shape shape = with_length(front.shape(), axis, front.length(axis) + back.length(axis));
  const Shape origin(shape.size(), 0);
  const Tensor placed_front = place_at(front, origin, shape);
  const Tensor placed_back = place_at(back, with_length(origin, axis, front.length(axis)), shape);
  const Tensor positions = positions_along(placed_front, axis, counter_dtype(shape[axis]));
  return where(positions < front.length(axis), placed_front, placed_back);
}

/// A bound of a slice, counted from the front. A guard keeps the result a plain formula, such as
/// `n` for `table[:n]`, where a minimum would have to be compared with `n` at every later op.
Size clamp_bound(Size bound, Size length) {
  if (bound >= 0) return is_known_at_most(length, bound) || length < bound ? length : bound;
  return is_known_at_most(bound, -length) || bound < -length ? Size(0) : bound + length;
}

}  // namespace

Tensor reshape(const Tensor& x, Shape shape) {
  const auto unknown = std::find(shape.begin(), shape.end(), -1);
  if (unknown != shape.end()) {
    const Shape known = with_length(shape, static_cast<int>(unknown - shape.begin()), 1);
    check_shape("reshape", known);
    if (element_count(known) == 0 || element_count(x) % element_count(known) != 0) {
      throw ShapeError(text("reshape: no length in place of -1 turns {} into {}",
                            to_string(x.shape()), to_string(shape)));
    }
    *unknown = element_count(x) / element_count(known);
  }
  return reshaping_view(Op::Reshape, x, std::move(shape));
}

Tensor flatten(const Tensor& x, int first_axis) {
  const int kept = normalize_axis("flatten", first_axis, std::max(x.ndim(), 1));
  Shape shape(x.shape().begin(), x.shape().begin() + kept);
  shape.push_back(element_count(Shape(x.shape().begin() + kept, x.shape().end())));
  return reshape(x, shape);
}

Tensor expand_dims(const Tensor& x, int axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + normalize_axis("expand_dims", axis, x.ndim() + 1), 1);
  return reshape(x, shape);
}

Tensor squeeze(const Tensor& x, int axis) {
  const int dropped = normalize_axis("squeeze", axis, x.ndim());
  if (x.length(dropped) != 1) {
    throw ShapeError(
        text("squeeze: axis {} of {} does not have length 1", axis, to_string(x.shape())));
  }
  return reshape(x, pick(x.shape(), other_axes({dropped}, x.ndim())));
}

Tensor permute_dims(const Tensor& x, const Axes& order) {
  const Axes normalized = normalize_axes("permute_dims", order, x.ndim());
  if (normalized.size() != x.shape().size()) {
    throw ShapeError(text("permute_dims: [{}] does not name every axis of {}", join(order),
                          to_string(x.shape())));
  }
  if (std::is_sorted(normalized.begin(), normalized.end())) return x;
  return make_tensor({Op::Permute, {x}, normalized});
}

Tensor moveaxis(const Tensor& x, int source, int destination) {
  const int moved = normalize_axis("moveaxis", source, x.ndim());
  Axes order = other_axes({moved}, x.ndim());
  order.insert(order.begin() + normalize_axis("moveaxis", destination, x.ndim()), moved);
  return permute_dims(x, order);
}

Tensor matrix_transpose(const Tensor& x) {
  if (x.ndim() < 2) {
    throw ShapeError(text("matrix_transpose: {} has fewer than two axes", to_string(x.shape())));
  }
  return moveaxis(x, -1, -2);
}

Shape broadcast_for(std::string_view op, const Shape& first, const Shape& second) {
  const bool first_is_longer = first.size() >= second.size();
  Shape shape = first_is_longer ? first : second;
  const Shape& shorter = first_is_longer ? second : first;
  auto length = shape.end() - static_cast<std::ptrdiff_t>(shorter.size());
  for (const Size other : shorter) {
    Size& own = *length++;
    if (is_same(own, other) || other == 1) continue;
    if (own == 1) own = other;
    if (own != other) {
      throw ShapeError(
          text("{}: {} and {} do not broadcast; from the last axis on, lengths must "
               "be equal or 1",
               op, to_string(first), to_string(second)));
    }
  }
  return shape;
}

Shape broadcast_shapes(const Shape& first, const Shape& second) {
  return broadcast_for("broadcast_shapes", first, second);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  if (is_same(x.shape(), shape)) return x;
  if (broadcast_for("broadcast_to", x.shape(), shape) != shape) {
    throw ShapeError(
        text("broadcast_to: {} does not stretch to {}", to_string(x.shape()), to_string(shape)));
  }
  const Tensor aligned = reshape(x, joined(Shape(shape.size() - x.ndim(), 1), x.shape()));
  return reshaping_view(Op::Broadcast, aligned, shape);
}

Tensor slice(const Tensor& x, int axis, Size start, Size stop, Size step) {
  const int cut = normalize_axis("slice", axis, x.ndim());
  if (step <= 0) throw ShapeError(text("slice: the step is {}; use flip to go backwards", step));
  const Size length = x.length(cut);
  start = clamp_bound(start, length);
  stop = clamp_bound(stop, length);
  // A huge step would overflow the index arithmetic.
  if (is_known_below(length.upper_bound(), step)) step = length.upper_bound() + 1;
  const Size count = stop < start ? Size(0) : divide_up(stop - start, step);
  if (is_same(count, length)) return x;
  const Strided strided{with_length(Shape(x.ndim(), 0), cut, start),
                        with_length(Shape(x.ndim(), 1), cut, step)};
  return make_tensor({Op::Slice, {x}, strided, with_length(x.shape(), cut, count)});
}

Tensor flip(const Tensor& x, const Axes& axes) {
  return make_tensor({Op::Flip, {x}, normalize_axes("flip", axes, x.ndim())});
}

Tensor pad(const Tensor& x, const Padding& widths, Scalar value) {
  if (widths.size() != x.shape().size()) {
    throw ShapeError(text("pad: got {} pairs of widths for {}; give one for each axis",
                          widths.size(), to_string(x.shape())));
  }
  Shape starts;
  Shape shape = x.shape();
  for (const auto& [before, after] : widths) {
    check_shape("pad", {before});
    check_shape("pad", {after});
    shape[starts.size()] += before + after;
    starts.push_back(before);
  }
  if (is_same(shape, x.shape())) return x;
  Tensor padded = place_at(x, starts, shape);
  const Tensor filling = full_like(padded, value);
  if (is_constant(filling, 0)) return padded;
  const Tensor inside = make_constant(true, x.shape(), DType::Bool, x.device());
  return where(place_at(inside, starts, shape), padded, filling);
}

Tensor windows(const Tensor& x, const Window& window) {
  // The gradient of a general window needs its size as a number, and that of a reshape does not.
  const Size length = x.length(window.axis);
  if (window.size.is_symbolic() && window.dilation == 1 && is_known_multiple(length, window.size) &&
      (is_same(window.size, window.stride) || is_same(window.size, length))) {
    Shape shape = with_length(x.shape(), window.axis, window.size);
    shape.insert(shape.begin() + window.axis, length / window.size);
    return reshape(x, shape);
  }
  return make_tensor({Op::Windows, {x}, window});
}

Tensor equal_part(const Tensor& x, int count, int number) {
  Shape shape = x.shape();
  shape.insert(shape.end() - 1, count);
  shape.back() /= count;
  return squeeze(slice(reshape(x, shape), -2, number, number + 1), -2);
}

Tensor concat(const Tensors& parts, int axis) {
  if (parts.empty()) throw ShapeError("concat: there are no tensors to join");
  const Tensor& first = parts[0];
  const int along = normalize_axis("concat", axis, first.ndim());
  for (const Tensor& part : parts) {
    if (part.ndim() != first.ndim() ||
        with_length(part.shape(), along, first.length(along)) != first.shape()) {
      throw ShapeError(text("concat: {} and {} differ outside axis {}", to_string(first.shape()),
                            to_string(part.shape()), axis));
    }
  }
  return concat_range(parts, along);
}

Tensor stack(const Tensors& parts, int axis) {
  Tensors expanded;
  for (const Tensor& part : parts) expanded.push_back(expand_dims(part, axis));
  return concat(expanded, axis);
}

}  // namespace winesap
