/// Brings tensors of any shape to the composites for sorting and for running totals.
#include <bit>

#include "graph/scalar.hpp"
#include "graph/shape.hpp"
#include "graph/sizes.hpp"
#include "ops/common.hpp"
#include "ops/composites/prefix_scan.hpp"
#include "ops/composites/sort.hpp"
#include "ops/indexing.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

bool has_no_elements(const Tensor& x) { return element_count(x.shape()) == 0; }

/// Totals are kept in 32 bits or more, and come back in `dtype`.
Tensor running(std::string_view op, ScanKind kind, const Tensor& x, int axis, DType dtype) {
  const Shape& shape = x.shape();
  const auto along = shape.begin() + normalize_axis(op, axis, x.ndim());
  if (has_no_elements(x) || is_same(*along, 1)) return astype(x, dtype);
  const Shape lines{element_count(Shape(shape.begin(), along)), *along,
                    element_count(Shape(along + 1, shape.end()))};
  const Tensor wide = astype(x, dtype == DType::Bool ? DType::Int32 : compute_type(dtype));
  return astype(reshape(apply_composite(PrefixScan(kind), {reshape(wide, lines)})[0], shape),
                dtype);
}

/// A sum over no axes only widens the dtype.
DType running_total_dtype(const Tensor& x) {
  return is_floating(x.dtype()) ? x.dtype() : sum(x, {}).dtype();
}

/// The first `count` elements along `axis` in sorted order.
TopK sorted_prefix(std::string_view op, const Tensor& x, int axis, Size count, bool descending) {
  const int along = normalize_axis(op, axis, x.ndim());
  if (has_no_elements(x) || count == 0) {
    const Tensor values = slice(x, along, 0, count);
    return {values, make_constant(0, values.shape(), DType::Int64, x.device())};
  }
  const Tensor moved = moveaxis(x, along, -1);
  const Shape shape = with_length(moved.shape(), x.ndim() - 1, count);
  const Size lines = element_count(Shape(shape.begin(), shape.end() - 1));
  const Tensors sorted =
      apply_composite(Sort(count, descending), {reshape(moved, {lines, x.shape()[along]})});
  return {moveaxis(reshape(sorted[0], shape), -1, along),
          moveaxis(reshape(sorted[1], shape), -1, along)};
}

TopK fully_sorted(const Tensor& x, int axis, bool descending) {
  const Size length = x.shape()[normalize_axis("sort", axis, x.ndim())];
  return sorted_prefix("sort", x, axis, length, descending);
}

void check_search_shapes(const Tensor& sorted, const Tensor& values) {
  const auto leading = [](const Tensor& x) {
    return Shape(x.shape().begin(), x.shape().end() - 1);
  };
  if (sorted.ndim() == 1) return;
  if (sorted.ndim() > 1 && sorted.ndim() == values.ndim() && leading(sorted) == leading(values))
    return;
  throw ShapeError(
      text("searchsorted: {} is not a vector, and differs from the values {} before the last axis",
           to_string(sorted.shape()), to_string(values.shape())));
}

}  // namespace

Tensor cumulative_sum(const Tensor& x, int axis) {
  return running("cumulative_sum", ScanKind::Sum, x, axis, running_total_dtype(x));
}

Tensor cumulative_prod(const Tensor& x, int axis) {
  return running("cumulative_prod", ScanKind::Product, x, axis, running_total_dtype(x));
}

Tensor cumulative_max(const Tensor& x, int axis) {
  return running("cumulative_max", ScanKind::Maximum, x, axis, x.dtype());
}

Tensor cumulative_min(const Tensor& x, int axis) {
  return running("cumulative_min", ScanKind::Minimum, x, axis, x.dtype());
}

Tensor cumulative_logsumexp(const Tensor& x, int axis) {
  return running("cumulative_logsumexp", ScanKind::LogSumExp, x, axis, floating_dtype(x));
}

Tensor argsort(const Tensor& x, int axis, bool descending) {
  return fully_sorted(stop_gradient(x), axis, descending).indices;
}

Tensor sort(const Tensor& x, int axis, bool descending) {
  return fully_sorted(x, axis, descending).values;
}

TopK topk(const Tensor& x, Size k, int axis, bool largest) {
  if (k < 0 || k > x.shape()[normalize_axis("topk", axis, x.ndim())]) {
    throw ShapeError(
        text("topk: axis {} of {} does not have {} elements", axis, to_string(x.shape()), k));
  }
  return sorted_prefix("topk", x, axis, k, largest);
}

// A binary search with no branches, and with steps enough for the longest length of the range.
Tensor searchsorted(const Tensor& sorted, const Tensor& values, bool right) {
  check_search_shapes(sorted, values);
  Tensor passed = astype(zeros_like(values), DType::Int64);
  if (has_no_elements(sorted)) return passed;
  const Size length = sorted.shape().back();
  const Tensor end = size_as_tensor(length, DType::Int64, sorted.device());
  const auto longest = static_cast<std::uint64_t>(length.upper_bound());
  for (auto step = static_cast<std::int64_t>(std::bit_floor(longest)); step > 0; step /= 2) {
    const Tensor further = minimum(passed + step, end);
    const Tensor last = sorted.ndim() == 1 ? take_unchecked(sorted, further - 1, 0)
                                           : take_along_axis_unchecked(sorted, further - 1, -1);
    passed =
        where(right ? ~sorts_before(values, last) : sorts_before(last, values), further, passed);
  }
  return passed;
}

Tensor flatnonzero(const Tensor& x) {
  if (node_of(x).traced) {
    throw UsageError(
        "the shape of this result depends on the data, which compile does not have; keep every "
        "element and mask with where");
  }
  const std::vector<bool> mask = astype(x, DType::Bool).to_vector<bool>();
  std::vector<std::int64_t> positions;
  for (std::size_t place = 0; place < mask.size(); ++place) {
    if (mask[place]) positions.push_back(static_cast<std::int64_t>(place));
  }
  const DeviceScope scope(x.device());
  return Tensor::from(positions);
}

}  // namespace winesap
