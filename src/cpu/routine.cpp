#include "cpu/routine.hpp"

#include <algorithm>
#include <utility>

namespace winesap::cpu {
namespace {

using compiler::Expression;
using compiler::ExpressionId;
using Kind = Expression::Kind;

/// Marks what depends on a Result, which changes from block to block even where no axis shows it.
constexpr std::uint64_t kResultBit = std::uint64_t{1} << 63U;

std::int64_t point_count_along(const Box& box, std::uint64_t axis_bits) {
  std::int64_t count = 1;
  for (int axis = 0; axis < box.rank; ++axis) {
    if (((axis_bits >> axis) & 1U) != 0) count *= box.size[axis];
  }
  return count;
}

bool has_access(const Expression& expression) {
  return expression.kind == Kind::Load || expression.kind == Kind::Result ||
         expression.kind == Kind::Position || expression.kind == Kind::InBounds;
}

/// Makes a routine's accesses, and finds from them along which axes each value varies.
class Survey {
 public:
  Survey(const Source& source, const Nest& nest, const Duties& duties, Routine& routine)
      : source_(source), nest_(nest), duties_(duties), routine_(routine) {}

  Outline run() && {
    outline_.reductions = duties_.reductions;
    outline_.fold_layout = duties_.fold_layout;
    const std::size_t access_count = mark_needed() + duties_.stores.size();
    routine_.accesses.reserve(access_count);
    indices_.reserve(access_count);
    for (ExpressionId id = 0; id < std::ssize(outline_.values); ++id) {
      if (outline_.values[id].is_needed) survey(at(id), outline_.values[id]);
    }
    outline_.stores.reserve(duties_.stores.size());
    for (const compiler::Store& store : duties_.stores) {
      outline_.stores.push_back({store.buffer, stored_value(store), next_access()});
      set_buffer(add_access(&store.index), store.buffer, at(store.value).dtype);
    }
    return std::move(outline_);
  }

 private:
  const Expression& at(ExpressionId id) const { return source_.group.expressions[id]; }
  int next_access() const { return static_cast<int>(routine_.accesses.size()); }

  /// A store narrows by itself.
  ExpressionId stored_value(const compiler::Store& store) const {
    const Expression& value = at(store.value);
    const bool narrows_twice = value.kind == Kind::Narrow && store.buffer >= 0 &&
                               source_.buffers[store.buffer].dtype == value.narrow;
    return narrows_twice ? value.operands[0] : store.value;
  }

  /// Returns how many of the needed expressions have an access.
  std::size_t mark_needed() {
    std::vector<Outline::Value>& values = outline_.values;
    values.resize(source_.group.expressions.size());
    for (const int reduction : duties_.reductions)
      values[source_.group.reductions[reduction].value].is_needed = true;
    for (const compiler::Store& store : duties_.stores)
      values[stored_value(store)].is_needed = true;
    std::size_t access_count = 0;
    for (auto id = static_cast<ExpressionId>(values.size()); id-- > 0;) {
      if (!values[id].is_needed) continue;
      for (const ExpressionId operand : at(id).operands) values[operand].is_needed = true;
      access_count += has_access(at(id)) ? 1 : 0;
    }
    return access_count;
  }

  /// Equal indices, which are most of a group's, share their tables.
  Access& add_access(const compiler::Index* index) {
    Access& access = routine_.accesses.emplace_back();
    if (index != nullptr) {
      const auto known = std::ranges::find_if(
          indices_, [&](const auto* other) { return other != nullptr && *other == *index; });
      access.offsets = known != indices_.end() ? routine_.accesses[known - indices_.begin()].offsets
                                               : Offsets(*index, nest_);
    }
    indices_.push_back(index);
    return access;
  }

  void set_buffer(Access& access, compiler::BufferId buffer, DType compute) const {
    access.buffer = buffer;
    access.element_bytes =
        static_cast<std::int64_t>(size_bytes(source_.stored_type(buffer, compute)));
  }

  const Access& add_access_of(const Expression& expression) {
    const bool has_index = expression.kind == Kind::Load || expression.kind == Kind::Position;
    Access& access = add_access(has_index ? &expression.index : nullptr);
    if (expression.kind == Kind::Result) {
      access.offsets = Offsets(duties_.result_index, nest_.whole());
      set_buffer(access, local_buffer(expression.result), expression.dtype);
    }
    if (expression.kind == Kind::Load) set_buffer(access, expression.buffer, expression.dtype);
    for (const compiler::Bound& bound : expression.mask) {
      const compiler::Bound coarse = nest_.coarsened(bound);
      access.mask.push_back({Offsets(coarse.index, nest_), coarse.extent});
    }
    if (!expression.operands.empty())
      access.operand_bits = outline_.values[expression.operands[0]].axis_bits;
    access.operand_stride = expression.stride;
    return access;
  }

  void survey(const Expression& expression, Outline::Value& value) {
    value.kind = expression.kind;
    for (const ExpressionId operand : expression.operands)
      value.axis_bits |= outline_.values[operand].axis_bits;
    if (expression.kind == Kind::Result) value.axis_bits |= kResultBit;
    if (has_access(expression)) {
      value.access = next_access();
      const Access& access = add_access_of(expression);
      value.axis_bits |= access.offsets.axis_bits();
      for (const Access::Bound& bound : access.mask) value.axis_bits |= bound.offsets.axis_bits();
    }
    value.reach = reach_of(value.axis_bits);
    value.repeats = repeats(value.axis_bits);
  }

  Reach reach_of(std::uint64_t axis_bits) const {
    if (axis_bits == 0) return Reach::Once;
    const auto [first, end] = routine_.column_axes;
    const std::uint64_t column_bits = (std::uint64_t{1} << end) - (std::uint64_t{1} << first);
    return duties_.hoists_rows && (axis_bits & column_bits) == 0 ? Reach::EachRow
                                                                 : Reach::EachPoint;
  }

  bool repeats(std::uint64_t axis_bits) const {
    if (duties_.keeps_rows && reach_of(axis_bits) == Reach::EachRow) return true;
    const Box& whole = nest_.whole();
    const std::int64_t distinct = point_count_along(whole, axis_bits);
    return axis_bits != 0 && (axis_bits & kResultBit) == 0 && distinct <= kBlockPoints &&
           whole.point_count(whole.axes()) > 4 * kBlockPoints;
  }

  const Source& source_;
  const Nest& nest_;
  const Duties& duties_;
  Routine& routine_;
  Outline outline_;
  /// That of each access, or null.
  std::vector<const compiler::Index*> indices_;
};

void note_stream(const Access& access, const Box& whole, std::vector<const Access*>& streams) {
  const Offsets& offsets = access.offsets;
  if (access.buffer < 0 || !access.mask.empty() || access.operand_stride != 0) return;
  if (!offsets.is_separable() || !offsets.is_contiguous_along(whole.rank - 1)) return;
  if (point_count_along(whole, offsets.axis_bits()) * access.element_bytes <= kStreamBytes) return;
  const auto same_buffer = [&](const Access* other) { return other->buffer == access.buffer; };
  if (std::none_of(streams.begin(), streams.end(), same_buffer)) streams.push_back(&access);
}

}  // namespace

Routine::Routine(const Source& source, const Nest& nest, const Duties& duties)
    : row_axes(nest.pieces(compiler::kRow)), column_axes(nest.pieces(compiler::kColumn)) {
  listing = make_listing(source, Survey(source, nest, duties, *this).run());
  for (const Access& access : accesses) note_stream(access, nest.whole(), streams);
  // With few passes, the processor's own fetching keeps up.
  fetches_ahead =
      duties.fetches_ahead && !streams.empty() && pass_count() > 2 * std::ssize(streams);
}

}  // namespace winesap::cpu
