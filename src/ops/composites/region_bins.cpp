/// A bin may be as large as its image. To read that much for every bin would take thousands of
/// times too long, so a loop goes over tiles of the bins, for as long as the largest bin needs.
#include "ops/composites/region_bins.hpp"

#include <cmath>
#include <limits>

#include "graph/composite.hpp"
#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "winesap/compile.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

/// The side of a tile. Most bins of a feature pyramid fit into one.
constexpr int kBinTile = 6;

Tensor sample_places(const Bins& bins, const Tensor& numbers, const Operand& samples) {
  return bins.starts + (numbers + 0.5) * bins.widths / samples;
}

/// A sample up to one element beyond the image counts as the outermost element.
Tensor is_near_image(const Tensor& places, Size length) {
  return (places >= -1) & less_equal(places, length);
}

Tensor clipped_to_image(const Tensor& places, Size length) {
  return minimum(maximum(places, 0), length - 1);
}

Bins with_last_axis(const Bins& bins) {
  return {expand_dims(bins.starts, -1), expand_dims(bins.widths, -1), bins.length};
}

/// [regions, bins, 2 * samples].
Taps evenly_sampled(const Bins& bins, std::int64_t samples) {
  const Tensor places =
      sample_places(with_last_axis(bins), arange(samples, bins.starts.dtype()), samples);
  const Taps taps = interpolation_taps(clipped_to_image(places, bins.length), bins.length,
                                       Interpolation::Linear, Boundary::Replicate);
  const Tensor is_near = expand_dims(is_near_image(places, bins.length), -1);
  return {flatten(where(is_near, taps.positions, -1), 2), flatten(taps.weights / samples, 2),
          bins.length};
}

/// Along one axis, the int32 elements that each bin reads, [regions, bins].
struct BinSpan {
  Tensor first;
  Tensor count;
  Size length;

  /// [regions, bins, size], with -1 beyond a bin.
  Tensor tile(const Operand& offset, Size size) const {
    const Tensor steps = arange(size) + offset;
    return where(steps < expand_dims(count, -1), expand_dims(first, -1) + steps, -1);
  }
};

BinSpan span_of_samples(const Bins& bins) {
  const Tensor samples = ceil(bins.widths);
  const Tensor lowest = sample_places(bins, zeros_like(samples), samples);
  const Tensor highest = sample_places(bins, samples - 1, samples);
  const Tensor first = astype(clipped_to_image(lowest, bins.length), DType::Int32);
  const Tensor below_last = astype(clipped_to_image(highest, bins.length), DType::Int32);
  const Tensor last = minimum(below_last + 1, bins.length - 1);
  const Tensor reads = (samples >= 1) & (highest >= -1) & less_equal(lowest, bins.length);
  return {first, where(reads, last - first + 1, 0), bins.length};
}

/// With a sample for each element of a bin's side. Two or more are then over half an element apart,
/// so only the five nearest to an element can give it weight.
Taps densely_sampled(const Bins& bins, const Tensor& positions) {
  const Bins each = with_last_axis(with_last_axis(bins));
  const Tensor element = expand_dims(astype(positions, bins.starts.dtype()), -1);
  const Tensor samples = maximum(ceil(each.widths), 1);
  const Tensor nearest = round((element - each.starts) * samples / maximum(each.widths, 1) - 0.5);
  const Tensor numbers = clip(nearest, 0, samples - 1) + (arange(5, element.dtype()) - 2);
  const Tensor places = sample_places(each, numbers, samples);
  const Tensor counts = (numbers >= 0) & (numbers < samples) & is_near_image(places, bins.length);
  const Tensor shares = rectified(1 - abs(clipped_to_image(places, bins.length) - element));
  return {positions, sum(where(counts, shares, 0) / samples, {-1}), bins.length};
}

/// From [regions, bins, taps] along each axis to taps into the table.
Taps table_taps(const Regions& regions, const Taps& down, const Taps& across) {
  const auto along = [](const Taps& taps, int new_axis) {
    return Taps{expand_dims(taps.positions, new_axis), expand_dims(taps.weights, new_axis),
                taps.length};
  };
  const Tensor images = reshape(regions.images, {regions.images.length(0), 1, 1, 1});
  const Taps image{images, ones(images.shape(), down.weights.dtype()), regions.image_count};
  const Taps taps = flatten_taps(flatten_taps(image, along(down, 2)), along(across, 1));
  const Shape& shape = taps.positions.shape();
  const Shape flat{1, shape[0] * shape[1] * shape[2], shape[3]};
  return {reshape(taps.positions, flat), reshape(taps.weights, flat), taps.length};
}

/// From a state and the positions of a tile along each axis, to the next state.
using TileStep = std::function<Tensors(const Tensors&, const Tensor& rows, const Tensor& columns)>;

Tensors over_tiles(const BinSpan& down, const BinSpan& across, const Tensors& initial,
                   const TileStep& step) {
  const auto tiles = [](const BinSpan& span) {
    return floor_divide(max(span.count) + (kBinTile - 1), kBinTile);
  };
  const Tensor in_row = tiles(across);
  const Tensor total = tiles(down) * in_row;
  const auto body = [&](const Tensors& state) {
    const Tensor& number = state.back();
    return joined(step({state.begin(), state.end() - 1},
                       down.tile(floor_divide(number, in_row) * kBinTile, kBinTile),
                       across.tile(number % in_row * kBinTile, kBinTile)),
                  {number + 1});
  };
  return while_loop([&](const Tensors& state) { return state.back() < total; }, body,
                    joined(initial, {zeros({}, DType::Int32)}));
}

/// Its inputs are what is pooled, and then the tensors of the regions.
class BinPooling final : public Composite {
 public:
  enum class Kind : std::uint8_t { Mean, TransposedMean, Argmax };

  BinPooling(Kind kind, Shape images) : kind_(kind), images_(std::move(images)) {}

  static Tensor apply(Kind kind, const Tensor& values, const Regions& regions) {
    const auto& [images, image_count, down, across] = regions;
    return apply_composite(
        BinPooling(kind, {image_count, down.length, across.length}),
        {values, images, down.starts, down.widths, across.starts, across.widths})[0];
  }

  std::string_view name() const override { return "bin_pooling"; }
  std::vector<Field> fields() const override {
    return {{"kind", Size(static_cast<int>(kind_))},
            {"images", images_[0]},
            {"height", images_[1]},
            {"width", images_[2]}};
  }
  TensorTypes output_types(const Tensors& inputs) const override {
    const Size bins = element_count(inputs[2]) * inputs[4].length(1);
    const Size rows = element_count(images_);
    return {{with_length(inputs[0].shape(), 1, kind_ == Kind::TransposedMean ? rows : bins),
             kind_ == Kind::Argmax ? counter_dtype(rows) : inputs[0].dtype()}};
  }

  Tensors decompose(const Tensors& inputs) const override {
    return {pool(inputs, [](const BinSpan& down, const BinSpan& across, const Tensors& initial,
                            const TileStep& step) {
      return step(initial, down.tile(0, down.length), across.tile(0, across.length));
    })};
  }
  Tensors lower(const Tensors& inputs, const KernelFit& /*fit*/) const override {
    return {pool(inputs, over_tiles)};
  }

  Tensors vjp(const VjpArguments& call) const override {
    Tensors gradients(call.inputs.size());
    if (call.cotangents[0].defined()) {
      gradients[0] = apply(kind_ == Kind::Mean ? Kind::TransposedMean : Kind::Mean,
                           call.cotangents[0], regions_of(call.inputs));
    }
    return gradients;
  }

 private:
  using Tiling = Tensors(const BinSpan&, const BinSpan&, const Tensors& initial, const TileStep&);

  Regions regions_of(const Tensors& inputs) const {
    return {inputs[1],
            images_[0],
            {inputs[2], inputs[3], images_[1]},
            {inputs[4], inputs[5], images_[2]}};
  }

  Tensor pool(const Tensors& inputs, Tiling* tiling) const {
    const Regions regions = regions_of(inputs);
    const TensorType result = output_types(inputs)[0];
    if (kind_ == Kind::Argmax) return find_maxima(inputs[0], regions, result, tiling);
    const auto add_tile = [&](const Tensors& total, const Tensor& rows, const Tensor& columns) {
      const Taps taps = table_taps(regions, densely_sampled(regions.down, rows),
                                   densely_sampled(regions.across, columns));
      return Tensors{kind_ == Kind::Mean ? total[0] + blend_rows(inputs[0], taps)
                                         : scatter_rows(total[0], taps, inputs[0])};
    };
    return tiling(span_of_samples(regions.down), span_of_samples(regions.across),
                  {zeros(result.shape, result.dtype)}, add_tile)[0];
  }

  static Tensor find_maxima(const Tensor& table, const Regions& regions, const TensorType& result,
                            Tiling* tiling) {
    constexpr double kLowest = std::numeric_limits<float>::lowest();
    const auto span = [](const Bins& bins) {
      return BinSpan{astype(bins.starts, DType::Int32), astype(bins.widths, DType::Int32),
                     bins.length};
    };
    const auto search_tile = [&](const Tensors& best, const Tensor& rows, const Tensor& columns) {
      const Tensor positions = table_taps(regions, {rows, rows, regions.down.length},
                                          {columns, columns, regions.across.length})
                                   .positions;
      const Tensor values = gather_rows(table, positions);
      const Tensor counts = (expand_dims(positions, -1) >= 0) & (values > kLowest);
      const Tensor peak = max(where(counts, values, kLowest), {2});
      // Gathered anew, with the taps before the bins, as a shared gather would be stored.
      const Tensor by_tap = matrix_transpose(positions);
      const Tensor each = expand_dims(by_tap, -1);
      const Tensor is_peak = (each >= 0) & equal(gather_rows(table, by_tap), expand_dims(peak, 1));
      const Tensor row = min(where(is_peak, each, table.length(1)), {1});
      // The lowest number never wins, as no row is below the first state's.
      const Tensor wins = (peak > best[1]) | (equal(peak, best[1]) & (row < best[0]));
      return Tensors{where(wins, row, best[0]), maximum(peak, best[1])};
    };
    const Tensors none{full(result.shape, -1, result.dtype),
                       full(result.shape, kLowest, table.dtype())};
    return tiling(span(regions.down), span(regions.across), none, search_tile)[0];
  }

  Kind kind_;
  /// Their count, height and width.
  Shape images_;
};

}  // namespace

Tensor mean_in_bins(const Tensor& table, const Regions& regions, std::int64_t samples) {
  if (samples <= 0) return BinPooling::apply(BinPooling::Kind::Mean, table, regions);
  return blend_rows(table, table_taps(regions, evenly_sampled(regions.down, samples),
                                      evenly_sampled(regions.across, samples)));
}

Tensor argmax_in_bins(const Tensor& table, const Regions& regions) {
  return BinPooling::apply(BinPooling::Kind::Argmax, stop_gradient(table), regions);
}

}  // namespace winesap
