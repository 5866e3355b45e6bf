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

class Lowering {
 public:
  Lowering(const Source& source, const Nest& nest, const Duties& duties, Routine& routine)
      : source_(source),
        nest_(nest),
        duties_(duties),
        routine_(routine),
        nodes_(source.group.expressions.size()) {}

  void run() {
    std::vector<ExpressionId> roots;
    for (const int reduction : duties_.reductions)
      roots.push_back(source_.group.reductions[reduction].value);
    for (const compiler::Store& store : duties_.stores) roots.push_back(store.value);
    for (const ExpressionId root : roots) ++nodes_[root].use_count;
    const std::vector<ExpressionId> needed = reachable_expressions(source_.group, roots);
    for (const ExpressionId id : needed) survey(id);
    for (auto id = needed.rbegin(); id != needed.rend(); ++id) fuse(*id);
    for (const int reduction : duties_.reductions) emit_fold(reduction);
    for (const compiler::Store& store : duties_.stores) emit_store(store);
  }

 private:
  struct Node {
    int use_count = 0;
    std::uint64_t axis_bits = 0;
    /// Those of the expression, or of the expressions that were fused into it.
    std::vector<ExpressionId> operands;
    ElementKernel fused = nullptr;
    bool absorbed = false;
    std::optional<Access> access;
    int value = -1;
  };

  const Expression& at(ExpressionId id) const { return source_.group.expressions[id]; }

  DType stored_type(compiler::BufferId buffer, DType compute) {
    if (buffer >= 0) return source_.buffers[buffer].dtype;
    routine_.local_count = std::max(routine_.local_count, -buffer);
    // A local holds a bool as a block does, in 32 bits.
    return compute == DType::Bool ? DType::UInt32 : compute;
  }

  Access make_access(compiler::BufferId buffer, const compiler::Index& index, DType compute) {
    const DType stored = stored_type(buffer, compute);
    Access access;
    access.buffer = buffer;
    access.element_bytes = static_cast<std::int64_t>(size_bytes(stored));
    access.offsets = Offsets(nest_.rewrite(index), nest_.whole());
    access.usable_in_place = access.element_bytes == value_bytes(compute);
    return access;
  }

  std::optional<Access> access_of(const Expression& expression) {
    Access access;
    if (expression.kind == Kind::Result) {
      return make_access(local_buffer(expression.result), duties_.result_index, expression.dtype);
    }
    if (expression.kind == Kind::Load) {
      access = make_access(expression.buffer, expression.index, expression.dtype);
    } else if (expression.kind == Kind::Position) {
      access.offsets = Offsets(nest_.rewrite(expression.index), nest_.whole());
    } else if (expression.kind != Kind::InBounds) {
      return std::nullopt;
    }
    for (const compiler::Bound& bound : expression.mask) {
      access.mask.push_back({Offsets(nest_.rewrite(bound.index), nest_.whole()), bound.extent});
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
      ++nodes_[operand].use_count;
      node.axis_bits |= nodes_[operand].axis_bits;
    }
    if (at(id).kind == Kind::Result) node.axis_bits |= kResultBit;
    node.access = access_of(at(id));
    if (!node.access) return;
    node.axis_bits |= node.access->offsets.axis_bits();
    for (const Access::Bound& bound : node.access->mask)
      node.axis_bits |= bound.offsets.axis_bits();
  }

  /// How much of a fused kernel's tree has been found, and which expressions it stands for.
  struct Match {
    std::size_t node_count = 0;
    std::vector<ExpressionId> ops;
    std::vector<ExpressionId> leaves;
  };

  /// Extends `match` by the subtree that comes next, if `id` has its form.
  bool extend(const FusedKernel& kernel, ExpressionId id, Match& match) const {
    const FusedKernel::Node& wanted = kernel.tree[match.node_count++];
    if (wanted.op == Op::Identity) {
      match.leaves.push_back(id);
      return true;
    }
    const Expression& found = at(id);
    if (found.kind != Kind::Apply || found.op != wanted.op) return false;
    if (at(found.operands.back()).dtype != wanted.dtype) return false;
    // What others need must be kept, and what is invariant is cheaper by itself.
    if (!match.ops.empty() && (nodes_[id].use_count > 1 || nodes_[id].axis_bits == 0)) return false;
    match.ops.push_back(id);
    const auto extend_by = [&](ExpressionId operand) { return extend(kernel, operand, match); };
    const Match before = match;
    if (std::all_of(found.operands.begin(), found.operands.end(), extend_by)) return true;
    match = before;
    const bool commutes = found.op == Op::Add || found.op == Op::Multiply;
    return commutes && extend_by(found.operands[1]) && extend_by(found.operands[0]);
  }

  void fuse(ExpressionId id) {
    if (at(id).kind != Kind::Apply || nodes_[id].absorbed) return;
    for (const FusedKernel& kernel : fused_kernels()) {
      Match match;
      if (!extend(kernel, id, match)) continue;
      for (const ExpressionId op : match.ops) nodes_[op].absorbed = op != id;
      nodes_[id].fused = kernel.run;
      nodes_[id].operands = std::move(match.leaves);
      return;
    }
  }

  /// Whether a value that varies along these axes has so few elements that blocks repeat it.
  bool repeats(std::uint64_t axis_bits) const {
    const Box& whole = nest_.whole();
    std::int64_t distinct = 1;
    for (int axis = 0; axis < whole.rank; ++axis) {
      if (((axis_bits >> axis) & 1U) != 0) distinct *= whole.size[axis];
    }
    return axis_bits != 0 && (axis_bits & kResultBit) == 0 && distinct <= kBlockPoints &&
           whole.point_count(whole.axes()) > 4 * kBlockPoints;
  }

  ElementKernel kernel_of(const Expression& expression) const {
    if (expression.kind == Kind::Narrow) return narrow_kernel(expression.narrow);
    const DType last = at(expression.operands.back()).dtype;
    if (expression.op == Op::Cast) return cast_kernel(last, expression.dtype);
    return element_kernel(expression.op, expression.op == Op::CheckIndex ? expression.dtype : last);
  }

  void choose_action(const Expression& expression, const Node& node, Step& step) {
    switch (expression.kind) {
      case Kind::Constant:
        step.constant_bits = bits_in_block(expression.constant, expression.dtype);
        break;
      case Kind::Position:
      case Kind::InBounds:
        step.kind = expression.kind == Kind::Position ? Step::Kind::Position : Step::Kind::InBounds;
        step.load =
            position_kernel(expression.dtype == DType::Bool ? DType::Int32 : expression.dtype);
        break;
      case Kind::Load:
      case Kind::Result:
        step.kind = Step::Kind::Load;
        step.load = load_kernel(stored_type(node.access->buffer, expression.dtype));
        break;
      default:
        step.kind = Step::Kind::Compute;
        step.compute = node.fused != nullptr ? node.fused : kernel_of(expression);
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
    Step step;
    step.value_bytes = value_bytes(expression.dtype);
    step.invariant = node.axis_bits == 0;
    step.axis_bits = node.axis_bits;
    if (repeats(node.axis_bits)) step.memo = routine_.memo_count++;
    for (const ExpressionId operand : node.operands) step.operands.push_back(nodes_[operand].value);
    choose_action(expression, node, step);
    if (node.access) {
      step.access = static_cast<int>(routine_.accesses.size());
      routine_.accesses.push_back(std::move(*node.access));
    }
    node.value = static_cast<int>(routine_.steps.size());
    routine_.steps.push_back(std::move(step));
  }

  /// Depth first, so that few values are alive at a time.
  int emit_tree(ExpressionId root) {
    std::vector<ExpressionId> pending = {root};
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
    return nodes_[root].value;
  }

  void emit_fold(int number) {
    const compiler::Reduction& reduction = source_.group.reductions[number];
    const DType dtype = at(reduction.value).dtype;
    Step step;
    step.kind = Step::Kind::Fold;
    step.value_bytes = value_bytes(dtype);
    step.operands = {emit_tree(reduction.value)};
    step.local = number;
    step.fold = fold_kernel(reduction.combine, dtype, duties_.fold_layout);
    routine_.local_count = std::max(routine_.local_count, number + 1);
    routine_.steps.push_back(std::move(step));
  }

  void emit_store(const compiler::Store& store) {
    const DType compute = at(store.value).dtype;
    routine_.stores.push_back({make_access(store.buffer, store.index, compute),
                               emit_tree(store.value),
                               store_kernel(stored_type(store.buffer, compute))});
  }

  const Source& source_;
  const Nest& nest_;
  const Duties& duties_;
  Routine& routine_;
  std::vector<Node> nodes_;
};

}  // namespace

Routine::Routine(const Source& source, const Nest& nest, const Duties& duties)
    : row_axes(nest.pieces(compiler::kRow)) {
  Lowering(source, nest, duties, *this).run();
  place_values(*this);
}

std::int64_t Routine::pass_count() const {
  const auto varies = [](const Step& step) { return !step.invariant; };
  return std::max<std::int64_t>(1, std::count_if(steps.begin(), steps.end(), varies));
}

}  // namespace winesap::cpu
