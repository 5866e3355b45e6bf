#include "gpu/kernels/attention_block.hpp"

#include <cmath>

#include "gpu/kernels/lane_sums.hpp"
#include "graph/sizes.hpp"
#include "ops/composites/attention_dropout.hpp"

namespace winesap::gpu::kernels {
namespace {

using compiler::kBatch;
using compiler::kColumn;
using compiler::kInner;
using compiler::kRow;

int result_behind(const compiler::Group& group, const compiler::Store& store) {
  for (const compiler::ExpressionId id : reachable_expressions(group, {store.value})) {
    const compiler::Expression& expression = group.expressions[id];
    if (expression.kind == compiler::Expression::Kind::Result) return expression.result;
  }
  return 0;
}

Values as_positions(Values places) {
  for (Value& place : places) place = bitcast(place, ir::kU32);
  return places;
}

}  // namespace

Pieces interleaved_pieces(Value member, std::uint32_t members, std::uint32_t count,
                          std::uint32_t width) {
  return {member, members, width, stepped_offsets(count, members)};
}

std::vector<std::uint32_t> stepped_offsets(std::uint32_t count, std::uint32_t step) {
  std::vector<std::uint32_t> offsets;
  for (std::uint32_t number = 0; number < count; ++number) offsets.push_back(number * step);
  return offsets;
}

AttentionBlock::AttentionBlock(const Request& request, const BlockShape& shape)
    : group_(request.groups[0]),
      kernel_(attention_kernel(group_.native)),
      shape_(shape),
      writer_(request, "attention", shape.threads),
      code_(writer_.code()),
      frame_(writer_),
      inner_(writer_.extent(group_.inner)),
      stages_(writer_.extent(divide_up(group_.inner, Size(shape.stage)))) {
  sort_stores();
  find_corner();
}

void AttentionBlock::sort_stores() {
  const compiler::Index batch = group_.axis(kBatch);
  const compiler::Index row = batch / kernel_.heads * group_.rows + group_.axis(kRow);
  for (compiler::Store store : group_.stores) {
    if (kernel_.heads > 1 && store.index.depends_on(kColumn)) {
      store.index =
          (row * kernel_.heads + batch % kernel_.heads) * group_.columns + group_.axis(kColumn);
    }
    stores_.at(result_behind(group_, store)).push_back(store);
  }
}

compiler::ExpressionId AttentionBlock::row_operand(int which) const {
  if (has_key_rows(kernel_.pass)) return input(which == 0 ? kKeyInput : kValueInput);
  return input(which == 0 ? kQueryInput : kGradientInput);
}

compiler::ExpressionId AttentionBlock::streamed_operand(int which) const {
  if (!has_key_rows(kernel_.pass)) return input(which == 0 ? kKeyInput : kValueInput);
  return input(which == 0 ? kQueryInput : kGradientInput);
}

// Causal blocks differ in their number of stages, so the longest start first. Where the device has
// work for several waves anyway, threadgroups that run together share a batch, and so its operands
// in the cache.
void AttentionBlock::find_corner() {
  const Size tiles = divide_up(group_.rows, Size(shape_.rows));
  group_count_ = group_.batches * tiles;
  const Machine& machine = writer_.machine();
  const std::int64_t few =
      machine.profile.attention.groups_per_unit * machine.capabilities.compute_units;
  const bool batches_first = writer_.is_specialized() && group_count_.estimate() <= few;
  const Size near_count = batches_first ? group_.batches : tiles;
  const Value number = writer_.as_index(code_.group_id());
  const Value far = writer_.quotient(number, group_count_, near_count);
  const Value near = number - far * writer_.extent(near_count).value;
  Value tile = batches_first ? far : near;
  if (!has_key_rows(kernel_.pass)) tile = writer_.extent(tiles - 1).value - tile;
  corner_ = frame_.origin()[0];
  corner_[kBatch] = frame_.declare(batches_first ? near : far, group_.batches);
  corner_[kRow] = frame_.declare(tile, tiles) * shape_.rows;
}

void AttentionBlock::take_rows(const ScoreAxis& rows) {
  own_rows_ = rows;
  const std::uint32_t firsts = divide_up(shape_.rows - rows.offsets.back(), rows.grain);
  const Coordinate top = corner_[kRow] + frame_.declare(rows.first, firsts) * rows.grain;
  const Extent all_rows = writer_.extent(group_.rows);
  std::vector<Coordinate> places;
  for (const std::uint32_t row : rows.offsets) places.push_back(frame_.clamp(top + row, all_rows));
  rows_ = spread({corner_}, kRow, places);

  scale_ = of_rows(kScaleInput)[0];
  common_first_ = code_.u32(0);
  common_end_ = code_.u32(UINT32_MAX);
  is_solid_ = code_.constant(ir::kBool, true);
  for (const Value& first : as_positions(of_rows(kFirstInput)))
    common_first_ = maximum(common_first_, first);
  for (const Value& end : as_positions(of_rows(kEndInput))) common_end_ = minimum(common_end_, end);
  for (const Value& is_solid : of_rows(kIsSolidInput)) is_solid_ = is_solid_ & is_solid;
}

Values AttentionBlock::of_rows(AttentionInput which) {
  return Evaluation(group_, frame_, rows_).values(input(which));
}

// The least first is the complement of the largest complement, so one combination finds both.
StageRange AttentionBlock::find_stages(std::uint32_t threads) {
  const Values firsts = as_positions(of_rows(kFirstInput));
  const Values ends = as_positions(of_rows(kEndInput));
  Values widest{code_.u32(0), code_.u32(0)};
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    const Value sees_any = firsts[row] < ends[row];
    widest[0] = maximum(widest[0], select(sees_any, ~firsts[row], 0));
    widest[1] = maximum(widest[1], select(sees_any, ends[row], 0));
  }
  widest = combine_in_team(writer_, {threads, 1}, Op::Maximum, widest);
  return {~widest[0] / shape_.stage, (widest[1] + (shape_.stage - 1)) / shape_.stage};
}

std::vector<Coordinate> AttentionBlock::features(Frame& frame, const Pieces& own) const {
  const std::uint32_t count = feature_count(group_) / own.width;
  const Extent pieces{count, frame.writer().literal(count)};
  const Coordinate first = frame.declare(own.first, own.firsts);
  std::vector<Coordinate> places;
  for (const std::uint32_t start : own.starts) {
    // Even a generic kernel has its features written into it.
    const bool is_inside = start + own.firsts <= count;
    const Coordinate held = is_inside ? first + start : frame.clamp(first + start, pieces);
    for (std::uint32_t place = 0; place < own.width; ++place)
      places.push_back(held * own.width + place);
  }
  return places;
}

std::vector<Coordinate> AttentionBlock::lines(Frame& frame, const StageScores& at) const {
  const ScoreAxis& own = at.lines;
  const Value held = minimum(frame.writer().as_index(at.stage), stages_.value - 1);
  const Coordinate corner = frame.declare(held, stages_.count) * shape_.stage;
  const std::uint32_t firsts = divide_up(shape_.stage - own.offsets.back(), own.grain);
  const Coordinate start = corner + frame.declare(own.first, firsts) * own.grain;
  std::vector<Coordinate> places;
  for (const std::uint32_t offset : own.offsets)
    places.push_back(frame.clamp(start + offset, inner_));
  return places;
}

Evaluation AttentionBlock::at_features(const Pieces& own) {
  Frame frame = frame_;
  const std::vector<Coordinate> places = features(frame, own);
  return {group_, frame, spread(rows_, kColumn, places)};
}

Values AttentionBlock::load_rows(const Pieces& own, int which) {
  Evaluation points = at_features(own);
  Values elements = points.values(row_operand(which));
  for (std::size_t point = 0; point < elements.size(); ++point)
    elements[point] = select(points.points()[point][kColumn].is_real, elements[point], 0);
  return elements;
}

Evaluation AttentionBlock::at_lines(const StageScores& at, const Pieces* own) {
  Frame frame = frame_;
  const std::vector<Coordinate> columns =
      own != nullptr ? features(frame, *own) : std::vector{corner_[kColumn]};
  const Points points = spread(spread({corner_}, kInner, lines(frame, at)), kColumn, columns);
  return {group_, frame, points};
}

Evaluation AttentionBlock::at_scores(const StageScores& at) {
  Frame frame = frame_;
  const std::vector<Coordinate> places = lines(frame, at);
  return {group_, frame, spread(rows_, kInner, places)};
}

Values AttentionBlock::with_mask(const StageScores& at, Values scores) {
  const Values masks = at_scores(at).values(input(kMaskInput));
  for (std::size_t point = 0; point < scores.size(); ++point) {
    scores[point] = masks[point].type == ir::kBool ? select(masks[point], scores[point], -HUGE_VAL)
                                                   : scores[point] + masks[point];
  }
  return scores;
}

// No row's range goes past the inner axis, so a ragged last stage needs no test of its own.
Values AttentionBlock::within_reach(const StageScores& at, Values scores) {
  const Values firsts = as_positions(of_rows(kFirstInput));
  const Values ends = as_positions(of_rows(kEndInput));
  const Value start = at.stage * shape_.stage + at.lines.start();
  auto score = scores.begin();
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    for (const std::uint32_t offset : at.lines.offsets) {
      const Value position = start + offset;
      *score = select((firsts[row] <= position) & (position < ends[row]), *score, -HUGE_VAL);
      ++score;
    }
  }
  return scores;
}

// Under a causal rule or padding, most stages need neither the mask nor the reach.
Values AttentionBlock::scores(const StageScores& at, const Values& dots) {
  Locals found;
  for (const Value& dot : dots) found.emplace_back(dot * scale_);
  code_.when(~is_solid_, [&] { assign(found, with_mask(at, read(found))); });
  const Value start = at.stage * shape_.stage + at.lines.start();
  code_.when((start < common_first_) | (common_end_ <= start + at.lines.offsets.back()),
             [&] { assign(found, within_reach(at, read(found))); });
  return read(found);
}

void AttentionBlock::store_output(const Pieces& own, Values sums, const OnlineSoftmax& softmax,
                                  Value leads_rows) {
  const bool is_whole = kernel_.parts == 1;
  const double factor = AttentionDropout{kernel_.dropout}.factor();
  Values totals = softmax.row_sums();
  const std::size_t width = sums.size() / totals.size();
  for (std::size_t row = 0; row < totals.size(); ++row) {
    if (is_whole) totals[row] = select(equal(totals[row], 0), 0, 1 / totals[row]);
    const Value weight = is_whole ? totals[row] * factor : code_.f32(factor);
    for (Value& sum : std::span(sums).subspan(row * width, width)) sum = sum * weight;
  }
  Evaluation points = at_features(own);
  points.set_result(0, sums);
  points.store(stores_[0]);
  code_.when(leads_rows, [&] {
    Evaluation rows(group_, frame_, rows_);
    rows.set_result(1, is_whole ? softmax.finite_row_maxes() : softmax.row_maxes());
    rows.set_result(2, totals);
    rows.store(stores_[1]);
    rows.store(stores_[2]);
  });
}

void AttentionBlock::store_gradient(const Pieces& own, int which, Values sums) {
  const Value factor = which == 0 ? scale_ : code_.f32(AttentionDropout{kernel_.dropout}.factor());
  for (Value& sum : sums) sum = sum * factor;
  Evaluation points = at_features(own);
  points.set_result(which, sums);
  points.store(stores_.at(which));
}

void AttentionBlock::store_score_gradients(const StageScores& at, const Values& gradients,
                                           Value leads) {
  if (kernel_.pass != AttentionPass::ScoreGradients) return;
  code_.when(leads, [&] {
    Evaluation points = at_scores(at);
    points.set_result(2, gradients);
    points.store(stores_[2]);
  });
}

void AttentionBlock::clear_skipped_scores(const StageRange& taken) {
  if (kernel_.pass != AttentionPass::ScoreGradients || stores_[2].empty()) return;
  const bool are_rows_near = stores_[2][0].index.first_step(kRow) == 1;
  const auto clear = [&](Value stage, Value number) {
    const Value row = are_rows_near ? number % shape_.rows : number / shape_.stage;
    const Value line = are_rows_near ? number / shape_.rows : number % shape_.stage;
    Frame frame = frame_;
    Point point = corner_;
    point[kRow] =
        frame.clamp(corner_[kRow] + frame.declare(row, shape_.rows), writer_.extent(group_.rows));
    point[kInner] = lines(frame, {stage, {line, {0}}})[0];
    Evaluation zero(group_, frame, {point});
    zero.set_result(2, {code_.f32(0)});
    zero.store(stores_[2]);
  };
  code_.loop(0, convert(stages_.value, ir::kU32), 1, [&](Value stage) {
    code_.when((stage < taken.first) | (taken.end <= stage), [&] {
      code_.loop(code_.thread_id(), shape_.rows * shape_.stage, shape_.threads,
                 [&](Value number) { clear(stage, number); });
    });
  });
}

}  // namespace winesap::gpu::kernels
