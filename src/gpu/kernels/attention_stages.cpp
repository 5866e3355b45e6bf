#include "gpu/kernels/attention_stages.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "gpu/kernels/maths.hpp"
#include "gpu/kernels/operations.hpp"
#include "ops/composites/attention_dropout.hpp"

namespace winesap::gpu::kernels {
namespace {

constexpr std::array kStatisticInputs{kRowMaxInput, kInverseRowSumInput, kDeltaInput};

/// A bit for each of the keys that share a counter, the first lowest.
Value kept_bits(const std::array<Value, 4>& words, std::uint32_t threshold) {
  constexpr std::uint32_t kBits = AttentionDropout::kScoreBits;
  Value bits = words[0].builder->u32(0);
  for (std::uint32_t key = 0; key < AttentionDropout::kCounterKeys; ++key) {
    const Value& word = words.at(key / 2);
    const Value half = key % 2 == 0 ? word % (1U << kBits) : word >> kBits;
    bits = select(half < threshold, bits | (1U << key), bits);
  }
  return bits;
}

}  // namespace

AttentionStages::AttentionStages(AttentionBlock& block, const LineShape& lines)
    : block_(block),
      writer_(block.writer()),
      code_(writer_.code()),
      shape_(block.shape()),
      lines_(lines),
      has_key_rows_(has_key_rows(block.kernel().pass)),
      array_(code_.add_shared_array({lines.is_packed ? ir::Element::U32 : lines.element, 4},
                                    2 * shape_.stage * lines.entries())) {
  if (has_key_rows_) {
    statistics_array_ = code_.add_shared_array({ir::Element::F32, 4}, shape_.stage);
  } else if (block.kernel().pass != AttentionPass::Forward) {
    row_statistics_.resize(block.rows().offsets.size());
    for (const AttentionInput input : kStatisticInputs) {
      const Values values = block.of_rows(input);
      for (std::size_t row = 0; row < values.size(); ++row)
        row_statistics_[row].push_back(values[row]);
    }
  }
  if (!drops()) return;
  // Shorter words give every thread some to draw.
  const std::uint32_t keys = has_key_rows_ ? shape_.rows : shape_.stage;
  const std::uint32_t scores = shape_.rows * shape_.stage;
  word_keys_ =
      std::clamp(scores / shape_.threads, AttentionDropout::kCounterKeys, std::min(keys, 32U));
  kept_words_ = keys / word_keys_;
  kept_array_ = code_.add_shared_array(ir::kU32, scores / word_keys_);
}

AttentionStages::Fetched AttentionStages::fetch(Value stage) {
  const std::uint32_t across = threads_per_line();
  const std::uint32_t width = lines_.entry_elements();
  const Pieces own = interleaved_pieces(code_.thread_id() % across, across,
                                        divide_up(lines_.features / width, across), width);
  Fetched fetched{block_.at_lines({stage, {code_.thread_id() / across, {0}}}, &own), {}};
  for (const int which : {0, 1}) {
    const compiler::ExpressionId operand = block_.streamed_operand(which);
    if (lines_.is_packed) {
      fetched.packed.emplace_back(block_.group().expressions[operand], fetched.points.frame(),
                                  fetched.points.points());
    } else {
      fetched.points.preload({operand});
    }
  }
  for (const AttentionInput input : kStatisticInputs) {
    if (statistics_array_) fetched.points.preload({block_.input(input)});
  }
  return fetched;
}

Values AttentionStages::entry_of(Fetched& fetched, int which, std::uint32_t round) const {
  Values lanes;
  for (std::size_t place = 4 * round; place < 4 * round + 4; ++place) {
    lanes.push_back(lines_.is_packed
                        ? fetched.packed[which].word(2 * place, 2 * place + 1)
                        : convert(fetched.points.values(block_.streamed_operand(which))[place],
                                  ir::Type{lines_.element}));
  }
  return lanes;
}

// What is staged from beyond an axis later meets a zero.
void AttentionStages::stash(Fetched& fetched) {
  const std::uint32_t across = threads_per_line();
  const std::uint32_t pieces = lines_.features / lines_.entry_elements();
  const Value line = code_.thread_id() / across;
  const Value piece = code_.thread_id() % across;
  for (const int which : {0, 1}) {
    for (std::uint32_t round = 0; round * across < pieces; ++round) {
      const Values lanes = entry_of(fetched, which, round);
      const std::uint32_t left = pieces - round * across;
      const std::uint32_t offset = which * shape_.stage * lines_.entries() + round * across;
      code_.when(left < across ? piece < left : code_.constant(ir::kBool, true), [&] {
        code_.shared_store(array_, line * lines_.entries() + piece + offset, make_vector(lanes));
      });
    }
  }
  if (!statistics_array_) return;
  Values entry;
  for (const AttentionInput input : kStatisticInputs)
    entry.push_back(fetched.points.values(block_.input(input))[0]);
  entry.push_back(entry.back());
  code_.when(equal(piece, 0),
             [&] { code_.shared_store(*statistics_array_, line, make_vector(entry)); });
}

// Each counter is drawn once, by whichever thread, and not by all that hold one of its scores.
void AttentionStages::draw_kept_bits(Value stage) {
  constexpr std::uint32_t kKeys = AttentionDropout::kCounterKeys;
  const compiler::Group& group = block_.group();
  const auto wide = [](Value x) { return convert(x, ir::kU64); };
  const Value first_row = block_.corner()[compiler::kRow].value;
  const Value first_line = writer_.as_index(stage * shape_.stage);
  const Value batch = writer_.quotient(block_.corner()[compiler::kBatch].value, group.batches,
                                       block_.kernel().parts);
  const Value queries = writer_.size(ir::kU64, has_key_rows_ ? group.inner : group.rows);
  const Value row_counters =
      writer_.size(ir::kU64, divide_up(has_key_rows_ ? group.rows : group.inner, Size(kKeys)));
  const Value first_query = wide(batch) * queries + wide(has_key_rows_ ? first_line : first_row);
  const Value first_counter = wide((has_key_rows_ ? first_row : first_line) / kKeys);
  const Value seed = block_.of_rows(kSeedInput)[0];
  const Value stream = block_.of_rows(kStreamInput)[0];
  const std::uint32_t threshold = AttentionDropout{block_.kernel().dropout}.threshold();
  const std::uint32_t entries = shape_.rows * shape_.stage / word_keys_;
  code_.loop(code_.thread_id(), entries, shape_.threads, [&](Value entry) {
    const Value start = (first_query + wide(entry / kept_words_)) * row_counters + first_counter +
                        wide(entry % kept_words_ * (word_keys_ / kKeys));
    const ir::Local word(code_.u32(0));
    code_.loop(0, word_keys_ / kKeys, 1, [&](Value number) {
      const Value bits = kept_bits(philox_words(seed, stream, start + wide(number)), threshold);
      word.set(word.get() | (bits << (number * kKeys)));
    });
    code_.shared_store(*kept_array_, entry, word.get());
  });
}

void AttentionStages::for_each(const std::function<void(Value)>& body) {
  const StageRange range = block_.find_stages(shape_.threads);
  const auto fill = [&](Value stage, Fetched& fetched) {
    if (drops()) code_.when(stage < range.end, [&] { draw_kept_bits(stage); });
    stash(fetched);
    code_.barrier();
  };
  Fetched first = fetch(range.first);
  fill(range.first, first);
  code_.loop(range.first, range.end, 1, [&](Value stage) {
    Fetched next = fetch(stage + 1);
    body(stage);
    code_.barrier();
    fill(stage + 1, next);
  });
  block_.clear_skipped_scores(range);
}

Values AttentionStages::are_kept(const StageScores& at) {
  const ScoreAxis& queries = has_key_rows_ ? at.lines : block_.rows();
  const ScoreAxis& keys = has_key_rows_ ? block_.rows() : at.lines;
  const Value first = queries.start() * kept_words_ + keys.start() / word_keys_;
  std::map<std::uint32_t, Value> words;
  Values kept;
  for (const std::uint32_t row : block_.rows().offsets) {
    for (const std::uint32_t line : at.lines.offsets) {
      const std::uint32_t key = has_key_rows_ ? row : line;
      const std::uint32_t offset = (has_key_rows_ ? line : row) * kept_words_ + key / word_keys_;
      if (!words.contains(offset))
        words[offset] =
            code_.shared_load(*kept_array_, first + offset) >> (keys.start() % word_keys_);
      kept.push_back(not_equal(words[offset] & (1U << (key % word_keys_)), 0));
    }
  }
  return kept;
}

Values AttentionStages::without_dropped(const StageScores& at, Values weights) {
  if (!drops()) return weights;
  const Values kept = are_kept(at);
  for (std::size_t point = 0; point < weights.size(); ++point)
    weights[point] = select(kept[point], weights[point], 0);
  return weights;
}

std::vector<Values> AttentionStages::statistics(const StageScores& at) {
  if (!statistics_array_) return row_statistics_;
  std::vector<Values> found;
  for (const std::uint32_t offset : at.lines.offsets) {
    const Value entry = code_.shared_load(*statistics_array_, at.lines.start() + offset);
    found.push_back({lane(entry, 0), lane(entry, 1), lane(entry, 2)});
  }
  return found;
}

ScoreGradients AttentionStages::score_gradients(const StageScores& at, const Values& dots,
                                                const Values& gradient_dots) {
  const Values scores = block_.scores(at, dots);
  const std::vector<Values> of_queries = statistics(at);
  const Values kept = drops() ? are_kept(at) : Values(dots.size(), code_.constant(ir::kBool, true));
  const double factor = AttentionDropout{block_.kernel().dropout}.factor();
  const std::size_t lines = at.lines.offsets.size();
  ScoreGradients found;
  for (std::size_t point = 0; point < scores.size(); ++point) {
    const Values& query = of_queries[has_key_rows_ ? point % lines : point / lines];
    const Value probability = maths::exp(scores[point] - query[0]) * query[1];
    const Value gradient = select(kept[point], gradient_dots[point], 0);
    found.probabilities.push_back(select(kept[point], probability, 0));
    found.gradients.push_back(
        probability * (drops() ? multiply_add(gradient, factor, -query[2]) : gradient - query[2]));
  }
  return found;
}

}  // namespace winesap::gpu::kernels
