#include "gpu/kernels/attention_walk.hpp"

#include <cmath>

#include "gpu/kernels/lane_sums.hpp"
#include "gpu/kernels/maths.hpp"
#include "support/arithmetic.hpp"

namespace winesap::gpu::kernels {
namespace {

using compiler::kBatch;
using compiler::kColumn;
using compiler::kInner;
using compiler::kRow;

Value normalizer_of(Value total) { return select(equal(total, 0), 0, 1 / total); }

}  // namespace

Value usable_peak(Value largest) { return select(equal(largest, -HUGE_VAL), 0, largest); }

AttentionWalk::AttentionWalk(const Request& request, const WalkShape& shape)
    : group_(request.groups[0]),
      shape_(shape),
      writer_(request, "attention", shape.threads),
      code_(writer_.code()),
      frame_(writer_),
      staged_(code_.add_shared_array({shape.element, 4}, 2 * shape.stage * shape.line_entries)),
      others_(writer_.extent(group_.inner)),
      feature_pieces_{group_.columns / 4, writer_.literal(group_.columns / 4)},
      stages_(writer_.extent(divide_up<std::int64_t>(group_.inner, shape.stage))) {
  find_corner();
}

// Causal walks differ in length, so the longest start first. Where the device has work for several
// rounds anyway, groups that run together share a batch, and so its operands in the cache.
void AttentionWalk::find_corner() {
  const std::int64_t tiles = divide_up<std::int64_t>(group_.rows, shape_.rows);
  group_count_ = group_.batches * tiles;
  const bool batches_first =
      writer_.is_specialized() && group_count_ <= 16 * writer_.machine().capabilities.compute_units;
  const std::int64_t near_count = batches_first ? group_.batches : Size(tiles);
  const Value number = writer_.as_index(code_.group_id());
  const Value far = writer_.quotient(number, group_count_, near_count);
  const Value near = number - far * writer_.extent(near_count).value;
  Value tile = batches_first ? far : near;
  if (attention().walk != compiler::Attention::Walk::KeyGradients)
    tile = writer_.extent(tiles - 1).value - tile;
  corner_ = frame_.origin()[0];
  corner_[kBatch] = frame_.declare(batches_first ? near : far, group_.batches);
  corner_[kRow] = frame_.declare(tile, tiles) * shape_.rows;
}

void AttentionWalk::take_rows(Value first, std::uint32_t count) {
  const Coordinate top = corner_[kRow] + frame_.declare(first, shape_.rows - count + 1);
  const Extent all_rows = writer_.extent(group_.rows);
  std::vector<Coordinate> places;
  for (std::uint32_t row = 0; row < count; ++row)
    places.push_back(frame_.clamp(top + row, all_rows));
  rows_ = spread({corner_}, kRow, places);
  Evaluation rows(group_, frame_, rows_);
  for (const Value& place : rows.values(attention().first))
    firsts_.push_back(bitcast(place, ir::kU32));
  for (const Value& place : rows.values(attention().end)) ends_.push_back(bitcast(place, ir::kU32));
  find_stages();
}

// The least first is the complement of the largest complement, so one combination finds both.
void AttentionWalk::find_stages() {
  Values widest{code_.u32(0), code_.u32(0)};
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    const Value sees_any = firsts_[row] < ends_[row];
    widest[0] = maximum(widest[0], select(sees_any, ~firsts_[row], 0));
    widest[1] = maximum(widest[1], select(sees_any, ends_[row], 0));
  }
  widest = combine_in_team(writer_, {shape_.threads, 1}, Op::Maximum, widest);
  first_stage_ = ~widest[0] / shape_.stage;
  end_stage_ = (widest[1] + (shape_.stage - 1)) / shape_.stage;
}

std::vector<Coordinate> AttentionWalk::features(Frame& frame, Value first, std::uint32_t apart,
                                                std::uint32_t count) const {
  const Coordinate start = frame.declare(first, apart);
  std::vector<Coordinate> places;
  for (std::uint32_t number = 0; number < count; ++number) {
    const Coordinate piece = start + number * apart;
    // Even a generic kernel has its features written into it.
    const bool is_inside = (number + 1) * apart <= feature_pieces_.count;
    const Coordinate held = is_inside ? piece : frame.clamp(piece, feature_pieces_);
    for (int place = 0; place < 4; ++place) places.push_back(held * 4 + place);
  }
  return places;
}

Evaluation AttentionWalk::at_features(Value first, std::uint32_t apart, std::uint32_t count) {
  Frame frame = frame_;
  const std::vector<Coordinate> places = features(frame, first, apart, count);
  return {group_, frame, spread(rows_, kColumn, places)};
}

Values AttentionWalk::own_operand(Evaluation& points, int which) const {
  Values elements = points.values(attention().own.at(which));
  for (std::size_t point = 0; point < elements.size(); ++point)
    elements[point] = select(points.points()[point][kColumn].is_real, elements[point], 0);
  return elements;
}

// What lies beyond an axis is staged as a copy of its last place, and later meets a zero.
Evaluation AttentionWalk::fetch(Value stage, int operands) {
  const std::uint32_t across = shape_.threads / shape_.stage;
  const Value thread = code_.thread_id();
  Frame frame = frame_;
  const Coordinate line = frame.declare(thread / across, shape_.stage);
  const auto columns =
      features(frame, thread % across, across, divide_up(shape_.features / 4, across));
  const Value held = minimum(writer_.as_index(stage), stages_.value - 1);
  const Coordinate other =
      frame.clamp(frame.declare(held, stages_.count) * shape_.stage + line, others_);
  Evaluation fetched(group_, frame, spread(spread({corner_}, kInner, {other}), kColumn, columns));
  fetched.preload({attention().others.begin(), attention().others.begin() + operands});
  return fetched;
}

void AttentionWalk::stash(Evaluation& fetched, int operands) {
  const std::uint32_t across = shape_.threads / shape_.stage;
  const Value piece = code_.thread_id() % across;
  const Value start = code_.thread_id() / across * shape_.line_entries + piece;
  for (int which = 0; which < operands; ++which) {
    const Values& elements = fetched.values(attention().others.at(which));
    for (std::uint32_t round = 0; round < elements.size() / 4; ++round) {
      Values lanes;
      for (std::uint32_t place = 4 * round; place < 4 * round + 4; ++place)
        lanes.push_back(convert(elements[place], ir::Type{shape_.element}));
      const std::uint32_t left = shape_.features / 4 - round * across;
      code_.when(left < across ? piece < left : code_.constant(ir::kBool, true), [&] {
        code_.shared_store(staged_,
                           start + (which * shape_.stage * shape_.line_entries + round * across),
                           make_vector(lanes));
      });
    }
  }
}

void AttentionWalk::for_each_stage(int operands, const std::function<void(Value)>& body) {
  Evaluation first = fetch(first_stage_, operands);
  stash(first, operands);
  code_.barrier();
  code_.loop(first_stage_, end_stage_, 1, [&](Value stage) {
    Evaluation next = fetch(stage + 1, operands);
    body(stage);
    code_.barrier();
    stash(next, operands);
    code_.barrier();
  });
}

Evaluation AttentionWalk::at_others(Value first, std::uint32_t grain,
                                    const std::vector<std::uint32_t>& offsets) {
  Frame frame = frame_;
  const std::int64_t count = (stages_.count * shape_.stage - offsets.back() - 1) / grain + 1;
  const Coordinate start = frame.declare(first, count) * grain;
  std::vector<Coordinate> places;
  for (const std::uint32_t offset : offsets) places.push_back(frame.clamp(start + offset, others_));
  Evaluation pairs(group_, frame, spread(rows_, kInner, places));
  pairs.preload({attention().mask});
  if (attention().walk != compiler::Attention::Walk::Forward)
    pairs.preload({attention().peak, attention().normalizer, attention().drift});
  return pairs;
}

Values AttentionWalk::scores(Evaluation& pairs, const Values& matmuls) const {
  const Values& masks = pairs.values(attention().mask);
  const Values& scales = pairs.values(attention().scale);
  Values found;
  for (std::size_t point = 0; point < matmuls.size(); ++point) {
    const std::size_t row = point / (matmuls.size() / rows_.size());
    const Coordinate& other = pairs.points()[point][kInner];
    const Value place = convert(other.value, ir::kU32);
    const Value is_near = other.is_real & (firsts_[row] <= place) & (place < ends_[row]);
    const Value score = matmuls[point] * scales[point];
    found.push_back(masks[point].type == ir::kBool
                        ? select(is_near & masks[point], score, -HUGE_VAL)
                        : select(is_near, score + masks[point], -HUGE_VAL));
  }
  return found;
}

GradientWeights AttentionWalk::gradient_weights(Evaluation& pairs, const Values& scores,
                                                const Values& pulls) const {
  const Values& peaks = pairs.values(attention().peak);
  const Values& normalizers = pairs.values(attention().normalizer);
  const Values& drifts = pairs.values(attention().drift);
  GradientWeights weights;
  for (std::size_t point = 0; point < scores.size(); ++point) {
    const Value share = maths::exp(scores[point] - peaks[point]) * normalizers[point];
    weights.shares.push_back(share);
    weights.slopes.push_back(share * (pulls[point] - drifts[point]));
  }
  return weights;
}

void AttentionWalk::store_gradients(Evaluation& points, std::vector<Values> sums) const {
  const Value scale = points.values(attention().scale)[0];
  for (Value& sum : sums[0]) sum = sum * scale;
  for (int number = 0; number < std::ssize(sums); ++number) points.set_result(number, sums[number]);
  points.store(group_.element_stores);
}

void AttentionWalk::store_output(Evaluation& points, Values sums, const Values& totals) const {
  for (std::size_t point = 0; point < sums.size(); ++point)
    sums[point] = sums[point] * normalizer_of(totals[point / (sums.size() / totals.size())]);
  points.set_result(0, sums);
  points.store(group_.element_stores);
}

void AttentionWalk::store_statistics(const Values& peaks, const Values& totals) {
  Values normalizers;
  for (const Value& total : totals) normalizers.push_back(normalizer_of(total));
  Evaluation rows(group_, frame_, rows_);
  rows.set_result(1, peaks);
  rows.set_result(2, normalizers);
  rows.store(group_.stores);
}

}  // namespace winesap::gpu::kernels
