/// Resizing, adaptive pooling and borders. Each works an axis at a time, and gathers by positions
/// that the device works out in exact integers, so that one program serves many image sizes.
#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "graph/shape.hpp"
#include "graph/sizes.hpp"
#include "ops/common.hpp"
#include "ops/composites/taps.hpp"
#include "ops/indexing.hpp"
#include "ops/numpy_math.hpp"
#include "ops/resize_filters.hpp"
#include "ops/spatial_axes.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

struct Ratio {
  Size numerator;
  Size denominator;
};

/// The first convergent of its continued fraction that rounds to `value`, or else the last whose
/// terms fit in 30 bits. `value` is from 1e-9 to 1e9.
Ratio as_ratio(double value) {
  constexpr double kLargestTerm = 0x1p30;
  std::pair<double, double> before{0, 1};
  std::pair<double, double> last{1, 0};
  for (double rest = value; last.first / last.second != value; rest = 1 / std::fmod(rest, 1)) {
    const double whole = std::floor(rest);
    const std::pair next{whole * last.first + before.first, whole * last.second + before.second};
    if (std::isinf(whole) || std::max(next.first, next.second) > kLargestTerm) break;
    before = std::exchange(last, next);
  }
  return {std::llround(last.first), std::llround(last.second)};
}

/// A position beyond the axis means the element at its end. `positions` take the axis's place.
Tensor take_clamped(const Tensor& x, const Tensor& positions, int axis) {
  return take_unchecked(x, minimum(maximum(positions, 0), x.length(axis) - 1), axis);
}

/// Lines `table` up with the axes of `x` from `axis` on.
Tensor aligned_with(const Tensor& x, int axis, const Tensor& table) {
  return reshape(table, joined(table.shape(), Shape(x.ndim() - axis - table.ndim(), 1)));
}

Shape output_lengths(std::string_view op, const Tensor& input, const Shape& size) {
  Shape lengths = for_spatial_axes(op, "output size", size, input, 1);
  for_spatial_axes(op, "input size", {input.shape().begin() + 2, input.shape().end()}, input, 1);
  return lengths;
}

/// The kernel size of an ordinary pooling that gives `lengths`, if there is one.
std::optional<Shape> even_kernel(const Tensor& input, const Shape& lengths) {
  Shape kernel;
  for (const Size length : lengths) {
    const Size whole = input.shape()[kernel.size() + 2];
    if (!is_known_multiple(whole, length)) return std::nullopt;
    kernel.push_back(whole / length);
  }
  return kernel;
}

/// The windows of an adaptive pooling along one axis.
struct AdaptiveWindows {
  AdaptiveWindows(const Tensor& x, int axis, Size outputs) {
    const DeviceScope scope(x.device());
    const Size length = x.length(axis);
    const DType counter = counter_dtype((outputs + 1) * (length + 1));
    const Tensor scaled = expand_dims(arange(outputs, counter), 1) * length;
    const Tensor starts = floor_divide(scaled, outputs);
    const Tensor taps = arange(divide_up(length, outputs) + 1, counter);
    counts = floor_divide(scaled + (length + outputs - 1), outputs) - starts;
    is_inside = taps < counts;
    patches = take_unchecked(x, starts + minimum(taps, counts - 1), axis);
  }

  /// The taps are a new axis after the old one. A short window repeats its last element.
  Tensor patches;
  /// [outputs, 1] and [outputs, taps].
  Tensor counts;
  Tensor is_inside;
};

/// Resizes one axis. Output `i` is sampled at `(i + 1/2) * spacing` if the samples are centred, and
/// otherwise at `i * spacing`.
struct Resampler {
  int axis;
  Size outputs;
  Ratio spacing;
  bool is_centred;

  Tensor pick_nearest(const Tensor& x) const {
    const Size length = x.length(axis);
    if (is_known_multiple(outputs, length) &&
        is_same(spacing.numerator * outputs, spacing.denominator * length)) {
      const Tensor column = expand_dims(x, axis + 1);
      return reshape(broadcast_to(column, with_length(column.shape(), axis + 1, outputs / length)),
                     with_length(x.shape(), axis, outputs));
    }
    // In float32, as PyTorch rounds it.
    const Tensor places = (arange(outputs, DType::Float32) + (is_centred ? 0.5 : 0)) * quotient();
    return take_clamped(x, astype(places, counter_dtype(length)), axis);
  }

  Tensor blend_neighbours(const Tensor& x, bool cubic) const {
    // Places are counted in parts of an element, from the centre of the first.
    const Size parts = 2 * spacing.denominator;
    const DType counter = counter_dtype(2 * (outputs + 1) * spacing.numerator + parts);
    const Tensor places = expand_dims(arange(outputs, counter), 1) * (2 * spacing.numerator) +
                          (is_centred ? spacing.numerator - spacing.denominator : Size(0));
    const int reach = cubic ? 2 : 1;
    const Tensor taps = arange(2 * reach, counter) - (reach - 1);
    const Tensor distance = abs(astype(places % parts, x.dtype()) / parts - taps);
    const Tensor weights = cubic ? keys_cubic(distance, kCubicSlope) : 1 - distance;
    const Tensor patches = take_clamped(x, floor_divide(places, parts) + taps, axis);
    return sum(patches * aligned_with(patches, axis, weights), {axis + 1});
  }

 private:
  Tensor quotient() const {
    const auto [above, below] = spacing;
    if (above.is_symbolic() || below.is_symbolic()) return divide(above, below);
    return full({}, static_cast<double>(above.current()) / static_cast<double>(below.current()));
  }
};

/// How far apart the outputs lie along each spatial axis, in elements of the input.
std::vector<Ratio> output_spacings(std::string_view op, const Tensor& input, const Shape& lengths,
                                   bool align_corners, const std::vector<double>& scales) {
  const auto is_sane = [](double scale) { return scale > 1e-9 && scale < 1e9; };
  if (!scales.empty() &&
      (scales.size() != lengths.size() || !std::ranges::all_of(scales, is_sane))) {
    throw ShapeError(
        text("{}: the scales [{}] must be {} positive numbers", op, join(scales), lengths.size()));
  }
  std::vector<Ratio> spacings;
  for (int axis = 2; axis < input.ndim(); ++axis) {
    const Size outputs = lengths[axis - 2];
    Ratio spacing{input.length(axis), outputs};
    if (!scales.empty()) spacing = as_ratio(1 / scales[axis - 2]);
    if (align_corners)
      spacing = outputs == 1 ? Ratio{0, 1} : Ratio{input.length(axis) - 1, outputs - 1};
    spacings.push_back(spacing);
  }
  return spacings;
}

}  // namespace

Tensor adaptive_max_pool(const Tensor& input, const Shape& size) {
  const Shape lengths = output_lengths("adaptive_max_pool", input, size);
  if (const auto kernel = even_kernel(input, lengths)) return max_pool(input, *kernel);
  Tensor pooled = input;
  for (int axis = input.ndim() - 1; axis >= 2; --axis) {
    const AdaptiveWindows windows(pooled, axis, lengths[axis - 2]);
    pooled = make_tensor({Op::ReduceFirstMax, {windows.patches}, Axes{axis + 1}});
  }
  return pooled;
}

Tensor places_of_adaptive_maxima(const Tensor& input, const Shape& size) {
  const Shape lengths = output_lengths("adaptive_max_pool", input, size);
  const Shape plane = collapsed(input.shape(), {0, 1});
  const DeviceScope scope(input.device());
  Tensor places = reshape(arange(element_count(plane), DType::Int64), plane);
  Tensor patches = input;
  Axes taps;
  for (int axis = input.ndim() - 1; axis >= 2; --axis) {
    patches = AdaptiveWindows(patches, axis, lengths[axis - 2]).patches;
    places = AdaptiveWindows(places, axis, lengths[axis - 2]).patches;
    taps.insert(taps.begin(), 2 * axis - 1);
  }
  const Tensor reaches = equal(patches, max(patches, taps, true)) | isnan(patches);
  return min(where(reaches, places, element_count(plane).upper_bound()), taps);
}

Tensor adaptive_avg_pool(const Tensor& input, const Shape& size) {
  const Shape lengths = output_lengths("adaptive_avg_pool", input, size);
  if (const auto kernel = even_kernel(input, lengths)) return avg_pool(input, *kernel);
  Tensor pooled = as_wide_floating(input);
  for (int axis = 2; axis < input.ndim(); ++axis) {
    const auto [patches, counts, is_inside] = AdaptiveWindows(pooled, axis, lengths[axis - 2]);
    const Tensor totals =
        sum(where(aligned_with(patches, axis, is_inside), patches, 0), {axis + 1});
    pooled = totals / aligned_with(totals, axis, squeeze(counts, 1));
  }
  return astype(pooled, floating_dtype(input));
}

// Only a scale of few binary digits gives an exact product, which integers can follow.
Size scaled_length(Size length, double scale) {
  constexpr std::int64_t kParts = 1 << 10;
  const double parts = scale * kParts;
  if (length.is_symbolic() && scale > 0 && scale <= kParts && parts == std::floor(parts)) {
    const auto [numerator, denominator] = as_ratio(scale);
    return length * numerator / denominator;
  }
  return std::llround(std::floor(static_cast<double>(length) * scale));
}

Tensor interpolate(const Tensor& input, const Shape& size, Interpolation mode, bool align_corners,
                   const std::vector<double>& scales) {
  const Shape lengths = output_lengths("interpolate", input, size);
  const bool blends = mode == Interpolation::Linear || mode == Interpolation::Cubic;
  const auto spacings = output_spacings("interpolate", input, lengths, align_corners, scales);
  if (align_corners && !blends) {
    throw UsageError("interpolate: align_corners is for linear and cubic interpolation");
  }
  const DeviceScope scope(input.device());
  Tensor resized = blends ? as_wide_floating(input) : input;
  for (int axis = 2; axis < input.ndim(); ++axis) {
    const Resampler resampler{axis, lengths[axis - 2], spacings[axis - 2],
                              !align_corners && mode != Interpolation::Nearest};
    resized = blends ? resampler.blend_neighbours(resized, mode == Interpolation::Cubic)
                     : resampler.pick_nearest(resized);
  }
  return blends ? astype(resized, floating_dtype(input)) : resized;
}

Tensor resize_antialiased(const Tensor& input, const Shape& size, ResizeFilter filter,
                          bool align_corners, const std::vector<double>& scales) {
  constexpr std::string_view kOp = "resize_antialiased";
  const Shape lengths = output_lengths(kOp, input, size);
  const auto spacings = output_spacings(kOp, input, lengths, align_corners, scales);
  const DeviceScope scope(input.device());
  Tensor resized = as_wide_floating(input);
  for (int axis = 2; axis < input.ndim(); ++axis) {
    const auto [numerator, denominator] = spacings[axis - 2];
    if (is_same(lengths[axis - 2], input.length(axis)) && is_same(numerator, denominator)) continue;
    resized = filter_antialiased(resized, axis, lengths[axis - 2], numerator, denominator, filter);
  }
  return astype(resized, floating_dtype(input));
}

Tensor pad_border(const Tensor& x, const Padding& widths, Border border) {
  const Shape shape = pad(x, widths).shape();
  const DeviceScope scope(x.device());
  Tensor padded = x;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const Size length = x.length(axis);
    if (shape[axis] == length) continue;
    if (length == 0) {
      throw ShapeError(
          text("pad: axis {} of {} has nothing to repeat", axis, to_string(x.shape())));
    }
    const Tensor positions =
        arange(shape[axis], counter_dtype(2 * shape[axis])) - widths[axis].first;
    const auto boundary = static_cast<Boundary>(border);
    padded = take_unchecked(padded, fold_positions(positions, length, boundary), axis);
  }
  return padded;
}

}  // namespace winesap
