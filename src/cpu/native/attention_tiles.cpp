#include "cpu/native/attention_tiles.hpp"

#include <algorithm>
#include <bit>

#include "cpu/matmul/multiplier.hpp"
#include "cpu/native/native.hpp"
#include "support/arithmetic.hpp"

namespace winesap::cpu {
namespace {

/// The widest vector, in floats. It is also a cache line.
constexpr std::int64_t kWidestVector = 16;

/// An odd number of cache lines, so that a column spreads over all sets of the cache.
std::int64_t spread_stride(std::int64_t floats) {
  return (divide_up(floats, kWidestVector) | 1) * kWidestVector;
}

Nest transfer_nest(const Source& source, const Transfer::Layout& layout) {
  return {source.group,
          {compiler::kBatch, layout.row_axis, layout.column_axis.value_or(compiler::kColumn)}};
}

std::int64_t reach_rows(const AttentionShape& shape) {
  return has_key_rows(shape.pass) ? shape.keys : shape.queries;
}

}  // namespace

AttentionShape::AttentionShape(const compiler::Group& group)
    : pass(static_cast<AttentionPass>(group.native.options[0])),
      dropout{std::bit_cast<double>(group.native.options[1])},
      batches(group.batches),
      queries(group.rows),
      keys(group.inner),
      features(group.columns),
      block_keys(std::min(kBlockKeys, round_up(keys, kWidestVector))),
      feature_stride(spread_stride(features)),
      score_stride(spread_stride(block_keys)) {}

Transfer Transfer::reading(const Source& source, const Layout& layout,
                           std::initializer_list<AttentionInput> inputs) {
  const compiler::Group& group = source.group;
  const compiler::Index place = group.axis(layout.row_axis) * layout.stride +
                                (layout.column_axis ? group.axis(*layout.column_axis) : 0);
  Duties duties;
  for (const AttentionInput input : inputs) {
    if (input >= group.native_operands.size()) break;
    duties.stores.push_back({local_buffer(static_cast<int>(duties.stores.size())), place,
                             group.native_operands[input]});
  }
  return {{source, transfer_nest(source, layout), duties}, layout.stride};
}

Transfer Transfer::writing(const Source& source, const Layout& layout,
                           std::initializer_list<int> results) {
  const Nest nest = transfer_nest(source, layout);
  Duties duties{.result_index = nest.position(layout.row_axis) * layout.stride +
                                (layout.column_axis ? nest.position(*layout.column_axis) : 0)};
  for (const int result : results) {
    if (const compiler::Store* store = find_result_store(source.group, result))
      duties.stores.push_back(*store);
  }
  return {{source, nest, duties}, layout.stride};
}

void Port::run(std::int64_t batch, Stretch rows, Stretch columns,
               std::initializer_list<void*> locals) {
  int number = 0;
  for (void* local : locals) evaluator_.bind(number++, local, rows.first * stride_ + columns.first);
  evaluator_.run_region({.rank = 3,
                         .start = {{batch, rows.first, columns.first}},
                         .size = {{1, rows.count, columns.count}}});
}

AttentionReads::AttentionReads(const Source& source, const AttentionShape& shape)
    : scalars(Transfer::reading(source, {}, {kScaleInput, kSeedInput, kStreamInput})),
      reach(Transfer::reading(source,
                              {has_key_rows(shape.pass) ? compiler::kInner : compiler::kRow},
                              {kFirstInput, kEndInput, kIsSolidInput})),
      queries(Transfer::reading(source, {compiler::kRow, compiler::kColumn, shape.feature_stride},
                                {kQueryInput, kGradientInput})),
      keys(Transfer::reading(source, {compiler::kInner, compiler::kColumn, shape.feature_stride},
                             {kKeyInput, kValueInput})),
      mask(Transfer::reading(source, {compiler::kRow, compiler::kInner, shape.score_stride},
                             {kMaskInput})),
      adds_mask(source.group.expressions[source.group.native_operands[kMaskInput]].dtype !=
                DType::Bool) {}

AttentionTiles::AttentionTiles(const AttentionShape& shape, const AttentionReads& reads,
                               const Context& context, Scratch& scratch)
    : shape_(shape),
      scratch_(scratch),
      poll_(context.pool, 16),
      reach_port_(reads.reach, context, scratch),
      query_port_(reads.queries, context, scratch),
      key_port_(reads.keys, context, scratch),
      mask_port_(reads.mask, context, scratch),
      adds_mask_(reads.adds_mask),
      random_bits_(scratch.take<std::uint16_t>(kBlockKeys + 8 * kPhiloxBatch)),
      firsts_(scratch.take<std::int32_t>(reach_rows(shape) + kWidestVector)),
      ends_(scratch.take<std::int32_t>(reach_rows(shape) + kWidestVector)),
      are_solid_(scratch.take<std::uint32_t>(reach_rows(shape))),
      threshold_(static_cast<std::int32_t>(shape.dropout.threshold())) {
  const std::int64_t strip = std::min(kStripQueries, shape.queries);
  const std::int64_t longest = std::max({shape.block_keys, shape.features, strip}) + kMostTileLines;
  unit_offsets_ = list_multiples(scratch, longest, 1);
  feature_offsets_ = list_multiples(scratch, longest, shape.feature_stride);
  score_offsets_ = list_multiples(scratch, longest, shape.score_stride);
  queries = take_feature_rows(strip);
  scores = take_score_rows(strip);
  // Products read the features up to a whole vector, and stale subnormals would slow them down.
  const bool is_ragged = shape.features % kernels_.lanes != 0;
  for (TileMatrix* block : {&keys, &values})
    *block =
        is_ragged ? take_feature_rows(shape.block_keys) : take(shape.block_keys, feature_offsets_);
  transposed_keys_ = take(shape.features, score_offsets_);
  if (is_backward()) {
    gradients = take_feature_rows(strip);
    transposed_values = take(shape.features, score_offsets_);
  }
  std::fill_n(firsts_ + reach_rows(shape), kWidestVector, 0);
  std::fill_n(ends_ + reach_rows(shape), kWidestVector, 0);
  Port(reads.scalars, context, scratch).run(0, {0, 1}, {0, 1}, {&scale_, &seed_, &stream_});
}

TileMatrix AttentionTiles::take(std::int64_t rows, const std::int64_t* row_offsets) {
  return {scratch_.take<float>((rows + kMostTileLines) * row_offsets[1]), row_offsets,
          unit_offsets_};
}

TileMatrix AttentionTiles::take_feature_rows(std::int64_t rows) {
  const TileMatrix matrix = take(rows, feature_offsets_);
  std::fill(matrix.data, matrix.row(rows + kMostTileLines), 0.0F);
  return matrix;
}

TileMatrix AttentionTiles::take_score_rows(std::int64_t rows) {
  const TileMatrix matrix = take(rows, score_offsets_);
  std::fill(matrix.data, matrix.row(rows + kMostTileLines), 0.0F);
  return matrix;
}

void AttentionTiles::select_batch(std::int64_t batch) {
  if (std::exchange(batch_, batch) == batch) return;
  reach_port_.run(batch, {0, reach_rows(shape_)}, {0, 1}, {firsts_, ends_, are_solid_});
  loaded_block_ = {};
}

KeySpan AttentionTiles::find_span() const {
  const bool by_key = has_key_rows(shape_.pass);
  const Stretch& rows = by_key ? block_ : strip_;
  const Stretch& others = by_key ? strip_ : block_;
  std::int64_t first = block_.end();
  std::int64_t end = block_.first;
  bool needs_mask = false;
  for (std::int64_t row = rows.first; row < rows.end(); ++row) {
    const std::int64_t own_first = std::max<std::int64_t>(firsts_[row], others.first);
    const std::int64_t own_end = std::min<std::int64_t>(ends_[row], others.end());
    if (own_first >= own_end) continue;
    first = std::min(first, by_key ? row : own_first);
    end = std::max(end, by_key ? row + 1 : own_end);
    needs_mask = needs_mask || are_solid_[row] == 0;
  }
  if (first >= end) return {};
  // Dropout's counters and the tallest register tiles have eight keys each.
  const std::int64_t unit = std::max(kernels_.lanes, kMostTileLines);
  first = first / unit * unit;
  return {first - block_.first, end - first, round_up(end - first, unit), needs_mask};
}

void AttentionTiles::load_block() {
  if (std::exchange(loaded_block_, block_) == block_) return;
  key_port_.run(batch_, block_, {0, shape_.features}, {keys.data, values.data});
  const auto transpose = [&](const TileMatrix& from, const TileMatrix& to) {
    kernels_.pack({from.data, from.rows, from.columns}, block_.count, shape_.features, to.data,
                  shape_.score_stride);
  };
  transpose(keys, transposed_keys_);
  if (is_backward()) transpose(values, transposed_values);
}

KeySpan AttentionTiles::select_tile(Stretch strip, Stretch block) {
  poll_.step();
  strip_ = strip;
  block_ = block;
  span_ = find_span();
  if (span_.count == 0) return span_;
  load_block();
  query_port_.run(batch_, strip, {0, shape_.features}, {queries.data, gradients.data});
  if (span_.needs_mask) {
    if (mask_.data == nullptr) mask_ = take_score_rows(std::min(kStripQueries, shape_.queries));
    mask_port_.run(batch_, strip, {block.first + span_.first, span_.count}, {mask_.data});
  }
  multiply(queries, transposed_keys_.from(0, span_.first), scores.from(0, span_.first),
           {strip.count, span_.width, shape_.features}, false);
  return span_;
}

ScoreRow AttentionTiles::score_row(std::int64_t number) {
  const std::int64_t query = strip_.first + number;
  const std::int64_t key = block_.first + span_.first;
  ScoreRow row{.scores = scores.row(number) + span_.first,
               .count = span_.width,
               .scale = scale_,
               .query = static_cast<std::int32_t>(query),
               .mask = span_.needs_mask ? mask_.row(number) : nullptr,
               .adds_mask = adds_mask_,
               .threshold = threshold_};
  if (has_key_rows(shape_.pass)) {
    row.firsts = firsts_ + key;
    row.ends = ends_ + key;
  } else {
    row.first = static_cast<std::int32_t>(firsts_[query] - key);
    row.end = static_cast<std::int32_t>(std::min<std::int64_t>(ends_[query] - key, span_.count));
  }
  if (shape_.dropout.rate > 0) {
    constexpr std::int64_t kKeys = AttentionDropout::kCounterKeys;
    const std::int64_t counter =
        (batch_ * shape_.queries + query) * divide_up(shape_.keys, kKeys) + key / kKeys;
    philox_({seed_, stream_, static_cast<std::uint64_t>(counter), span_.width / kKeys},
            random_bits_);
    row.random_bits = random_bits_;
  }
  return row;
}

void AttentionTiles::multiply(const TileMatrix& left, const TileMatrix& right,
                              const TileMatrix& out,
                              const std::array<std::int64_t, 3>& rows_columns_steps,
                              bool accumulates) const {
  // So much of the right operand stays in the L1 cache while the left one passes.
  constexpr std::int64_t kHeldFloats = 4096;
  const auto [rows, columns, steps] = rows_columns_steps;
  std::array<Panel, 8> panels;
  TileArguments tile{.broadcast = {left.data, left.rows, left.columns},
                     .panels = panels.data(),
                     .step_count = steps,
                     .out_stride = out.rows[1],
                     .accumulates = accumulates};
  const std::int64_t all_vectors = divide_up(columns, kernels_.lanes);
  for (std::int64_t vector = 0; vector < all_vectors;) {
    const std::int64_t vectors = std::min(kernels_.tile_vectors, all_vectors - vector);
    const std::int64_t width = vectors * kernels_.lanes;
    tile.panel_count = std::clamp<std::int64_t>(
        kHeldFloats / (steps * width), 1,
        std::min<std::int64_t>((all_vectors - vector) / vectors, std::ssize(panels)));
    for (std::int64_t i = 0; i < tile.panel_count; ++i)
      panels[i] = {right.data + vector * kernels_.lanes + i * width, nullptr, right.rows};
    tile.out = out.data + vector * kernels_.lanes;
    kernels_.multiply_lines(tile, rows, vectors);
    vector += vectors * tile.panel_count;
  }
}

}  // namespace winesap::cpu
