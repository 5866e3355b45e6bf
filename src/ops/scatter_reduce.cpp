#include "ops/scatter_reduce.hpp"

#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "ops/indexing.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

Tensor shifted_along(const Tensor& x, int axis, std::int64_t distance, Scalar filling) {
  Padding widths(x.ndim());
  widths[axis].first = distance;
  return slice(pad(x, widths, filling), axis, 0, x.length(axis));
}

Tensor reduce_two(ScatterReduction reduction, const Tensor& a, const Tensor& b) {
  if (reduction == ScatterReduction::Max) return maximum(a, b);
  if (reduction == ScatterReduction::Min) return minimum(a, b);
  return a.dtype() == DType::Bool ? a & b : a * b;
}

/// The running total within each run of equal `segments`, by Hillis and Steele's method. A step
/// that reaches beyond the length changes nothing, so one graph serves a range of lengths.
Tensor segmented_scan(ScatterReduction reduction, const Tensor& segments, Tensor totals, int axis) {
  for (std::int64_t reach = 1; reach < segments.length(axis).upper_bound(); reach *= 2) {
    totals = where(equal(shifted_along(segments, axis, reach, -1), segments),
                   reduce_two(reduction, shifted_along(totals, axis, reach, 0), totals), totals);
  }
  return totals;
}

/// Sorts the updates by their targets, and scans each run of one target. A scatter keeps the last
/// of a run, which is its total.
Tensor scatter_by_segmented_scan(const Tensor& x, const Tensor& indices, const Tensor& updates,
                                 int axis, ScatterReduction reduction, bool includes_self) {
  const Tensor given =
      checked_indices("scatter_reduce", indices, x.length(axis), IndexKind::Position);
  const Tensor order = argsort(given, axis);
  const Tensor targets = take_along_axis_unchecked(given, order, axis);
  const Tensor values = broadcast_to(updates, with_length(x.shape(), axis, indices.length(axis)));
  Tensor totals =
      segmented_scan(reduction, targets, take_along_axis_unchecked(values, order, axis), axis);
  if (includes_self)
    totals = reduce_two(reduction, take_along_axis_unchecked(x, targets, axis), totals);
  return scatter(x, targets, totals, axis);
}

Tensor scatter_sum(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis,
                   bool includes_self) {
  const Tensor start = includes_self ? x : scatter(x, indices, zeros_like(updates), axis);
  return scatter_add(start, indices, updates, axis);
}

}  // namespace

Tensor scatter_reduce(const Tensor& x, const Tensor& indices, const Tensor& updates,
                      int signed_axis, ScatterReduction reduction, bool includes_self) {
  const int axis = normalize_axis("scatter_reduce", signed_axis, x.ndim());
  if (reduction == ScatterReduction::Sum)
    return scatter_sum(x, indices, updates, axis, includes_self);
  if (element_count(indices.shape()) == 0) return x;
  // A total or a count may overflow float16 where the result does not.
  const Tensor old = is_floating(x.dtype()) ? as_wide_floating(x) : x;
  const Tensor values = astype(astype(updates, x.dtype()), old.dtype());
  if (reduction != ScatterReduction::Mean) {
    return astype(scatter_by_segmented_scan(old, indices, values, axis, reduction, includes_self),
                  x.dtype());
  }
  const Tensor totals = scatter_sum(old, indices, values, axis, includes_self);
  const Tensor counts =
      maximum(scatter_add(full_like(old, includes_self), indices, ones_like(values), axis), 1);
  return astype(is_floating(x.dtype()) ? totals / counts : floor_divide(totals, counts), x.dtype());
}

}  // namespace winesap
