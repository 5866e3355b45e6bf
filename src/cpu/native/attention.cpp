/// FlashAttention. A thread loads a block of keys once, and takes strips of queries past it, so no
/// score leaves the cache. One thread makes all three gradients of a batch from five matmuls. With
/// too few batches for that, the keys' and the queries' are made apart, with the same bits.
#include <algorithm>
#include <bit>
#include <cmath>

#include "cpu/native/attention_tiles.hpp"
#include "cpu/native/native.hpp"
#include "graph/scalar.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace winesap::cpu {
namespace {

/// What one thread does at a time.
struct AttentionItem {
  std::int64_t batch = 0;
  Stretch queries;
  Stretch keys;
  bool gives_queries = false;
  bool gives_keys = false;
};

template <class Visit>
void for_pieces(Stretch whole, std::int64_t size, const Visit& visit) {
  for (std::int64_t first = whole.first; first < whole.end(); first += size)
    visit(Stretch{first, std::min(size, whole.end() - first)});
}

void scale_floats(float* values, std::int64_t count, float factor) {
  for (std::int64_t i = 0; i < count; ++i) values[i] *= factor;
}

/// Each batch has items for blocks of its keys, then for runs of its queries; or just one.
class AttentionItems {
 public:
  AttentionItems(const AttentionShape& shape, std::int64_t threads) : shape_(shape) {
    // Each item loads all the keys, and its results should stay in the L2 cache.
    constexpr std::int64_t kMostStrips = 11;
    const std::int64_t strips = divide_up(shape.queries, kStripQueries);
    const std::int64_t wanted = threads == 1 ? 1 : divide_up(4 * threads, shape.batches);
    item_queries_ =
        divide_up(strips, std::max(wanted, divide_up(strips, kMostStrips))) * kStripQueries;
    if (has_key_rows(shape.pass)) key_items_ = divide_up(shape.keys, kBlockKeys);
    if (!has_key_rows(shape.pass) || shape.pass == AttentionPass::AllGradients)
      query_items_ = divide_up(shape.queries, item_queries_);
    // Apart, the gradients take seven matmuls, of which a block of keys has four.
    is_whole_ = shape.pass == AttentionPass::AllGradients &&
                5 * round_up(shape.batches, threads) <=
                    std::max(7 * shape.batches, 4 * threads / key_items_);
  }

  std::int64_t count() const { return shape_.batches * in_batch(); }
  std::int64_t most_queries() const {
    return is_whole_ ? shape_.queries : std::min(item_queries_, shape_.queries);
  }

  AttentionItem operator[](std::int64_t number) const {
    AttentionItem item{number / in_batch(), {0, shape_.queries}, {0, shape_.keys}, true, true};
    if (is_whole_) return item;
    const auto piece = [](std::int64_t first, std::int64_t size, std::int64_t extent) {
      return Stretch{first, std::min(size, extent - first)};
    };
    number %= in_batch();
    item.gives_keys = number < key_items_;
    item.gives_queries = !item.gives_keys;
    if (item.gives_keys) {
      item.keys = piece(number * kBlockKeys, kBlockKeys, shape_.keys);
    } else {
      // Under the causal rule the last queries take longest, so they start first.
      item.queries =
          piece((in_batch() - 1 - number) * item_queries_, item_queries_, shape_.queries);
    }
    return item;
  }

 private:
  std::int64_t in_batch() const { return is_whole_ ? 1 : key_items_ + query_items_; }

  const AttentionShape& shape_;
  std::int64_t item_queries_ = 0;
  std::int64_t key_items_ = 0;
  std::int64_t query_items_ = 0;
  bool is_whole_ = false;
};

class ForwardPass {
 public:
  struct Transfers {
    Transfers(const Source& source, const AttentionShape& shape)
        : output(Transfer::writing(source,
                                   {compiler::kRow, compiler::kColumn, shape.feature_stride}, {0})),
          statistics(Transfer::writing(source, {}, {1, 2})) {}
    Transfer output;
    Transfer statistics;
  };

  ForwardPass(const AttentionShape& shape, AttentionTiles& tiles, const Transfers& transfers,
              std::int64_t most_queries, const Context& context, Scratch& scratch)
      : shape_(shape),
        tiles_(tiles),
        output_port_(transfers.output, context, scratch),
        statistics_port_(transfers.statistics, context, scratch),
        output_(tiles.take_feature_rows(most_queries)),
        totals_(scratch.take<RowTotals>(most_queries)),
        maxima_(scratch.take<float>(most_queries)),
        inverses_(scratch.take<float>(most_queries)) {}

  void run(const AttentionItem& item) {
    const std::int64_t count = item.queries.count;
    std::uninitialized_fill_n(totals_, count, RowTotals());
    std::fill(output_.data, output_.row(count), 0.0F);
    for_pieces(item.keys, kBlockKeys, [&](Stretch block) {
      for_pieces(item.queries, kStripQueries,
                 [&](Stretch strip) { add_tile(strip, block, strip.first - item.queries.first); });
    });
    const auto factor = static_cast<float>(shape_.dropout.factor());
    for (std::int64_t row = 0; row < count; ++row) {
      maxima_[row] = totals_[row].max == RowTotals().max ? 0 : totals_[row].max;
      inverses_[row] = totals_[row].sum == 0 ? 0 : 1 / totals_[row].sum;
      scale_floats(output_.row(row), shape_.features, inverses_[row] * factor);
    }
    output_port_.run(item.batch, item.queries, {0, shape_.features}, {output_.data});
    statistics_port_.run(item.batch, item.queries, {0, 1}, {nullptr, maxima_, inverses_});
  }

 private:
  void add_tile(Stretch strip, Stretch block, std::int64_t first_row) {
    const KeySpan span = tiles_.select_tile(strip, block);
    if (span.count == 0) return;
    for (std::int64_t row = 0; row < strip.count; ++row) {
      RowTotals& totals = totals_[first_row + row];
      const bool has_output = totals.sum != 0;
      const float correction = kernels_.accumulate(tiles_.score_row(row), totals);
      if (has_output && correction != 1)
        scale_floats(output_.row(first_row + row), shape_.features, correction);
    }
    tiles_.multiply(tiles_.scores.from(0, span.first), tiles_.values.from(span.first, 0),
                    output_.from(first_row, 0), {strip.count, shape_.features, span.count}, true);
  }

  const AttentionShape& shape_;
  AttentionTiles& tiles_;
  AttentionKernels kernels_ = attention_kernels();
  Port output_port_;
  Port statistics_port_;
  TileMatrix output_;
  RowTotals* totals_;
  float* maxima_;
  float* inverses_;
};

class BackwardPass {
 public:
  struct Transfers {
    Transfers(const Source& source, const AttentionShape& shape)
        : statistics(
              Transfer::reading(source, {}, {kRowMaxInput, kInverseRowSumInput, kDeltaInput})),
          of_keys(writing(source, {compiler::kInner, compiler::kColumn, shape.feature_stride},
                          has_key_rows(shape.pass), {0, 1})),
          of_queries(writing(source, {compiler::kRow, compiler::kColumn, shape.feature_stride},
                             shape.pass == AttentionPass::QueryGradient ||
                                 shape.pass == AttentionPass::AllGradients,
                             {has_key_rows(shape.pass) ? 2 : 0})),
          of_scores(writing(source, {compiler::kRow, compiler::kInner, shape.score_stride},
                            shape.pass == AttentionPass::ScoreGradients, {2})) {}

    static Transfer writing(const Source& source, const Transfer::Layout& layout, bool is_given,
                            std::initializer_list<int> results) {
      return Transfer::writing(source, layout, is_given ? results : std::initializer_list<int>());
    }

    Transfer statistics;
    Transfer of_keys;
    Transfer of_queries;
    Transfer of_scores;
  };

  BackwardPass(const AttentionShape& shape, AttentionTiles& tiles, const Transfers& transfers,
               std::int64_t most_queries, const Context& context, Scratch& scratch)
      : shape_(shape),
        tiles_(tiles),
        statistics_port_(transfers.statistics, context, scratch),
        key_port_(transfers.of_keys, context, scratch),
        query_port_(transfers.of_queries, context, scratch),
        score_port_(transfers.of_scores, context, scratch),
        of_keys_(tiles.take_feature_rows(shape.block_keys)),
        of_values_(tiles.take_feature_rows(shape.block_keys)),
        of_queries_(tiles.take_feature_rows(most_queries)),
        of_scores_(tiles.take_score_rows(std::min(kStripQueries, shape.queries))),
        maxima_(scratch.take<float>(shape.queries)),
        inverses_(scratch.take<float>(shape.queries)),
        deltas_(scratch.take<float>(shape.queries)) {}

  void run(const AttentionItem& item) {
    statistics_port_.run(item.batch, item.queries, {0, 1}, {maxima_, inverses_, deltas_});
    if (item.gives_queries) std::fill(of_queries_.data, of_queries_.row(item.queries.count), 0.0F);
    for_pieces(item.keys, kBlockKeys, [&](Stretch block) { run_block(item, block); });
    if (!item.gives_queries) return;
    scale_floats(of_queries_.data, item.queries.count * shape_.feature_stride, tiles_.scale());
    query_port_.run(item.batch, item.queries, {0, shape_.features},
                    {of_queries_.data, nullptr, of_queries_.data});
  }

 private:
  void run_block(const AttentionItem& item, Stretch block) {
    const std::int64_t floats = block.count * shape_.feature_stride;
    if (item.gives_keys) {
      std::fill_n(of_keys_.data, floats, 0.0F);
      std::fill_n(of_values_.data, floats, 0.0F);
    }
    for_pieces(item.queries, kStripQueries, [&](Stretch strip) {
      const bool gives_scores = shape_.pass == AttentionPass::ScoreGradients;
      if (gives_scores) std::fill(of_scores_.data, of_scores_.row(strip.count), 0.0F);
      add_tile(item, strip, block);
      if (gives_scores)
        score_port_.run(item.batch, strip, block, {nullptr, nullptr, of_scores_.data});
    });
    if (!item.gives_keys) return;
    scale_floats(of_keys_.data, floats, tiles_.scale());
    key_port_.run(item.batch, block, {0, shape_.features}, {of_keys_.data, of_values_.data});
  }

  void add_tile(const AttentionItem& item, Stretch strip, Stretch block) {
    const KeySpan span = tiles_.select_tile(strip, block);
    if (span.count == 0) return;
    const std::int64_t features = shape_.features;
    const std::int64_t first_row = strip.first - item.queries.first;
    const TileMatrix of_scores = of_scores_.from(0, span.first);
    tiles_.multiply(tiles_.gradients, tiles_.transposed_values.from(0, span.first), of_scores,
                    {strip.count, span.width, features}, false);
    const auto factor = static_cast<float>(shape_.dropout.factor());
    for (std::int64_t row = 0; row < strip.count; ++row) {
      const std::int64_t query = first_row + row;
      kernels_.differentiate(
          tiles_.score_row(row),
          {maxima_[query], inverses_[query], deltas_[query], factor, block.count == shape_.keys},
          of_scores.row(row));
    }
    if (item.gives_keys) {
      tiles_.multiply(tiles_.scores.from(0, span.first).transposed(), tiles_.gradients,
                      of_values_.from(span.first, 0), {span.width, features, strip.count}, true);
      tiles_.multiply(of_scores.transposed(), tiles_.queries, of_keys_.from(span.first, 0),
                      {span.width, features, strip.count}, true);
    }
    if (item.gives_queries) {
      tiles_.multiply(of_scores, tiles_.keys.from(span.first, 0), of_queries_.from(first_row, 0),
                      {strip.count, features, span.count}, true);
    }
  }

  const AttentionShape& shape_;
  AttentionTiles& tiles_;
  AttentionKernels kernels_ = attention_kernels();
  Port statistics_port_;
  Port key_port_;
  Port query_port_;
  Port score_port_;
  TileMatrix of_keys_;
  TileMatrix of_values_;
  TileMatrix of_queries_;
  TileMatrix of_scores_;
  /// For each of an item's queries.
  float* maxima_;
  float* inverses_;
  float* deltas_;
};

template <class Pass>
class AttentionJob final : public Job {
 public:
  explicit AttentionJob(const Source& source)
      : shape_(source.group),
        reads_(source, shape_),
        transfers_(source, shape_),
        matmul_count_(source.group.native.cost_per_point) {}

  void run(const Context& context) const override {
    const AttentionItems items(shape_, context.pool.thread_count());
    const auto loaded = static_cast<double>(shape_.batches * shape_.keys * shape_.features);
    const double cycles = loaded * (1 + 0.06 * static_cast<double>(matmul_count_ * shape_.queries));
    context.share(items.count(), cycles, [&](Worker& worker) {
      AttentionTiles tiles(shape_, reads_, context, worker.scratch());
      Pass pass(shape_, tiles, transfers_, items.most_queries(), context, worker.scratch());
      while (const std::optional<std::int64_t> number = worker.next()) {
        const AttentionItem item = items[*number];
        tiles.select_batch(item.batch);
        pass.run(item);
      }
    });
  }

  std::string describe() const override {
    return text("FlashAttention in tiles of {}x{}", std::min(kStripQueries, shape_.queries),
                shape_.block_keys);
  }

 private:
  AttentionShape shape_;
  AttentionReads reads_;
  typename Pass::Transfers transfers_;
  std::int64_t matmul_count_;
};

bool has_flash_kernel(const Tensors& inputs) {
  // With more, a block of keys would not stay in any core's own cache.
  constexpr std::int64_t kMostFeatures = 1024;
  const Tensor& query = inputs[kQueryInput];
  const DType mask = inputs[kMaskInput].dtype();
  return compute_type(query.dtype()) == DType::Float32 &&
         (mask == DType::Bool || compute_type(mask) == DType::Float32) &&
         query.length(2).upper_bound() <= kMostFeatures && query.length(2).lower_bound() > 0 &&
         std::ranges::all_of(inputs[kMaskInput].shape(),
                             [](Size size) { return size.lower_bound() > 0; });
}

KernelSpec flash_spec(const FlashAttention& flash) {
  constexpr std::array kNames{"attention", "query gradient", "key gradients", "score gradients",
                              "attention gradients"};
  constexpr std::array kMatmuls{2, 3, 4, 4, 5};
  const auto pass = static_cast<std::size_t>(flash.pass());
  return {.family = "flash_attention",
          .name = kNames.at(pass),
          .options = {static_cast<std::int64_t>(pass),
                      std::bit_cast<std::int64_t>(flash.settings().dropout)},
          .cost_axes = "brci",
          .cost_per_point = kMatmuls.at(pass),
          .flops_per_point = 2 * kMatmuls.at(pass)};
}

std::vector<KernelCall::Result> flash_results(AttentionPass pass, DType dtype) {
  if (pass == AttentionPass::Forward) return {{"brc", dtype}, {"br"}, {"br"}};
  if (pass == AttentionPass::QueryGradient) return {{"brc", dtype}};
  std::vector<KernelCall::Result> results(2, {"bic", dtype});
  if (pass == AttentionPass::ScoreGradients) results.push_back({"bri", dtype});
  if (pass == AttentionPass::AllGradients) results.push_back({"brc", dtype});
  return results;
}

}  // namespace

Tensors lower_attention(const Composite& composite, const Tensors& inputs) {
  if (!has_flash_kernel(inputs)) return {};
  const auto& flash = static_cast<const FlashAttention&>(composite);
  const Tensor& query = inputs[kQueryInput];
  const std::string_view reach = has_key_rows(flash.pass()) ? "bi" : "br";
  return call_kernel({.spec = flash_spec(flash),
                      .batches = query.length(0),
                      .rows = query.length(1),
                      .columns = query.length(2),
                      .inner = inputs[kKeyInput].length(1),
                      .operand_axes = {"brc", "bic", "bic", "bri", "", reach, reach, reach, "", "",
                                       "brc", "br", "br", "br"},
                      .results = flash_results(flash.pass(), query.dtype())},
                     inputs);
}

std::unique_ptr<Job> make_attention_job(const Source& source) {
  if (AttentionShape(source.group).pass == AttentionPass::Forward)
    return std::make_unique<AttentionJob<ForwardPass>>(source);
  return std::make_unique<AttentionJob<BackwardPass>>(source);
}

// Accelerate's matrix unit takes whole matmuls only, and is many times as fast as SIMD.
Fit judge_attention(const Composite& composite, const Tensors& inputs,
                    const Accelerate& accelerate) {
  const Tensor& query = inputs[kQueryInput];
  if (query.dtype() == DType::Float32 &&
      accelerate.may_take(query.length(1).estimate(), inputs[kKeyInput].length(1).estimate(),
                          query.length(2).estimate())) {
    return Fit::Lean;
  }
  // Storing the scores' gradient pays only for a learned bias.
  const AttentionPass pass = static_cast<const FlashAttention&>(composite).pass();
  return pass == AttentionPass::ScoreGradients ? Fit::Lean : Fit::Fast;
}

}  // namespace winesap::cpu
