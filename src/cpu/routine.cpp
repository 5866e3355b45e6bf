#include "cpu/routine.hpp"

#include <algorithm>
#include <utility>

#include "graph/scalar.hpp"

namespace winesap::cpu {
namespace {

using compiler::Expression;
using compiler::ExpressionId;
using Kind = Expression::Kind;

/// Marks what depends on a Result, which changes from block to block even where no axis shows it.
constexpr std::uint64_t kResultBit = std::uint64_t{1} << 63U;

std::uint64_t bits_in_block(Scalar value, DType dtype) {
  std::uint64_t bits = 0;
  if (dtype == DType::Bool) return value.as<bool>() ? ~bits : bits;
  store_scalar(reinterpret_cast<std::byte*>(&bits), dtype, value);
  return bits;
}

bool keeps_bits(const Expression& expression, DType operand) {
  if (expression.kind == Kind::Narrow) return expression.narrow == expression.dtype;
  if (expression.op == Op::Identity || expression.op == Op::StopGradient) return true;
  const bool same_integer_width = is_integer(operand) && is_integer(expression.dtype) &&
                                  value_bytes(operand) == value_bytes(expression.dtype);
  return expression.op == Op::Cast && (operand == expression.dtype || same_integer_width);
}

std::int64_t point_count_along(const Box& box, std::uint64_t axis_bits) {
  std::int64_t count = 1;
  for (int axis = 0; axis < box.rank; ++axis) {
    if (((axis_bits >> axis) & 1U) != 0) count *= box.size[axis];
  }
  return count;
}

class Lowering {
 public:
  Lowering(const Source& source, const Nest& nest, const Duties& duties, Routine& routine)
      : source_(source),
        nest_(nest),
        duties_(duties),
        routine_(routine),
        nodes_(source.group.expressions.size()),
        usages_(nodes_.size()) {}

  void run() {
    std::vector<ExpressionId> roots;
    for (const int reduction : duties_.reductions) {
      roots.push_back(source_.group.reductions[reduction].value);
      ++usages_[roots.back()].readers;
    }
    for (const compiler::Store& store : duties_.stores) {
      roots.push_back(store.value);
      ++usages_[store.value].stores;
    }
    const std::vector<ExpressionId> needed = reachable_expressions(source_.group, roots);
    routine_.steps.reserve(needed.size() + duties_.reductions.size());
    for (const ExpressionId id : needed) survey(id);
    for (auto id = needed.rbegin(); id != needed.rend(); ++id) fuse(*id);
    for (const int reduction : duties_.reductions) emit_fold(reduction);
    for (const compiler::Store& store : duties_.stores) emit_store(store);
  }

 private:
  struct Node {
    std::uint64_t axis_bits = 0;
    /// Those of the expression, or of the expressions that were fused into it.
    std::vector<ExpressionId> operands;
    std::optional<TreeMatch> fused;
    /// The expression whose kernel works this one out, if that is another's.
    ExpressionId root = -1;
    std::optional<Access> access;
    int value = -1;
    /// The value at each point, if `value` is one for each row.
    int spread_value = -1;
  };

  const Expression& at(ExpressionId id) const { return source_.group.expressions[id]; }

  DType stored_type(compiler::BufferId buffer, DType compute) {
    if (buffer >= 0) return source_.buffers[buffer].dtype;
    routine_.local_count = std::max(routine_.local_count, -buffer);
    // A local holds a bool as a block does, in 32 bits.
    return compute == DType::Bool ? DType::UInt32 : compute;
  }

  Access make_access(compiler::BufferId buffer, Offsets offsets, DType compute) {
    const DType stored = stored_type(buffer, compute);
    Access access;
    access.buffer = buffer;
    access.element_bytes = static_cast<std::int64_t>(size_bytes(stored));
    access.offsets = std::move(offsets);
    access.usable_in_place = access.element_bytes == value_bytes(compute);
    return access;
  }

  std::optional<Access> access_of(const Expression& expression) {
    Access access;
    if (expression.kind == Kind::Result) {
      return make_access(local_buffer(expression.result), {duties_.result_index, nest_.whole()},
                         expression.dtype);
    }
    if (expression.kind == Kind::Load) {
      access = make_access(expression.buffer, {expression.index, nest_}, expression.dtype);
    } else if (expression.kind == Kind::Position) {
      access.offsets = Offsets(expression.index, nest_);
    } else if (expression.kind != Kind::InBounds) {
      return std::nullopt;
    }
    for (const compiler::Bound& bound : expression.mask) {
      const compiler::Bound coarse = nest_.coarsened(bound);
      access.mask.push_back({Offsets(coarse.index, nest_), coarse.extent});
    }
    if (!expression.operands.empty())
      access.operand_bits = nodes_[expression.operands[0]].axis_bits;
    access.operand_stride = expression.stride;
    return access;
  }

  void survey(ExpressionId id) {
    Node& node = nodes_[id];
    node.operands = at(id).operands;
    for (const ExpressionId operand : node.operands) {
      ++usages_[operand].readers;
      node.axis_bits |= nodes_[operand].axis_bits;
    }
    if (at(id).kind == Kind::Result) node.axis_bits |= kResultBit;
    node.access = access_of(at(id));
    if (node.access) {
      node.axis_bits |= node.access->offsets.axis_bits();
      for (const Access::Bound& bound : node.access->mask)
        node.axis_bits |= bound.offsets.axis_bits();
    }
    usages_[id].reach = reach_of(node.axis_bits);
  }

  Reach reach_of(std::uint64_t axis_bits) const {
    if (axis_bits == 0) return Reach::Once;
    const auto [first, end] = routine_.column_axes;
    const std::uint64_t column_bits = (std::uint64_t{1} << end) - (std::uint64_t{1} << first);
    return duties_.hoists_rows && (axis_bits & column_bits) == 0 ? Reach::EachRow
                                                                 : Reach::EachPoint;
  }

  void fuse(ExpressionId id) {
    Node& node = nodes_[id];
    if (node.root >= 0) return;
    node.fused = match_tree(source_.group, usages_, id);
    if (!node.fused) return;
    for (const ExpressionId op : node.fused->ops) nodes_[op].root = op == id ? -1 : id;
    node.operands = node.fused->operands;
  }

  /// Whether a value that varies along these axes has so few elements that blocks repeat it.
  bool repeats(std::uint64_t axis_bits) const {
    if (duties_.keeps_rows && reach_of(axis_bits) == Reach::EachRow) return true;
    const Box& whole = nest_.whole();
    const std::int64_t distinct = point_count_along(whole, axis_bits);
    return axis_bits != 0 && (axis_bits & kResultBit) == 0 && distinct <= kBlockPoints &&
           whole.point_count(whole.axes()) > 4 * kBlockPoints;
  }

  ElementKernel kernel_of(const Expression& expression) const {
    if (expression.kind == Kind::Narrow) return narrow_kernel(expression.narrow);
    const DType last = at(expression.operands.back()).dtype;
    if (expression.op == Op::Cast) return cast_kernel(last, expression.dtype);
    return element_kernel(expression.op, last);
  }

  void choose_action(const Expression& expression, const Node& node, Instruction& step) {
    switch (expression.kind) {
      case Kind::Constant:
        step.constant_bits = bits_in_block(expression.constant, expression.dtype);
        break;
      case Kind::Position:
      case Kind::InBounds:
        step.kind = expression.kind == Kind::Position ? Instruction::Kind::Position
                                                      : Instruction::Kind::InBounds;
        step.load =
            position_kernel(expression.dtype == DType::Bool ? DType::Int32 : expression.dtype);
        break;
      case Kind::Load:
      case Kind::Result:
        step.kind = Instruction::Kind::Load;
        step.load = load_kernel(stored_type(node.access->buffer, expression.dtype));
        break;
      default:
        step.kind = Instruction::Kind::Compute;
        step.compute = node.fused ? node.fused->kernel : kernel_of(expression);
    }
  }

  void emit(ExpressionId id) {
    const Expression& expression = at(id);
    Node& node = nodes_[id];
    if (!node.access && node.operands.size() == 1 &&
        keeps_bits(expression, at(node.operands[0]).dtype)) {
      node.value = nodes_[node.operands[0]].value;
      return;
    }
    Instruction step = step_for(id);
    for (const ExpressionId operand : node.operands) {
      step.operands.push_back(step.reach == Reach::EachPoint ? at_each_point(operand)
                                                             : nodes_[operand].value);
    }
    choose_action(expression, node, step);
    if (node.access) {
      step.access = static_cast<int>(routine_.accesses.size());
      routine_.accesses.push_back(std::move(*node.access));
    }
    if (node.fused) reserve_side_results(node.fused->side_results, step);
    node.value = append(std::move(step));
  }

  Instruction step_for(ExpressionId id) const {
    Instruction step;
    step.value_bytes = value_bytes(at(id).dtype);
    step.reach = usages_[id].reach;
    step.axis_bits = nodes_[id].axis_bits;
    return step;
  }

  int append(Instruction step) {
    const bool stands_alone = step.kind != Instruction::Kind::Reserve && !step.has_side_results;
    if (stands_alone && repeats(step.axis_bits)) step.memo = routine_.memo_count++;
    routine_.steps.push_back(std::move(step));
    return static_cast<int>(routine_.steps.size()) - 1;
  }

  void reserve_side_results(const std::vector<ExpressionId>& results, Instruction& writer) {
    const auto writer_id = static_cast<int>(routine_.steps.size() + results.size());
    for (const ExpressionId result : results) {
      Instruction step = step_for(result);
      step.kind = Instruction::Kind::Reserve;
      step.writer = writer_id;
      nodes_[result].value = append(std::move(step));
      writer.operands.push_back(nodes_[result].value);
      writer.has_side_results = true;
    }
  }

  int at_each_point(ExpressionId id) {
    Node& node = nodes_[id];
    if (usages_[id].reach != Reach::EachRow) return node.value;
    if (node.spread_value < 0) {
      Instruction step = step_for(id);
      step.kind = Instruction::Kind::Spread;
      step.reach = Reach::EachPoint;
      step.operands = {node.value};
      node.spread_value = append(std::move(step));
    }
    return node.spread_value;
  }

  /// Gives the value at each point. It goes depth first, so that few values are alive at a time.
  int emit_tree(ExpressionId wanted) {
    std::vector<ExpressionId> pending = {nodes_[wanted].root >= 0 ? nodes_[wanted].root : wanted};
    while (!pending.empty()) {
      const ExpressionId id = pending.back();
      const std::vector<ExpressionId>& operands = nodes_[id].operands;
      const auto missing =
          std::find_if(operands.begin(), operands.end(),
                       [this](ExpressionId operand) { return nodes_[operand].value < 0; });
      if (missing != operands.end()) {
        pending.push_back(*missing);
        continue;
      }
      if (nodes_[id].value < 0) emit(id);
      pending.pop_back();
    }
    return at_each_point(wanted);
  }

  void emit_fold(int number) {
    const compiler::Reduction& reduction = source_.group.reductions[number];
    const DType dtype = at(reduction.value).dtype;
    Instruction step;
    step.kind = Instruction::Kind::Fold;
    step.value_bytes = value_bytes(dtype);
    step.operands = {emit_tree(reduction.value)};
    step.local = number;
    step.fold = fold_kernel(reduction.combine, dtype, duties_.fold_layout);
    routine_.local_count = std::max(routine_.local_count, number + 1);
    routine_.steps.push_back(std::move(step));
  }

  void emit_store(const compiler::Store& store) {
    const DType compute = at(store.value).dtype;
    routine_.stores.push_back({make_access(store.buffer, {store.index, nest_}, compute),
                               emit_tree(store.value),
                               store_kernel(stored_type(store.buffer, compute))});
  }

  const Source& source_;
  const Nest& nest_;
  const Duties& duties_;
  Routine& routine_;
  std::vector<Node> nodes_;
  std::vector<Usage> usages_;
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
  Lowering(source, nest, duties, *this).run();
  place_values(*this);
  for (const Access& access : accesses) note_stream(access, nest.whole(), streams);
  for (const StoreStep& store : stores) note_stream(store.access, nest.whole(), streams);
  // With few passes, the processor's own fetching keeps up.
  fetches_ahead =
      duties.fetches_ahead && !streams.empty() && pass_count() > 2 * std::ssize(streams);
}

std::int64_t Routine::pass_count() const {
  const auto varies = [](const Instruction& step) { return step.reach == Reach::EachPoint; };
  return std::max<std::int64_t>(1, std::count_if(steps.begin(), steps.end(), varies));
}

}  // namespace winesap::cpu
