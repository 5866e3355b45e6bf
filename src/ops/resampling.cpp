/// Resizing, adaptive pooling and borders. Each works an axis at a time, and gathers by positions
/// that the host works out from the shapes.
#include <algorithm>
#include <cmath>

#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "ops/indexing.hpp"
#include "ops/spatial_axes.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

/// For each output along an axis, the same number of inputs with a weight each.
class Taps {
 public:
  Taps(const Tensor& x, int axis, std::int64_t outputs) : x_(x), axis_(axis), outputs_(outputs) {}

  /// A position beyond the axis means the element at its end.
  void add(std::int64_t position, double weight = 1) {
    positions_.push_back(std::clamp<std::int64_t>(position, 0, x_.dim(axis_) - 1));
    weights_.push_back(weight);
  }

  /// The taps are a new axis after the old one.
  Tensor gathered() const {
    const DeviceScope scope(x_.device());
    return take_unchecked(x_, reshape(Tensor::from(positions_), {outputs_, -1}), axis_);
  }

  Tensor weighted_sum() const {
    const DeviceScope scope(x_.device());
    const Tensor weights = x_.dtype() == DType::Float64
                               ? Tensor::from(weights_)
                               : Tensor::from(std::vector<float>(weights_.begin(), weights_.end()));
    const Tensor aligned =
        reshape(weights, joined({outputs_, -1}, Shape(x_.ndim() - axis_ - 1, 1)));
    return sum(gathered() * aligned, {axis_ + 1});
  }

 private:
  Tensor x_;
  int axis_;
  std::int64_t outputs_;
  std::vector<std::int64_t> positions_;
  std::vector<double> weights_;
};

Shape output_lengths(std::string_view op, const Tensor& input, const Shape& size) {
  Shape lengths = for_spatial_axes(op, "output size", size, input, 1);
  for_spatial_axes(op, "input size", {input.shape().begin() + 2, input.shape().end()}, input, 1);
  return lengths;
}

bool divides_evenly(const Tensor& input, const Shape& lengths, Shape& kernel) {
  for (const std::int64_t length : lengths) {
    const std::int64_t whole = input.shape()[kernel.size() + 2];
    if (whole % length != 0) return false;
    kernel.push_back(whole / length);
  }
  return true;
}

/// A window that is shorter than the longest repeats its last element, with no weight.
Taps adaptive_taps(const Tensor& x, int axis, std::int64_t outputs) {
  Taps taps(x, axis, outputs);
  const std::int64_t length = x.dim(axis);
  for (std::int64_t output = 0; output < outputs; ++output) {
    const std::int64_t start = output * length / outputs;
    const std::int64_t count = divide_up((output + 1) * length, outputs) - start;
    for (std::int64_t tap = 0; tap <= divide_up(length, outputs); ++tap) {
      taps.add(start + std::min(tap, count - 1), tap < count ? 1 / static_cast<double>(count) : 0);
    }
  }
  return taps;
}

/// Keys' cubic, with the parameter that PyTorch and OpenCV use.
double cubic_weight(double distance) {
  constexpr double kSlope = -0.75;
  if (distance <= 1) return ((kSlope + 2) * distance - kSlope - 3) * distance * distance + 1;
  return kSlope * (((distance - 5) * distance + 8) * distance - 4);
}

Tensor pick_nearest(const Tensor& x, int axis, std::int64_t outputs, double spacing,
                    double offset) {
  if (outputs % x.dim(axis) == 0 &&
      spacing == static_cast<double>(x.dim(axis)) / static_cast<double>(outputs)) {
    const Tensor column = expand_dims(x, axis + 1);
    return reshape(
        broadcast_to(column, with_length(column.shape(), axis + 1, outputs / x.dim(axis))),
        with_length(x.shape(), axis, outputs));
  }
  Taps taps(x, axis, outputs);
  for (std::int64_t output = 0; output < outputs; ++output) {
    // In float32, as PyTorch rounds it.
    taps.add(static_cast<std::int64_t>(static_cast<float>(static_cast<double>(output) + offset) *
                                       static_cast<float>(spacing)));
  }
  return squeeze(taps.gathered(), axis + 1);
}

Tensor blend_neighbours(const Tensor& x, int axis, std::int64_t outputs, double spacing,
                        double offset, bool cubic) {
  Taps taps(x, axis, outputs);
  const int reach = cubic ? 2 : 1;
  for (std::int64_t output = 0; output < outputs; ++output) {
    const double place = (static_cast<double>(output) + offset) * spacing - offset;
    for (int tap = 1 - reach; tap <= reach; ++tap) {
      const double position = std::floor(place) + tap;
      const double distance = std::abs(position - place);
      taps.add(static_cast<std::int64_t>(position), cubic ? cubic_weight(distance) : 1 - distance);
    }
  }
  return taps.weighted_sum();
}

std::int64_t position_within(std::int64_t position, std::int64_t length, Border border) {
  if (border == Border::Replicate || length == 1) return position;
  const std::int64_t period = border == Border::Circular ? length : 2 * (length - 1);
  const std::int64_t phase = (position % period + period) % period;
  return phase < length ? phase : period - phase;
}

}  // namespace

Tensor adaptive_max_pool(const Tensor& input, const Shape& size) {
  const Shape lengths = output_lengths("adaptive_max_pool", input, size);
  if (Shape kernel; divides_evenly(input, lengths, kernel)) return max_pool(input, kernel);
  Tensor pooled = input;
  for (int axis = input.ndim() - 1; axis >= 2; --axis) {
    const Tensor patches = adaptive_taps(pooled, axis, lengths[axis - 2]).gathered();
    pooled = make_tensor({Op::ReduceFirstMax, {patches}, Axes{axis + 1}});
  }
  return pooled;
}

Tensor adaptive_avg_pool(const Tensor& input, const Shape& size) {
  const Shape lengths = output_lengths("adaptive_avg_pool", input, size);
  if (Shape kernel; divides_evenly(input, lengths, kernel)) return avg_pool(input, kernel);
  Tensor pooled = as_wide_floating(input);
  for (int axis = 2; axis < input.ndim(); ++axis) {
    pooled = adaptive_taps(pooled, axis, lengths[axis - 2]).weighted_sum();
  }
  return astype(pooled, floating_dtype(input));
}

Tensor interpolate(const Tensor& input, const Shape& size, Interpolation mode, bool align_corners,
                   const std::vector<double>& scales) {
  const Shape lengths = output_lengths("interpolate", input, size);
  const bool blends = mode == Interpolation::Linear || mode == Interpolation::Cubic;
  const auto is_sane = [](double scale) { return scale > 1e-9 && scale < 1e9; };
  if (!scales.empty() &&
      (scales.size() != lengths.size() || !std::ranges::all_of(scales, is_sane))) {
    throw ShapeError(text("interpolate: the scales [{}] must be {} positive numbers", join(scales),
                          lengths.size()));
  }
  if (align_corners && !blends) {
    throw UsageError("interpolate: align_corners is for linear and cubic interpolation");
  }
  Tensor resized = blends ? as_wide_floating(input) : input;
  for (int axis = 2; axis < input.ndim(); ++axis) {
    const std::int64_t outputs = lengths[axis - 2];
    const auto from = static_cast<double>(input.dim(axis));
    const auto to = static_cast<double>(outputs);
    double spacing = scales.empty() ? from / to : 1 / scales[axis - 2];
    if (align_corners) spacing = (from - 1) / std::max(to - 1, 1.0);
    const double offset = align_corners || mode == Interpolation::Nearest ? 0 : 0.5;
    resized = blends ? blend_neighbours(resized, axis, outputs, spacing, offset,
                                        mode == Interpolation::Cubic)
                     : pick_nearest(resized, axis, outputs, spacing, offset);
  }
  return blends ? astype(resized, floating_dtype(input)) : resized;
}

Tensor pad_border(const Tensor& x, const Padding& widths, Border border) {
  const Shape shape = pad(x, widths).shape();
  Tensor padded = x;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (shape[axis] == x.dim(axis)) continue;
    if (x.dim(axis) == 0) {
      throw ShapeError(
          text("pad: axis {} of {} has nothing to repeat", axis, to_string(x.shape())));
    }
    Taps taps(padded, axis, shape[axis]);
    for (std::int64_t output = 0; output < shape[axis]; ++output) {
      taps.add(position_within(output - widths[axis].first, x.dim(axis), border));
    }
    padded = squeeze(taps.gathered(), axis + 1);
  }
  return padded;
}

}  // namespace winesap
