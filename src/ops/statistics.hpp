/// Order statistics, norms, and what else the front ends' tables build on a sort or a sum.
#pragma once

#include <utility>

#include "winesap/ops/ordering.hpp"

namespace winesap {

/// NumPy's names for where between two sorted values a quantile lies.
enum class QuantileMethod : std::uint8_t { Linear, Lower, Higher, Midpoint, Nearest };

/// The axes of `q`, and then those of `x` with a length of 1 at `axes`. Unless it is skipped, a NaN
/// gives NaN. So does a row with no numbers.
Tensor quantile(const Tensor& x, const Tensor& q, const Axes& axes, QuantileMethod method,
                bool skips_nan);

/// These give an element and its position, with a length of 1 at `axis`. `rank` counts from 0.
TopK kth_smallest(const Tensor& x, std::int64_t rank, int axis);
/// The lower of the two middle elements, as in PyTorch.
TopK lower_median(const Tensor& x, int axis, bool skips_nan);

/// The rows of a matrix, sorted and numbered by their distinct values. Each NaN is distinct.
struct EqualRows {
  /// The int64 positions that sort the rows. Equal ones keep their order.
  Tensor order;
  /// For each sorted row, whether it differs from the one before, and the number of its value.
  Tensor is_first;
  Tensor labels;
  /// That number for each row as it was given.
  Tensor inverse;
};
EqualRows find_equal_rows(const Tensor& rows);

/// The p-norm, for any p, in at least 32 bits. For a positive p its gradient at zero is zero.
Tensor vector_norm(const Tensor& x, double p, const Axes& axes, bool keepdims);
/// `v`, with the length `g` in each of its slices along `axis`. Also the lengths that they had, in
/// at least 32 bits and in the shape of `g`.
std::pair<Tensor, Tensor> weight_norm(const Tensor& v, const Tensor& g, int axis);
/// The p-norm of the difference between each row of `a` and each row of `b`.
Tensor cdist(const Tensor& a, const Tensor& b, double p);

/// The nearest point whose elements along `axis` are not negative and sum to 1.
Tensor sparsemax(const Tensor& x, int axis);

}  // namespace winesap
