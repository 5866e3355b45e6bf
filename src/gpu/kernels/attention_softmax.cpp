#include "gpu/kernels/attention_softmax.hpp"

#include <cmath>
#include <utility>

#include "gpu/kernels/lane_sums.hpp"
#include "gpu/kernels/maths.hpp"
#include "graph/shape.hpp"

namespace winesap::gpu::kernels {
namespace {

/// What is subtracted from the scores: the row max, or 0 for a row that is fully masked so far.
Value finite_row_max(Value row_max) { return select(equal(row_max, -HUGE_VAL), 0, row_max); }

}  // namespace

OnlineSoftmax::OnlineSoftmax(ir::Builder& code, std::size_t rows, std::vector<std::uint32_t> lanes)
    : maxes_(filled(rows, code.f32(-HUGE_VAL))),
      sums_(filled(rows, code.f32(0))),
      lanes_(std::move(lanes)) {}

Values OnlineSoftmax::add(Values scores, Values& sums) const {
  const auto of_row = [&](Values& all, std::size_t row) {
    const std::size_t length = all.size() / maxes_.size();
    return std::span(all).subspan(row * length, length);
  };
  for (std::size_t row = 0; row < maxes_.size(); ++row) {
    const Value before = maxes_[row].get();
    Value raised = before;
    for (const Value& score : of_row(scores, row)) raised = maximum(raised, score);
    for (const std::uint32_t lane : lanes_) raised = maximum(raised, shuffle_xor(raised, lane));
    maxes_[row].set(raised);

    const Value row_max = finite_row_max(raised);
    const Value factor = maths::exp(before - row_max);
    for (Value& sum : of_row(sums, row)) sum = sum * factor;
    Value row_sum = sums_[row].get() * factor;
    for (Value& score : of_row(scores, row)) {
      score = maths::exp(score - row_max);
      row_sum = row_sum + score;
    }
    sums_[row].set(row_sum);
  }
  return scores;
}

Values OnlineSoftmax::state(Values sums) const {
  return joined(joined(std::move(sums), read(maxes_)), read(sums_));
}

Values OnlineSoftmax::absorb(Values sums, const Values& other) const {
  const std::size_t rows = maxes_.size();
  const std::size_t length = sums.size() / rows;
  for (std::size_t row = 0; row < rows; ++row) {
    const Value own_max = maxes_[row].get();
    const Value other_max = other[sums.size() + row];
    const Value raised = maximum(own_max, other_max);
    const Value own_factor = maths::exp(own_max - finite_row_max(raised));
    const Value other_factor = maths::exp(other_max - finite_row_max(raised));
    const auto total = [&](Value own, std::size_t place) {
      return multiply_add(own, own_factor, other[place] * other_factor);
    };
    for (std::size_t place = row * length; place < (row + 1) * length; ++place)
      sums[place] = total(sums[place], place);
    sums_[row].set(total(sums_[row].get(), sums.size() + rows + row));
    maxes_[row].set(raised);
  }
  return sums;
}

Values OnlineSoftmax::finite_row_maxes() const {
  Values maxes = read(maxes_);
  for (Value& row_max : maxes) row_max = finite_row_max(row_max);
  return maxes;
}

Values OnlineSoftmax::row_sums() const {
  Values sums = read(sums_);
  for (Value& sum : sums) sum = sum_over_lanes(sum, lanes_);
  return sums;
}

}  // namespace winesap::gpu::kernels
