/// Running totals, sorting and searching.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap {

/// Bools and integers narrower than 32 bits give 32-bit integers.
Tensor cumulative_sum(const Tensor& x, int axis);
Tensor cumulative_prod(const Tensor& x, int axis);
/// From a NaN on, all is NaN. Of equal extremes, the latest takes the gradient.
Tensor cumulative_max(const Tensor& x, int axis);
Tensor cumulative_min(const Tensor& x, int axis);
/// The logarithm of the running sum of exp(x), with no overflow.
Tensor cumulative_logsumexp(const Tensor& x, int axis);

/// The int64 positions that sort `x`. Equal elements keep their order, and NaN is the largest.
Tensor argsort(const Tensor& x, int axis = -1, bool descending = false);
Tensor sort(const Tensor& x, int axis = -1, bool descending = false);

struct TopK {
  Tensor values;
  Tensor indices;
};

/// The `k` largest elements, or the smallest, in order.
TopK topk(const Tensor& x, Size k, int axis = -1, bool largest = true);

/// For each of `values`, the int64 position in the ascending vector `sorted` where it would go:
/// before equal elements, or after them if `right` is set. With `sorted` of [..., n] and `values`
/// of [..., m], each row is searched for its own values.
Tensor searchsorted(const Tensor& sorted, const Tensor& values, bool right = false);

/// The int64 row-major positions of the elements that are not zero. The shape depends on the data,
/// so this waits for `x`, and throws UsageError inside `compile`.
Tensor flatnonzero(const Tensor& x);

}  // namespace winesap
