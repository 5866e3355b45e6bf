#include "ops/composites/tiled_attention.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/shape.hpp"
#include "graph/sizes.hpp"
#include "ops/common.hpp"
#include "ops/composites/attention_dropout.hpp"
#include "ops/composites/softmax.hpp"
#include "ops/dropout.hpp"
#include "support/arithmetic.hpp"
#include "winesap/autodiff.hpp"
#include "winesap/compile.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

/// A tile of a loop has about this many scores, enough to fill a GPU.
constexpr std::int64_t kTileScores = 1 << 23;
constexpr std::int64_t kShortestTile = 64;
/// A shorter band would save too little to pay for its launches.
constexpr std::int64_t kShortestBand = 128;
constexpr std::int64_t kMostCausalBands = 4;

/// Some of the queries of a problem, and the keys that they may see.
struct Band : AttentionProblem {
  /// The position of each query in the whole problem, as a column.
  Tensor positions;
  /// The lengths of the whole problem.
  Size all_queries;
  Size all_keys;
};

Tensor iota(const Shape& shape, DType dtype, Device device) {
  return reshape(
      make_tensor({.op = Op::Iota, .shape = {element_count(shape)}, .dtype = dtype}, device),
      shape);
}

Band whole_band(const AttentionProblem& problem) {
  const Size queries = problem.query.length(-2);
  return {problem, iota({queries, 1}, DType::Int32, problem.query.device()), queries,
          problem.key.length(-2)};
}

// A score's random number follows from its index in the whole problem, so tiling changes no mask.
Tensor drop_out(const Band& band, const Tensor& probabilities) {
  const AttentionDropout dropout{band.settings.dropout};
  if (dropout.rate == 0) return probabilities;
  const Device device = probabilities.device();
  const Tensor batches = iota(joined(band.score_batch(), Shape{1, 1}), DType::UInt64, device);
  const Tensor rows = batches * size_as_tensor(band.all_queries, DType::UInt64, device) +
                      astype(band.positions, DType::UInt64);
  const Tensor kept =
      dropout.kept(band.seed, band.stream, rows, probabilities.length(-1), band.all_keys);
  return scale_kept(probabilities, kept, dropout.factor());
}

Tensor masked_scores(const Band& band) {
  Tensor scores =
      as_wide_floating(matmul(band.query, matrix_transpose(band.key))) * band.settings.scale;
  const int last = scores.ndim() - 1;
  if (band.settings.is_causal) {
    scores =
        where(positions_along(scores, last, DType::Int32) <= band.positions, scores, -HUGE_VAL);
  }
  if (band.mask.defined()) {
    scores = band.mask.dtype() == DType::Bool ? where(band.mask, scores, -HUGE_VAL)
                                              : scores + astype(band.mask, scores.dtype());
  }
  return scores;
}

Tensor attend_band(const Band& band) {
  const Tensor scores = masked_scores(band);
  const Tensor probabilities = softmax_of_scores(
      scores, {scores.ndim() - 1, floating_dtype(band.value), band.mask.defined()});
  return matmul(drop_out(band, probabilities), band.value);
}

/// The row max, and one over the row sum, side by side.
Tensor band_statistics(const Band& band) {
  const Tensor scores = masked_scores(band);
  const Tensor largest = max(scores, {-1}, true);
  const Tensor row_max = where(equal(largest, -HUGE_VAL), 0, largest);
  const Tensor row_sum = sum(exp(scores - row_max), {-1}, true);
  return concat({row_max, where(equal(row_sum, 0), 0, 1 / row_sum)}, -1);
}

/// Gives a row for each of the band's queries.
using BandFunction = Tensor (*)(const Band&);

bool mask_has_axis(const Tensor& mask, int axis) {
  return mask.defined() && mask.ndim() >= -axis && mask.length(axis) > 1;
}

/// `slice`, for bounds that are known to be in range. It compares no sizes.
Tensor part_of(const Tensor& x, int axis, Size first, Size end) {
  const int along = x.ndim() + axis;
  if (is_same(end - first, x.length(axis))) return x;
  const Shape starts = with_length(Shape(x.ndim(), 0), along, first);
  return make_tensor({Op::Slice,
                      {x},
                      Strided{starts, Shape(x.ndim(), 1)},
                      with_length(x.shape(), along, end - first)});
}

Band band_of(Band band, Size first, Size end) {
  const Size keys = band.settings.is_causal ? smaller(end, band.all_keys) : band.all_keys;
  band.query = part_of(band.query, -2, first, end);
  band.positions = part_of(band.positions, -2, first, end);
  band.key = part_of(band.key, -2, 0, keys);
  band.value = part_of(band.value, -2, 0, keys);
  if (mask_has_axis(band.mask, -2)) band.mask = part_of(band.mask, -2, first, end);
  if (mask_has_axis(band.mask, -1)) band.mask = part_of(band.mask, -1, 0, keys);
  return band;
}

/// From [..., rows, columns] to [tiles, ..., rows of a tile, columns]. Zeros fill the last tile.
Tensor cut_into_tiles(Tensor x, std::int64_t rows) {
  const Size tiles = divide_up(x.length(-2), Size(rows));
  const Shape filled = with_length(x.shape(), x.ndim() - 2, tiles * rows);
  if (!is_same(filled, x.shape()))
    x = make_tensor({Op::Pad, {x}, Strided{Shape(x.ndim(), 0), Shape(x.ndim(), 1)}, filled});
  Shape shape = with_length(filled, x.ndim() - 2, rows);
  shape.insert(shape.end() - 2, tiles);
  return moveaxis(reshape(x, shape), -3, 0);
}

Tensor loop_over_tiles(const Band& band, std::int64_t rows, BandFunction function) {
  Tensors sequences{cut_into_tiles(band.query, rows), cut_into_tiles(band.positions, rows)};
  if (mask_has_axis(band.mask, -2)) sequences.push_back(cut_into_tiles(band.mask, rows));
  const auto body = [&](const Tensors& /*carry*/, const Tensors& parts) -> ScanResult {
    Band tile = band;
    tile.query = parts[0];
    tile.positions = parts[1];
    if (parts.size() > 2) tile.mask = parts[2];
    return {{}, {function(tile)}};
  };
  const Tensor tiles = moveaxis(scan(body, {}, sequences).outputs[0], 0, -3);
  Shape shape = with_length(tiles.shape(), tiles.ndim() - 2, tiles.length(-3) * rows);
  shape.erase(shape.end() - 3);
  return part_of(reshape(tiles, shape), -2, 0, band.query.length(-2));
}

/// The gradient of a band is then a plain view, which its matmuls read in place.
Tensor join_bands(const Tensors& bands, const Shape& ends) {
  if (bands.size() == 1) return bands[0];
  const auto pull_back = [ends](const Tensors& gradients) {
    Tensors parts;
    Size first = 0;
    for (const Size end : ends)
      parts.push_back(part_of(gradients[0], -2, std::exchange(first, end), end));
    return parts;
  };
  return custom_vjp(bands, {concat(bands, -2)}, pull_back)[0];
}

/// Where each band ends. Fixed lengths get whole tiles, and a last band for the rest. For a length
/// that varies, all ends but the last lie below its range, so that one program serves all of it.
Shape band_ends(Size queries, std::int64_t band_rows, std::int64_t tile_rows) {
  constexpr std::int64_t kAlignment = 32;
  Shape ends;
  if (!queries.is_symbolic()) {
    const std::int64_t count = queries;
    const std::int64_t in_tiles = count - count % tile_rows;
    for (std::int64_t end = band_rows; end < in_tiles; end += band_rows) ends.push_back(end);
    if (in_tiles > 0 && in_tiles < count) ends.push_back(in_tiles);
  } else {
    // A last band of one query, or of one tile, would broadcast, and so need its own program.
    const std::int64_t step = std::max(tile_rows, kAlignment);
    const std::int64_t limit = (queries.lower_bound() - tile_rows - 1) / step * step;
    for (std::int64_t first = 0; limit - first >= band_rows / 2; first += band_rows)
      ends.push_back(std::min(first + band_rows, limit));
  }
  ends.push_back(queries);
  return ends;
}

Tensor by_bands(const AttentionProblem& problem, BandFunction function) {
  const Band whole = whole_band(problem);
  const std::int64_t queries = whole.all_queries.estimate();
  const std::int64_t scores = problem.estimated_scores();
  const bool loops = scores > kKeptScores;
  const std::int64_t rows =
      loops ? round_up(divide_up(kTileScores, scores / queries), kShortestTile) : kShortestBand;
  const std::int64_t band_rows =
      round_up(divide_up(queries, problem.settings.is_causal ? kMostCausalBands : 1), rows);
  if (queries <= (loops ? rows : band_rows)) return function(whole);

  const Shape ends = problem.settings.is_causal || !whole.all_queries.is_symbolic()
                         ? band_ends(whole.all_queries, band_rows, loops ? rows : 1)
                         : Shape{whole.all_queries};
  Tensors bands;
  Size first = 0;
  for (const Size end : ends) {
    const Band band = band_of(whole, first, end);
    const bool has_tiles = loops && (end - first).estimate() >= rows;
    bands.push_back(has_tiles ? loop_over_tiles(band, rows, function) : function(band));
    first = end;
  }
  return join_bands(bands, ends);
}

}  // namespace

Tensor attend_plainly(const AttentionProblem& problem) { return attend_band(whole_band(problem)); }

Tensor logsumexp_of_scores(const AttentionProblem& problem) {
  return logsumexp(masked_scores(whole_band(problem)), {-1});
}

Tensors softmax_statistics(const AttentionProblem& problem) {
  const Shape rows = joined(problem.output_batch(), Shape{problem.query.length(-2)});
  const DType wide = compute_type(floating_dtype(problem.query));
  const Tensor both =
      problem.estimated_scores() == 0 ? zeros({2}, wide) : by_bands(problem, band_statistics);
  const auto part = [&](int number) {
    return broadcast_to(squeeze(part_of(astype(both, wide), -1, number, number + 1), -1), rows);
  };
  return {part(0), part(1)};
}

Tensor attend_in_tiles(const AttentionProblem& problem) { return by_bands(problem, attend_band); }

}  // namespace winesap
