#include "ops/statistics.hpp"

#include <cmath>

#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "ops/indexing.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

/// NaN sorts last, so the numbers are the first this many of the sorted elements.
Tensor count_numbers(const Tensor& x, int axis) {
  return sum(astype(~isnan(x), DType::Int64), {axis}, true);
}

Tensor position_by(QuantileMethod method, const Tensor& exact) {
  switch (method) {
    case QuantileMethod::Lower: return floor(exact);
    case QuantileMethod::Higher: return ceil(exact);
    case QuantileMethod::Midpoint: return (floor(exact) + ceil(exact)) / 2;
    case QuantileMethod::Nearest: return round(exact);
    default: return exact;
  }
}

TopK element_of_rank(const Tensor& x, const Tensor& rank, int axis) {
  const Tensor position = take_along_axis(argsort(x, axis), rank, axis);
  return {take_along_axis_unchecked(x, position, axis), position};
}

/// Unlike `pow`, it has a finite gradient at zero for any positive power.
Tensor norm_power(const Tensor& base, double power) {
  if (power < 0) return pow(base, power);
  const Tensor is_zero = equal(base, 0);
  const Tensor safe = where(is_zero, 1, base);
  return where(is_zero, 0, power == 0.5 ? sqrt(safe) : pow(safe, power));
}

}  // namespace

Tensor quantile(const Tensor& x, const Tensor& q, const Axes& signed_axes, QuantileMethod method,
                bool skips_nan) {
  const Axes axes = normalize_axes("quantile", signed_axes, x.ndim());
  const Axes kept = other_axes(axes, x.ndim());
  Shape shape = pick(x.shape(), kept);
  shape.push_back(element_count(pick(x.shape(), axes)));
  const Tensor rows = reshape(permute_dims(as_wide_floating(x), joined(kept, axes)), shape);
  const Tensor fractions = reshape(astype(q, rows.dtype()), {element_count(q.shape())});

  const Tensor position = position_by(method, fractions * maximum(count_numbers(rows, -1) - 1, 0));
  const Tensor sorted = sort(rows);
  const Tensor below = take_along_axis(sorted, astype(floor(position), DType::Int32));
  const Tensor above = take_along_axis(sorted, astype(ceil(position), DType::Int32));
  Tensor found =
      where(equal(below, above), below, below + (above - below) * (position - floor(position)));
  if (!skips_nan) found = where(any(isnan(rows), {-1}, true), std::nan(""), found);
  return astype(reshape(moveaxis(found, -1, 0), joined(q.shape(), collapsed(x.shape(), axes))),
                floating_dtype(x));
}

TopK kth_smallest(const Tensor& x, std::int64_t rank, int axis) {
  const DeviceScope scope(x.device());
  return element_of_rank(x, full(Shape(x.ndim(), 1), rank, DType::Int64), axis);
}

TopK lower_median(const Tensor& x, int axis, bool skips_nan) {
  const Tensor numbers = count_numbers(x, axis);
  const Tensor middle = floor_divide(maximum(numbers - 1, 0), 2);
  return element_of_rank(
      x, skips_nan ? middle : where(any(isnan(x), {axis}, true), numbers, middle), axis);
}

EqualRows find_equal_rows(const Tensor& rows) {
  const DeviceScope scope(rows.device());
  const Tensor positions = arange(rows.length(0), DType::Int64);
  // A stable sort by each column, from the last to the first.
  Tensor order = positions;
  for (std::int64_t column = rows.dim(1); column-- > 0;) {
    const Tensor keys = squeeze(slice(rows, 1, column, column + 1), 1);
    order = take_unchecked(order, argsort(take_unchecked(keys, order, 0)), 0);
  }
  const Tensor sorted = take_unchecked(rows, order, 0);
  const Tensor before = slice(pad(sorted, {{1, 0}, {0, 0}}), 0, 0, rows.length(0));
  const Tensor is_first = equal(positions, 0) | any(not_equal(sorted, before), {1});
  const Tensor labels = cumulative_sum(astype(is_first, DType::Int64), 0) - 1;
  return {order, is_first, labels, take_unchecked(labels, argsort(order), 0)};
}

Tensor vector_norm(const Tensor& x, double p, const Axes& axes, bool keepdims) {
  const Tensor wide = as_wide_floating(x);
  if (std::isinf(p)) return p > 0 ? max(abs(wide), axes, keepdims) : min(abs(wide), axes, keepdims);
  if (p == 0) return sum(astype(not_equal(wide, 0), wide.dtype()), axes, keepdims);
  if (p == 1) return sum(abs(wide), axes, keepdims);
  return norm_power(sum(p == 2 ? square(wide) : norm_power(abs(wide), p), axes, keepdims), 1 / p);
}

std::pair<Tensor, Tensor> weight_norm(const Tensor& v, const Tensor& g, int axis) {
  const Axes others = other_axes({normalize_axis("weight_norm", axis, v.ndim())}, v.ndim());
  const Tensor norms = vector_norm(v, 2, others, true);
  const Tensor factors = reshape(as_wide_floating(g), norms.shape()) / norms;
  return {astype(as_wide_floating(v) * factors, floating_dtype(v)), reshape(norms, g.shape())};
}

Tensor cdist(const Tensor& a, const Tensor& b, double p) {
  const Tensor gaps = expand_dims(as_wide_floating(a), -2) - expand_dims(as_wide_floating(b), -3);
  // Rows with no features are 0 apart, and have no largest difference.
  const double order = gaps.length(-1) == 0 ? 1 : p;
  return astype(vector_norm(gaps, order, {-1}, false), floating_dtype(a));
}

Tensor sparsemax(const Tensor& x, int axis) {
  const Tensor scores = as_wide_floating(x);
  const Tensor counts =
      positions_along(x, normalize_axis("sparsemax", axis, x.ndim()), scores.dtype()) + 1;
  // Each prefix of the largest scores gives a lower bound on the threshold, and the best is exact.
  const Tensor bounds = (cumulative_sum(sort(scores, axis, true), axis) - 1) / counts;
  const Tensor excess = scores - max(bounds, {axis}, true);
  return astype(where(excess <= 0, 0, excess), floating_dtype(x));
}

}  // namespace winesap
