/// Each algorithm here is a fixed network of whole-tensor steps, so it runs on every device and can
/// be compiled and differentiated like any other graph.
#include <algorithm>

#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "ops/indexing.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

/// Up to this length, comparing all pairs in two launches beats a network of many.
constexpr std::int64_t kLongestCountedSort = 64;

/// Each round joins every element with the one twice as far back as in the round before.
Tensor running(std::string_view op, const Tensor& x, int axis,
               Tensor (*combine)(const Operand&, const Operand&), Scalar neutral) {
  const int along = normalize_axis(op, axis, x.ndim());
  // A sum over no axes only widens the dtype.
  Tensor totals = is_floating(x.dtype()) ? as_wide_floating(x) : sum(x, {});
  for (std::int64_t distance = 1; distance < x.dim(along); distance *= 2) {
    Padding widths(x.ndim());
    widths[along].first = distance;
    totals = combine(totals, pad(slice(totals, along, 0, -distance), widths, neutral));
  }
  return is_floating(x.dtype()) ? astype(totals, x.dtype()) : totals;
}

Tensor sorts_before(const Tensor& a, const Tensor& b) {
  return is_floating(a.dtype()) ? (a < b) | (isnan(b) & ~isnan(a)) : a < b;
}

/// Keys with their first positions, which break ties.
struct Ranked {
  Tensor keys;
  Tensor places;

  Tensor precedes(const Ranked& other, bool descending) const {
    const Tensor& first = descending ? other.keys : keys;
    const Tensor& second = descending ? keys : other.keys;
    return sorts_before(first, second) | (~sorts_before(second, first) & (places < other.places));
  }
  Ranked expanded(int axis) const { return {expand_dims(keys, axis), expand_dims(places, axis)}; }
};

Tensor order_by_counting(const Ranked& items, bool descending) {
  const Tensor ranks = sum(items.expanded(-2).precedes(items.expanded(-1), descending), {-1});
  const Tensor lands_here = equal(expand_dims(ranks, -2), expand_dims(items.places, -1));
  return sum(where(lands_here, expand_dims(items.places, -2), 0), {-1});
}

/// A bitonic network in which every comparison points the same way. Partners beyond the end would
/// never move, so they are left out, and the length need not be a power of two.
Tensor order_by_network(Ranked items, bool descending) {
  const std::int64_t length = items.keys.dim(-1);
  const Tensor own = reshape(items.places, {length});
  items.places = broadcast_to(items.places, items.keys.shape());
  const auto exchange = [&](std::int64_t mask) {
    const Tensor partner = where((own ^ mask) < length, own ^ mask, own);
    const Ranked other{take_unchecked(items.keys, partner, -1),
                       take_unchecked(items.places, partner, -1)};
    const Tensor swaps = items.precedes(other, descending) ^ (own < partner);
    items = {where(swaps, other.keys, items.keys), where(swaps, other.places, items.places)};
  };
  for (std::int64_t half = 1; half < length; half *= 2) {
    exchange(2 * half - 1);
    for (std::int64_t distance = half / 2; distance > 0; distance /= 2) exchange(distance);
  }
  return items.places;
}

}  // namespace

Tensor cumulative_sum(const Tensor& x, int axis) {
  return running("cumulative_sum", x, axis, add, 0);
}

Tensor cumulative_prod(const Tensor& x, int axis) {
  return running("cumulative_prod", x, axis, multiply, 1);
}

Tensor argsort(const Tensor& x, int axis, bool descending) {
  const Tensor keys = moveaxis(stop_gradient(x), normalize_axis("sort", axis, x.ndim()), -1);
  const DType counter = keys.dim(-1) > INT32_MAX / 2 ? DType::Int64 : DType::Int32;
  const Ranked items{keys, positions_along(keys, keys.ndim() - 1, counter)};
  const Tensor order = keys.dim(-1) <= kLongestCountedSort ? order_by_counting(items, descending)
                                                           : order_by_network(items, descending);
  return moveaxis(astype(order, DType::Int64), -1, axis);
}

Tensor sort(const Tensor& x, int axis, bool descending) {
  const Tensor order = argsort(x, axis, descending);
  return x.size() == 0 ? x : take_along_axis_unchecked(x, order, axis);
}

TopK topk(const Tensor& x, std::int64_t k, int axis, bool largest) {
  if (k < 0 || k > x.dim(normalize_axis("topk", axis, x.ndim()))) {
    throw ShapeError(
        text("topk: axis {} of {} does not have {} elements", axis, to_string(x.shape()), k));
  }
  const Tensor indices = slice(argsort(x, axis, largest), axis, 0, k);
  return {take_along_axis_unchecked(x, indices, axis), indices};
}

Tensor searchsorted(const Tensor& sorted, const Tensor& values, bool right) {
  if (sorted.ndim() != 1) {
    throw ShapeError(text("searchsorted: {} is not a vector", to_string(sorted.shape())));
  }
  const std::int64_t length = sorted.size();
  Tensor passed = astype(zeros_like(values), DType::Int64);
  for (auto step = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(length)));
       step > 0; step /= 2) {
    const Tensor further = minimum(passed + step, length);
    const Tensor last = take_unchecked(sorted, further - 1, 0);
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
