/// Pooling of regions of interest: from boxes to bins, by torchvision's rules.
#include "ops/roi.hpp"

#include <limits>

#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "ops/composites/region_bins.hpp"
#include "ops/indexing.hpp"
#include "ops/spatial_axes.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"
#include "winesap/ops/vision.hpp"

namespace winesap {
namespace {

/// The arguments of an op on regions, checked.
class RoiCall {
 public:
  RoiCall(std::string_view op, const Tensor& input, const Tensor& rois, const Shape& size)
      : op_(op), input_(input), scope_(input.device()) {
    if (input.ndim() != 4 || rois.ndim() != 2 || rois.length(1) != 5) {
      throw ShapeError(
          text("{}: the input {} and the regions {} must be [batch, channels, height, width] and "
               "[count, 5], with the image's number before each box",
               op, to_string(input.shape()), to_string(rois.shape())));
    }
    shape_ = joined(Shape{rois.length(0), input.length(1)},
                    for_spatial_axes(op, "output size", size, input, 1));
    for_spatial_axes(op, "input size", {input.length(2), input.length(3)}, input, 1);
    rois_ = astype(stop_gradient(rois), as_wide_floating(input).dtype());
  }

  bool is_empty() const { return shape_[0] == 0 || shape_[1] == 0; }
  const Shape& shape() const { return shape_; }

  /// [count, 1]: each box's first and last coordinate along an axis of the input.
  Tensor low(int axis) const { return column(4 - axis); }
  Tensor high(int axis) const { return column(6 - axis); }

  /// 0, 1, 2, ... for the bins along an axis.
  Tensor bin_numbers(int axis) const { return arange(shape_[axis], rois_.dtype()); }

  Tensor images() const {
    const Tensor numbers = astype(squeeze(column(0), 1), DType::Int32);
    return checked_indices(op_, numbers, input_.length(0), IndexKind::Label);
  }

  Regions regions(const Bins& down, const Bins& across) const {
    return {images(), input_.length(0), down, across};
  }

  Size plane() const { return input_.length(2) * input_.length(3); }

  Tensor table() const {
    return reshape(moveaxis(as_wide_floating(input_), 1, -1),
                   {1, input_.length(0) * plane(), shape_[1]});
  }

  /// From a row for each bin to the result's shape, and back.
  Tensor from_rows(const Tensor& rows) const {
    return moveaxis(reshape(rows, {shape_[0], shape_[2], shape_[3], shape_[1]}), -1, 1);
  }
  Tensor to_rows(const Tensor& result) const {
    return reshape(moveaxis(result, 1, -1), {1, shape_[0] * shape_[2] * shape_[3], shape_[1]});
  }

 private:
  Tensor column(int number) const { return slice(rois_, 1, number, number + 1); }

  std::string_view op_;
  Tensor input_;
  DeviceScope scope_;
  Shape shape_;
  Tensor rois_;
};

Tensor round_halves_outward(const Tensor& x) {
  const Tensor whole = trunc(x);
  return whole + trunc((x - whole) * 2);
}

}  // namespace

Tensor roi_align(const Tensor& input, const Tensor& rois, const Shape& size,
                 const RoiAlignOptions& options) {
  const RoiCall call("roi_align", input, rois, size);
  if (call.is_empty()) return zeros(call.shape(), floating_dtype(input));
  const auto bins = [&](int axis) {
    const double shift = options.aligned ? 0.5 : 0;
    const Tensor start = call.low(axis) * options.spatial_scale - shift;
    const Tensor side = call.high(axis) * options.spatial_scale - shift - start;
    const Tensor width = (options.aligned ? side : maximum(side, 1)) / call.shape()[axis];
    return Bins{start + call.bin_numbers(axis) * width, width, input.length(axis)};
  };
  const Tensor means =
      mean_in_bins(call.table(), call.regions(bins(2), bins(3)), options.sampling_ratio);
  return astype(call.from_rows(means), floating_dtype(input));
}

Tensor roi_elements(const Tensor& input, const Tensor& rois, const Tensor& places) {
  if (places.ndim() != 4) {
    throw ShapeError(text("roi_pool: the places {} need 4 axes", to_string(places.shape())));
  }
  const RoiCall call("roi_pool", input, rois, {places.length(2), places.length(3)});
  if (call.is_empty()) return zeros(call.shape(), floating_dtype(input));
  const Tensor images = astype(call.images(), counter_dtype(input.length(0) * call.plane()));
  const Tensor rows =
      reshape(images, {rois.length(0), 1, 1, 1}) * call.plane() + maximum(places, 0);
  const Tensor picked = call.from_rows(take_along_axis(call.table(), call.to_rows(rows), 1));
  return astype(where(places < 0, 0, picked), floating_dtype(input));
}

TopK roi_pool_with_places(const Tensor& input, const Tensor& rois, const Shape& size,
                          double spatial_scale) {
  const RoiCall call("roi_pool", input, rois, size);
  if (call.is_empty()) {
    return {zeros(call.shape(), floating_dtype(input)), zeros(call.shape(), DType::Int32)};
  }
  const auto bins = [&](int axis) {
    const Size length = input.length(axis);
    const Tensor start = round_halves_outward(call.low(axis) * spatial_scale);
    const Tensor side = round_halves_outward(call.high(axis) * spatial_scale) - start + 1;
    const Tensor width = maximum(side, 1) / call.shape()[axis];
    const Tensor first = clip(floor(call.bin_numbers(axis) * width) + start, 0, length);
    const Tensor end = clip(ceil((call.bin_numbers(axis) + 1) * width) + start, 0, length);
    return Bins{first, end - first, length};
  };
  const Regions regions = call.regions(bins(2), bins(3));
  const Tensor rows = call.from_rows(argmax_in_bins(call.table(), regions));
  const Tensor places = astype(where(rows < 0, -1, rows % call.plane()), DType::Int32);
  const Tensor area = expand_dims(regions.down.widths, 2) * expand_dims(regions.across.widths, 1);
  const Tensor has_no_number = (places < 0) & (expand_dims(area, 1) > 0);
  return {
      where(has_no_number, std::numeric_limits<float>::lowest(), roi_elements(input, rois, places)),
      places};
}

Tensor roi_pool(const Tensor& input, const Tensor& rois, const Shape& size, double spatial_scale) {
  return roi_pool_with_places(input, rois, size, spatial_scale).values;
}

}  // namespace winesap
