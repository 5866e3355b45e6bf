#include <algorithm>

#include "graph/scalar.hpp"
#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

Tensor reduce(Op op, const Tensor& x, const Axes& axes, bool keepdims) {
  Axes sorted = normalize_axes(to_string(op), axes, x.ndim());
  if (sorted.empty()) return x;
  std::sort(sorted.begin(), sorted.end());
  const Tensor reduced = make_tensor({op, {x}, sorted});
  return keepdims ? reshape(reduced, collapsed(x.shape(), sorted)) : reduced;
}

Size reduced_count(std::string_view op, const Tensor& x, const Axes& axes) {
  return element_count(pick(x.shape(), normalize_axes(op, axes, x.ndim())));
}

Tensor widen_integers(const Tensor& x) {
  if (is_floating(x.dtype())) return x;
  return astype(x, x.dtype() == DType::Bool ? DType::Int32 : compute_type(x.dtype()));
}

Tensor extreme(Op op, const Tensor& x, const Axes& axes, bool keepdims) {
  if (reduced_count(to_string(op), x, axes) == 0) {
    throw ShapeError(text("{}: {} has no elements along axes [{}]", to_string(op),
                          to_string(x.shape()), join(axes)));
  }
  return astype(reduce(op, widen_integers(x), axes, keepdims), x.dtype());
}

Tensor first_extreme(Op op, const Tensor& x, int axis, bool keepdims) {
  const int along = normalize_axis(op == Op::ReduceMax ? "argmax" : "argmin", axis, x.ndim());
  const Tensor reaches = equal(x, extreme(op, x, {along}, true)) | isnan(x);
  const std::int64_t beyond = x.length(along).upper_bound();
  const Tensor places = where(reaches, positions_along(x, along, counter_dtype(beyond)), beyond);
  return astype(min(places, {along}, keepdims), DType::Int64);
}

/// `max(count - correction, 0)`, beside the floats of `model`.
Operand degrees_of_freedom(Size count, double correction, const Tensor& model) {
  if (!count.is_symbolic()) return std::max(static_cast<double>(count) - correction, 0.0);
  return maximum(size_as_tensor(count, model.dtype(), model.device()) - correction, 0);
}

}  // namespace

Tensor sum(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce(Op::ReduceSum, widen_integers(x), axes, keepdims);
}

Tensor prod(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce(Op::ReduceProduct, widen_integers(x), axes, keepdims);
}

Tensor max(const Tensor& x, const Axes& axes, bool keepdims) {
  return extreme(Op::ReduceMax, x, axes, keepdims);
}

Tensor min(const Tensor& x, const Axes& axes, bool keepdims) {
  return extreme(Op::ReduceMin, x, axes, keepdims);
}

Tensor mean(const Tensor& x, const Axes& axes, bool keepdims) {
  const Size count = reduced_count("mean", x, axes);
  return astype(sum(as_wide_floating(x), axes, keepdims) / count, floating_dtype(x));
}

Tensor var(const Tensor& x, const Axes& axes, bool keepdims, double correction) {
  const Size count = reduced_count("var", x, axes);
  const Tensor wide = as_wide_floating(x);
  const Tensor squares = sum(square(wide - mean(wide, axes, true)), axes, keepdims);
  return astype(squares / degrees_of_freedom(count, correction, wide), floating_dtype(x));
}

Tensor any(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce(Op::ReduceMax, widen_integers(astype(x, DType::Bool)), axes, keepdims) > 0;
}

Tensor all(const Tensor& x, const Axes& axes, bool keepdims) {
  return ~any(logical_not(x), axes, keepdims);
}

Tensor sum(const Tensor& x) { return sum(x, all_axes(x.ndim())); }
Tensor prod(const Tensor& x) { return prod(x, all_axes(x.ndim())); }
Tensor max(const Tensor& x) { return max(x, all_axes(x.ndim())); }
Tensor min(const Tensor& x) { return min(x, all_axes(x.ndim())); }
Tensor mean(const Tensor& x) { return mean(x, all_axes(x.ndim())); }
Tensor any(const Tensor& x) { return any(x, all_axes(x.ndim())); }
Tensor all(const Tensor& x) { return all(x, all_axes(x.ndim())); }

Tensor argmax(const Tensor& x, int axis, bool keepdims) {
  return first_extreme(Op::ReduceMax, x, axis, keepdims);
}

Tensor argmin(const Tensor& x, int axis, bool keepdims) {
  return first_extreme(Op::ReduceMin, x, axis, keepdims);
}

Tensor logsumexp(const Tensor& x, const Axes& axes, bool keepdims) {
  normalize_axes("logsumexp", axes, x.ndim());
  const Tensor wide = as_wide_floating(x);
  const Tensor largest = stop_gradient(reduce(Op::ReduceMax, wide, axes, true));
  const Tensor shift = where(isfinite(largest), largest, 0);
  const Tensor total = sum(exp(wide - shift), axes, keepdims);
  return astype(log(total) + reshape(shift, total.shape()), floating_dtype(x));
}

}  // namespace winesap
