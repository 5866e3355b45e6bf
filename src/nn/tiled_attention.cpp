#include "nn/tiled_attention.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "support/arithmetic.hpp"
#include "transforms/custom_vjp.hpp"
#include "winesap/autodiff.hpp"
#include "winesap/compile.hpp"
#include "winesap/nn/functional.hpp"
#include "winesap/ops.hpp"

namespace winesap::nn {
namespace {

/// A tile that runs in turn has about this many scores, enough to fill a GPU.
constexpr std::int64_t kTurnScores = 1 << 23;
constexpr std::int64_t kShortestTurn = 64;
/// A shorter band would save too little to pay for its launches.
constexpr std::int64_t kShortestBand = 128;
constexpr std::int64_t kMostCausalBands = 4;

/// The plain softmax of a row that is all masked is NaN, and this one is 0.
Tensor softmax_or_zero(const Tensor& scores) {
  const Tensor peak = stop_gradient(max(scores, {-1}, true));
  const Tensor blind = equal(peak, -HUGE_VAL);
  const Tensor powers = exp(scores - where(blind, 0, peak));
  return powers / where(blind, 1, sum(powers, {-1}, true));
}

/// The gradient needs only the shares as they are stored, and none of the steps before them.
Tensor shares_of(const Tensor& scores, bool may_be_blind, DType dtype) {
  const Tensor shares =
      astype(may_be_blind && scores.size() > 0 ? softmax_or_zero(scores) : softmax(scores), dtype);
  const auto pull_back = [shares](const Tensors& gradients) -> Tensors {
    const Tensor wide = as_wide_floating(shares);
    const Tensor gradient = as_wide_floating(gradients[0]);
    return {wide * (gradient - sum(gradient * wide, {-1}, true))};
  };
  return replace_vjp({scores}, {shares}, pull_back)[0];
}

/// `places` holds the position of each query, as a column.
Tensor attend(const AttentionProblem& tile, const Tensor& places) {
  const Tensor products = matmul(tile.query, matrix_transpose(tile.key));
  Tensor scores = as_wide_floating(products) * tile.scale;
  if (tile.is_causal) {
    scores = where(positions_along(scores, scores.ndim() - 1, DType::Int32) <= places, scores,
                   -HUGE_VAL);
  }
  if (tile.mask.defined()) {
    scores = tile.mask.dtype() == DType::Bool ? where(tile.mask, scores, -HUGE_VAL)
                                              : scores + astype(tile.mask, scores.dtype());
  }
  const DType dtype =
      autocast_dtype() == DType::Float32 ? floating_dtype(tile.value) : products.dtype();
  return matmul(functional::dropout(shares_of(scores, tile.mask.defined(), dtype), tile.dropout),
                tile.value);
}

bool mask_has_axis(const Tensor& mask, int axis) {
  return mask.defined() && mask.ndim() >= -axis && mask.dim(axis) > 1;
}

/// The queries from `first` to `end`, and the keys that any of them may see.
AttentionProblem band_of(AttentionProblem problem, std::int64_t first, std::int64_t end) {
  const std::int64_t keys =
      problem.is_causal ? std::min(end, problem.key.dim(-2)) : problem.key.dim(-2);
  problem.query = slice(problem.query, -2, first, end);
  problem.key = slice(problem.key, -2, 0, keys);
  problem.value = slice(problem.value, -2, 0, keys);
  if (mask_has_axis(problem.mask, -2)) problem.mask = slice(problem.mask, -2, first, end);
  if (mask_has_axis(problem.mask, -1)) problem.mask = slice(problem.mask, -1, 0, keys);
  return problem;
}

/// From [..., rows, columns] to [tiles, ..., rows of a tile, columns].
Tensor cut_into_tiles(const Tensor& x, std::int64_t rows) {
  Shape shape = with_length(x.shape(), x.ndim() - 2, rows);
  shape.insert(shape.end() - 2, x.dim(-2) / rows);
  return moveaxis(reshape(x, shape), -3, 0);
}

/// The band must be whole tiles. A scan's gradient computes its body again, a turn at a time.
Tensor attend_in_turn(const AttentionProblem& band, const Tensor& places, std::int64_t rows) {
  Tensors sequences{cut_into_tiles(band.query, rows), cut_into_tiles(places, rows)};
  if (mask_has_axis(band.mask, -2)) sequences.push_back(cut_into_tiles(band.mask, rows));
  const auto turn = [&](const Tensors& /*carry*/, const Tensors& tile) -> ScanResult {
    AttentionProblem problem = band;
    problem.query = tile[0];
    if (tile.size() > 2) problem.mask = tile[2];
    return {{}, {attend(problem, tile[1])}};
  };
  const Tensor tiles = moveaxis(scan(turn, {}, sequences).outputs[0], 0, -3);
  Shape shape = with_length(tiles.shape(), tiles.ndim() - 2, band.query.dim(-2));
  shape.erase(shape.end() - 3);
  return reshape(tiles, shape);
}

/// The gradient of a band is then a plain view, which its products read in place.
Tensor join_bands(const Tensors& bands) {
  std::vector<std::int64_t> ends;
  for (const Tensor& band : bands) ends.push_back(band.dim(-2) + (ends.empty() ? 0 : ends.back()));
  const auto pull_back = [ends](const Tensors& gradients) {
    Tensors parts;
    std::int64_t first = 0;
    for (const std::int64_t end : ends)
      parts.push_back(slice(gradients[0], -2, std::exchange(first, end), end));
    return parts;
  };
  return replace_vjp(bands, {concat(bands, -2)}, pull_back)[0];
}

}  // namespace

Tensor attend_in_tiles(const AttentionProblem& problem) {
  const std::int64_t queries = problem.query.dim(-2);
  const auto leading = [](const Tensor& x) {
    return Shape(x.shape().begin(), x.shape().end() - 2);
  };
  const std::int64_t row_scores =
      element_count(broadcast_for("attention", leading(problem.query), leading(problem.key))) *
      problem.key.dim(-2);
  const bool runs_in_turn = row_scores * queries > kKeptScores;
  const std::int64_t rows =
      runs_in_turn ? round_up(divide_up(kTurnScores, row_scores), kShortestTurn) : kShortestBand;
  const std::int64_t band_rows =
      round_up(divide_up(queries, problem.is_causal ? kMostCausalBands : 1), rows);
  const Tensor places = positions_along(problem.query, problem.query.ndim() - 2, DType::Int32);
  if (queries <= (runs_in_turn ? rows : band_rows))
    return attend(problem, reshape(places, {queries, 1}));

  Tensors bands;
  for (std::int64_t first = 0; first < queries;) {
    std::int64_t count = std::min(band_rows, queries - first);
    const bool has_turns = runs_in_turn && count >= rows;
    if (has_turns) count -= count % rows;
    const AttentionProblem band = band_of(problem, first, first + count);
    const Tensor band_places = slice(reshape(places, {queries, 1}), 0, first, first + count);
    bands.push_back(has_turns ? attend_in_turn(band, band_places, rows)
                              : attend(band, band_places));
    first += count;
  }
  return join_bands(bands);
}

}  // namespace winesap::nn
