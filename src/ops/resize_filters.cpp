#include "ops/resize_filters.hpp"

#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "ops/indexing.hpp"
#include "ops/numpy_math.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

/// The distance from which the filter is zero.
int filter_radius(ResizeFilter filter) {
  if (filter == ResizeFilter::Triangle) return 1;
  if (filter == ResizeFilter::CatmullRom) return 2;
  return filter == ResizeFilter::Lanczos3 ? 3 : 5;
}

Tensor filter_weights(ResizeFilter filter, const Tensor& distance) {
  if (filter == ResizeFilter::Triangle) return rectified(1 - distance);
  if (filter == ResizeFilter::CatmullRom) return keys_cubic(minimum(distance, 2), -0.5);
  const int lobes = filter_radius(filter);
  return where(distance < lobes, sinc(distance) * sinc(distance / lobes), 0);
}

}  // namespace

Tensor filter_antialiased(const Tensor& x, int axis, Size outputs, Size numerator, Size denominator,
                          ResizeFilter filter) {
  const Size length = x.length(axis);
  const int radius = filter_radius(filter);
  const Size taps =
      smaller(divide_up(2 * radius * larger(numerator, denominator), denominator) + 1, length);
  const Tensor spacing =
      operand_as_tensor(size_ratio(numerator, denominator, x), {}, x.dtype(), x.device());
  const Tensor stretch = maximum(spacing, 1);
  const Tensor centres = expand_dims(arange(outputs, x.dtype()) + 0.5, 1) * spacing;
  const auto border = [&](const Tensor& place) {
    return clip(astype(place + 0.5, counter_dtype(length + taps)), 0, length);
  };
  const Tensor positions = border(centres - stretch * radius) + arange(taps);
  const Tensor is_read = positions < border(centres + stretch * radius);
  const Tensor distance = abs(astype(positions, x.dtype()) - centres + 0.5) / stretch;
  const Tensor weights = where(is_read, filter_weights(filter, distance), 0);
  const Tensor totals = sum(weights, {1}, true);

  const Shape table = joined(Shape{outputs, taps}, Shape(x.ndim() - axis - 1, 1));
  const Tensor patches = take_unchecked(x, minimum(positions, length - 1), axis);
  const Tensor shares = reshape(weights / where(equal(totals, 0), 1, totals), table);
  return sum(where(reshape(is_read, table), patches, 0) * shares, {axis + 1});
}

Tensor scale_and_translate(const Tensor& x, int axis, Size outputs, const Tensor& scale,
                           const Tensor& shift, ResizeFilter filter, bool antialias) {
  const DeviceScope scope(x.device());
  const Size length = x.length(axis);
  const Tensor sources = (arange(outputs, x.dtype()) + 0.5 - shift) / scale;
  const Tensor distance = abs(sources - expand_dims(arange(length, x.dtype()) + 0.5, 1));
  const Tensor weights =
      filter_weights(filter, antialias ? distance * minimum(scale, 1) : distance);
  const Tensor totals = sum(weights, {0});
  const Tensor counts = (sources >= 0) & less_equal(sources, length) & (abs(totals) > 1e-4);
  const Tensor shares = where(counts, weights / where(counts, totals, 1), 0);
  return moveaxis(matmul(moveaxis(x, axis, -1), shares), -1, axis);
}

}  // namespace winesap
