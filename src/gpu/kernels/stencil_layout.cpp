/// Finds the axes of a stencil in a reduction's indices, and chooses the block that a thread takes.
/// Any block gives the right sums, so all that is found here affects speed alone.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "gpu/kernels/stencil.hpp"

namespace winesap::gpu::kernels {
namespace {

using compiler::Expression;
using compiler::Index;

/// Adds the divisors at which `index` takes `axis` apart into digits.
void find_digit_ends(const Index& index, const Index& axis, Shape& ends) {
  for (const compiler::Term& term : index.terms()) {
    const compiler::Atom& atom = *term.atom;
    if (atom.kind == compiler::Atom::Kind::Axis) continue;
    const Size below = atom.numerator.terms()[0].atom->amount;
    if (atom.numerator == axis) {
      ends.push_back(atom.amount);
    } else if (atom.numerator == axis / below) {
      ends.push_back(below * atom.amount);
    }
    find_digit_ends(atom.numerator, axis, ends);
  }
}

std::vector<StencilAxis> find_stencil_axes(const compiler::Group& reduce,
                                           const std::vector<const Expression*>& terms,
                                           int axis_id) {
  const Size extent = reduce.extent(axis_id);
  Shape ends{extent};
  for (const Expression* term : terms) {
    find_digit_ends(term->index, reduce.axis(axis_id), ends);
    for (const compiler::Bound& bound : term->mask)
      find_digit_ends(bound.index, reduce.axis(axis_id), ends);
  }
  std::ranges::stable_sort(ends, {}, [](Size end) { return end.estimate(); });
  std::vector<StencilAxis> axes;
  Size divisor = 1;
  for (const Size end : ends) {
    if (is_same(end, divisor) || !is_known_multiple(end, divisor) ||
        !is_known_multiple(extent, end))
      continue;
    axes.push_back({divisor, floor_divide(end, divisor)});
    divisor = end;
  }
  return axes;
}

/// How far a load moves along each axis that it depends on, and that axis, from the shortest on.
using LoadSteps = std::vector<std::pair<std::int64_t, std::size_t>>;

/// The axes are numbered as the rows' and then the columns'. None if the load is not linear.
std::optional<LoadSteps> steps_of_load(const Expression& load, const StencilLayout& layout) {
  int next_id = 0;
  const auto spelled = [&](const std::vector<StencilAxis>& axes) {
    Index index;
    for (const StencilAxis& axis : axes)
      index = index + Index::axis(next_id++, axis.count) * axis.divisor;
    return index;
  };
  const Index row = spelled(layout.rows);
  const Index column = spelled(layout.columns);
  const Index index =
      load.index.substitute([&](int id, Size) { return id == compiler::kRow ? row : column; });
  if (!load.operands.empty()) return std::nullopt;
  LoadSteps steps;
  for (const compiler::Term& term : index.terms()) {
    if (term.atom->kind != compiler::Atom::Kind::Axis) return std::nullopt;
    steps.emplace_back(std::max<std::int64_t>(std::abs(term.coefficient.estimate()), 1),
                       term.atom->axis_id);
  }
  std::ranges::sort(steps);
  return steps;
}

/// The distinct elements that a load takes in a block with these sides.
std::int64_t count_loaded(const LoadSteps& steps, const std::vector<std::int64_t>& sides) {
  std::int64_t runs = 1;
  std::int64_t run_step = 1;
  std::int64_t run_length = 1;
  for (const auto& [step, axis] : steps) {
    if (sides[axis] == 1) continue;
    if (step % run_step == 0 && step / run_step <= run_length) {
      run_length += (sides[axis] - 1) * (step / run_step);
    } else {
      runs *= std::exchange(run_length, sides[axis]);
      run_step = step;
    }
  }
  return runs * run_length;
}

/// Tries every block that fits the registers, and keeps the one with the least estimated time.
class BlockSearch {
 public:
  BlockSearch(const Writer& writer, StencilLayout layout, std::vector<LoadSteps> loads,
              std::int64_t reductions)
      : writer_(writer),
        tuned_(writer.machine().profile.stencil),
        filling_threads_(tuned_.core_threads * writer.machine().capabilities.compute_units),
        layout_(std::move(layout)),
        loads_(std::move(loads)),
        reductions_(reductions) {
    for (const auto* axes : {&layout_.rows, &layout_.columns}) {
      for (const StencilAxis& axis : *axes) counts_.push_back(axis.count.estimate());
    }
    sides_.assign(counts_.size(), 1);
  }

  std::optional<StencilLayout> run() {
    const std::vector<bool> slides = find_sliding_axes();
    if (std::ranges::count(slides, true) == 0) return std::nullopt;
    for (std::size_t axis = 0; axis < counts_.size(); ++axis)
      choices_.push_back(possible_sides(axis, slides[axis]));
    try_from(0, 1);
    if (best_.empty()) return std::nullopt;
    for (std::size_t axis = 0; axis < best_.size(); ++axis)
      axis_at(axis).block = static_cast<int>(best_[axis]);
    // Few long sums are better off with a team of threads for each.
    if (layout_.threads().estimate() * 4 < filling_threads_) return std::nullopt;
    return layout_;
  }

 private:
  bool is_row(std::size_t axis) const { return axis < layout_.rows.size(); }
  StencilAxis& axis_at(std::size_t axis) {
    return is_row(axis) ? layout_.rows[axis] : layout_.columns[axis - layout_.rows.size()];
  }

  /// An axis of the rows and one of the columns slide if a load meets an element again along them.
  std::vector<bool> find_sliding_axes() const {
    std::vector<bool> slides(counts_.size());
    for (const LoadSteps& load : loads_) {
      for (auto low = load.begin(); low != load.end(); ++low) {
        for (auto high = low + 1; high != load.end(); ++high) {
          if (is_row(low->second) != is_row(high->second) && high->first % low->first == 0 &&
              high->first / low->first < counts_[low->second])
            slides[low->second] = slides[high->second] = true;
        }
      }
    }
    return slides;
  }

  /// The innermost axis is taken in vectors. Besides those that slide, only short ones are blocked,
  /// such as the phases of a stride.
  std::vector<std::int64_t> possible_sides(std::size_t axis, bool slides) {
    const Size count = axis_at(axis).count;
    const bool is_short = counts_[axis] <= tuned_.longest_block;
    std::vector<std::int64_t> sides{1};
    for (std::int64_t side = 2; side <= tuned_.longest_block; ++side) {
      const bool is_vector = axis == 0 && writer_.vector_width(count) % side == 0;
      const bool fits = is_short && !count.is_symbolic() ? counts_[axis] % side == 0
                                                         : slides && side <= count.lower_bound();
      if (is_vector || (fits && (axis > 0 || slides))) sides.push_back(side);
    }
    return sides;
  }

  void try_from(std::size_t axis, std::int64_t terms) {
    if (axis == sides_.size()) {
      const double time = estimate_time(terms);
      if (time < least_time_) best_ = sides_;
      least_time_ = std::min(least_time_, time);
      return;
    }
    for (const std::int64_t side : choices_[axis]) {
      if (terms * side > tuned_.thread_terms) break;
      sides_[axis] = side;
      try_from(axis + 1, terms * side);
    }
  }

  double estimate_time(std::int64_t terms) const {
    std::int64_t threads = 1;
    std::int64_t steps = 1;
    std::int64_t values = reductions_;
    for (std::size_t axis = 0; axis < sides_.size(); ++axis) {
      (is_row(axis) ? threads : steps) *= divide_up(counts_[axis], sides_[axis]);
      if (is_row(axis)) values *= sides_[axis];
    }
    auto step_time = static_cast<double>(terms);
    for (const LoadSteps& load : loads_) {
      const std::int64_t elements = count_loaded(load, sides_);
      const bool in_vectors = !load.empty() && load[0] == LoadSteps::value_type(1, 0);
      const double width = in_vectors ? static_cast<double>(sides_[0]) : 1;
      step_time +=
          static_cast<double>(elements) * (tuned_.element_cost + tuned_.access_cost / width);
      values += elements;
    }
    if (values > tuned_.thread_values) return HUGE_VAL;
    return static_cast<double>(std::max(threads, filling_threads_) * steps) * step_time;
  }

  const Writer& writer_;
  const Profile::Stencil& tuned_;
  std::int64_t filling_threads_;
  StencilLayout layout_;
  std::vector<LoadSteps> loads_;
  std::int64_t reductions_;
  /// Each of these has an entry for each axis.
  std::vector<std::int64_t> counts_;
  std::vector<std::vector<std::int64_t>> choices_;
  std::vector<std::int64_t> sides_;
  std::vector<std::int64_t> best_;
  double least_time_ = HUGE_VAL;
};

/// A copy that takes a short innermost axis outwards, as that of a convolution's weights from [out,
/// channels, taps] to [out, taps, channels]. A thread takes all the taps, so that it loads a run.
std::optional<StencilLayout> lay_out_short_transpose(const Writer& writer,
                                                     const compiler::Group& map) {
  std::vector<const Expression*> loads;
  for (const Expression& expression : map.expressions) {
    if (expression.kind == Expression::Kind::Load) loads.push_back(&expression);
  }
  if (loads.size() != 1 || map.rows.estimate() < writer.machine().filling_threads() / 4)
    return std::nullopt;
  StencilLayout layout{find_stencil_axes(map, loads, compiler::kRow), {}};
  if (layout.rows.size() < 2 || layout.rows.size() > 3 || layout.rows[1].count.is_symbolic())
    return std::nullopt;
  const std::int64_t taps = layout.rows[1].count;
  const std::int64_t room = writer.machine().profile.stencil.thread_values / 2;
  const std::optional<LoadSteps> steps = steps_of_load(*loads[0], layout);
  const LoadSteps run{{1, 1}, {taps, 0}};
  if (taps > room || !steps || steps->size() < 2 ||
      !std::equal(run.begin(), run.end(), steps->begin()))
    return std::nullopt;
  layout.rows[1].block = static_cast<int>(taps);
  layout.rows[0].block = writer.vector_width(layout.rows[0].count);
  while (layout.rows[0].block * taps > room) layout.rows[0].block /= 2;
  return layout;
}

}  // namespace

Size StencilLayout::threads() const {
  Size count = 1;
  for (const StencilAxis& axis : rows) count *= axis.blocks();
  return count;
}

// Which loads are the same depends on the sizes, and the text of a generic kernel must not.
std::optional<StencilLayout> lay_out_stencil(const Writer& writer, const compiler::Group& group) {
  // Each takes up to two of a frame's variables, and more would make the search long.
  constexpr std::size_t kMostAxes = 12;
  if (!writer.is_specialized() || !group.element_stores.empty() ||
      !writer.machine().allows(Variant::LargeThreadTiles))
    return std::nullopt;
  if (group.anchor == compiler::Anchor::Map) return lay_out_short_transpose(writer, group);
  std::vector<compiler::ExpressionId> roots;
  for (const compiler::Reduction& reduction : group.reductions) roots.push_back(reduction.value);
  std::vector<const Expression*> terms;
  for (const compiler::ExpressionId id : reachable_expressions(group, roots)) {
    if (group.expressions[id].kind == Expression::Kind::Result) return std::nullopt;
    terms.push_back(&group.expressions[id]);
  }
  StencilLayout layout{find_stencil_axes(group, terms, compiler::kRow),
                       find_stencil_axes(group, terms, compiler::kColumn)};
  if (layout.rows.size() + layout.columns.size() > kMostAxes) return std::nullopt;
  std::vector<LoadSteps> loads;
  for (const Expression* term : terms) {
    if (term->kind != Expression::Kind::Load) continue;
    std::optional<LoadSteps> steps = steps_of_load(*term, layout);
    if (!steps) return std::nullopt;
    loads.push_back(std::move(*steps));
  }
  return BlockSearch(writer, std::move(layout), std::move(loads), std::ssize(roots)).run();
}

// A thread that must load most of what it holds has about a tenth of that in sums.
std::int64_t filling_stencil_sums(const Machine& machine) {
  const Profile::Stencil& tuned = machine.profile.stencil;
  return tuned.core_threads * machine.capabilities.compute_units * (tuned.thread_values / 10);
}

}  // namespace winesap::gpu::kernels
