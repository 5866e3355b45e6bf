#include "gpu/kernels/recurrent_product.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "gpu/kernels/evaluation.hpp"
#include "gpu/kernels/lane_sums.hpp"

namespace winesap::gpu::kernels {

// The layout decides the order of each sum, and is the same in every tier.
RecurrentProduct::RecurrentProduct(Writer& writer, const compiler::Group& group,
                                   compiler::ExpressionId weight, int gates, Size inner)
    : writer_(writer),
      group_(group),
      weight_(weight),
      gates_(gates),
      inner_(inner),
      width_(is_known_multiple(group.columns, 4) ? 4 : 1),
      layout_(lay_out()),
      frame_(writer),
      own_(frame_.origin()[0]) {
  place_thread();
}

RecurrentProduct::Layout RecurrentProduct::lay_out() const {
  const Machine& machine = writer_.machine();
  const Profile::Recurrent& tuned = machine.profile.recurrent;
  const std::uint32_t threads = writer_.threads();
  const std::int64_t samples = group_.rows.estimate();
  const std::int64_t pieces = inner_.estimate() / width_;
  // Without shuffles, every sum of every thread passes through shared memory.
  const bool is_large =
      machine.allows(Variant::LargeThreadTiles) && machine.allows(Variant::Shuffles);
  Layout layout;
  while (layout.samples < std::min<std::int64_t>(tuned.thread_rows, samples)) layout.samples *= 2;
  layout.units = std::bit_floor(std::max((is_large ? tuned.thread_columns : 4) / gates_, 1U));
  while (layout.units > 1 && layout.samples * layout.units >= 2 * pieces) layout.units /= 2;

  const std::int64_t tiles = divide_up(samples, std::int64_t{layout.samples}) *
                             divide_up(group_.columns.estimate(), std::int64_t{layout.units});
  const std::int64_t filling = tuned.core_threads * machine.capabilities.compute_units;
  layout.team = layout.samples * layout.units;
  while (layout.team < std::min<std::int64_t>(threads, pieces) &&
         (layout.team < tuned.smallest_team || 2 * tiles * layout.team <= filling))
    layout.team *= 2;

  // A square threadgroup loads the least.
  layout.across = threads / layout.team;
  while (layout.across > 1 &&
         layout.down * layout.samples <
             std::min<std::int64_t>(samples, layout.across * layout.units * gates_)) {
    layout.down *= 2;
    layout.across /= 2;
  }
  return layout;
}

Size RecurrentProduct::group_count() const {
  return divide_up(group_.rows, Size(layout_.down * layout_.samples)) *
         divide_up(group_.columns, Size(layout_.across * layout_.units));
}

void RecurrentProduct::place_thread() {
  ir::Builder& code = writer_.code();
  const auto [samples, units, team, down, across] = layout_;
  const Size groups_down = divide_up(group_.rows, Size(down * samples));
  const Size groups_across = divide_up(group_.columns, Size(across * units));
  const Value group = writer_.as_index(code.group_id());
  const Value group_across = writer_.quotient(group, group_count(), groups_down);
  const Value group_down = group - group_across * writer_.extent(groups_down).value;
  const Value thread = writer_.as_index(code.thread_id());
  member_ = thread % team;
  const Coordinate first_sample =
      frame_.declare(group_down * down + thread / team % down, groups_down * down) * samples;
  const Coordinate first_unit =
      frame_.declare(group_across * across + thread / team / down, groups_across * across) * units;

  const Extent rows = writer_.extent(group_.rows);
  const Extent columns = writer_.extent(group_.columns);
  for (std::uint32_t sample = 0; sample < samples; ++sample)
    samples_.push_back(frame_.clamp(first_sample + sample, rows));
  for (std::uint32_t unit = 0; unit < units; ++unit)
    units_.push_back(frame_.clamp(first_unit + unit, columns));
  Coordinate& own_sample = own_[compiler::kRow];
  own_sample =
      frame_.clamp(first_sample + frame_.declare(member_ / units % samples, samples), rows);
  own_sample.is_real = own_sample.is_real & (member_ < samples * units);
  own_[compiler::kColumn] =
      frame_.clamp(first_unit + frame_.declare(member_ % units, units), columns);
}

Values RecurrentProduct::multiply(const LoadSample& load_sample) const {
  ir::Builder& code = writer_.code();
  const Locals sums = filled(samples_.size() * units_.size() * gates_, code.f32(0));
  code.loop(member_, writer_.extent(inner_ / width_).value, layout_.team,
            [&](Value piece) { accumulate(sums, load_sample, piece); });
  return own_totals(read(sums));
}

// The sums are [samples, units, gates].
void RecurrentProduct::accumulate(const Locals& sums, const LoadSample& load_sample,
                                  Value piece) const {
  Frame frame = frame_;
  const Coordinate first = frame.declare(piece, inner_ / width_) * width_;
  std::vector<Coordinate> gates;
  for (std::uint32_t gate = 0; gate < gates_; ++gate) gates.push_back(frame.constant(gate));
  std::vector<Coordinate> places;
  for (int place = 0; place < width_; ++place) places.push_back(first + place);
  const Points columns =
      spread(spread(frame.origin(), compiler::kColumn, units_), compiler::kInner, gates);
  Evaluation points(group_, frame, spread(columns, compiler::kRow, places));
  points.preload({weight_});
  std::vector<Values> rows;
  for (const Coordinate& sample : samples_)
    rows.push_back(load_sample(sample.value, first.value, width_));

  const Values& weights = points.values(weight_);
  Values totals = read(sums);
  for (int place = 0; place < width_; ++place) {
    for (std::size_t sum = 0; sum < totals.size(); ++sum) {
      totals[sum] = multiply_add(rows[sum / columns.size()][place],
                                 weights[sum % columns.size() * width_ + place], totals[sum]);
    }
  }
  assign(sums, totals);
}

// Two lanes trade halves of what they hold, so each shuffle leaves a lane one sum fewer.
Values RecurrentProduct::own_totals(Values sums) const {
  const Machine& machine = writer_.machine();
  const std::uint32_t reach =
      machine.allows(Variant::Shuffles) ? machine.capabilities.subgroup_width : 1;
  const auto halve = [&](std::uint32_t bit, bool trades) {
    const Value takes_odd = not_equal(member_ & bit, 0);
    Values kept;
    while (2 * kept.size() < sums.size()) {
      const std::size_t even = kept.size() / gates_ * gates_ + kept.size();
      const Value own = select(takes_odd, sums[even + gates_], sums[even]);
      const Value other = select(takes_odd, sums[even], sums[even + gates_]);
      kept.push_back(trades ? own + shuffle_xor(other, bit) : own);
    }
    sums = std::move(kept);
  };
  std::uint32_t bit = 1;
  for (; sums.size() > gates_ && bit < reach; bit *= 2) halve(bit, true);
  sums = combine_in_team(writer_, {layout_.team / bit, bit}, Op::Add, sums);
  for (; sums.size() > gates_; bit *= 2) halve(bit, false);
  return sums;
}

}  // namespace winesap::gpu::kernels
