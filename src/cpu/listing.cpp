#include "cpu/listing.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "graph/scalar.hpp"

namespace winesap::cpu {
namespace {

using compiler::Expression;
using compiler::ExpressionId;
using Kind = Expression::Kind;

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

bool fits_block(DType stored, DType compute) {
  return static_cast<std::int64_t>(size_bytes(stored)) == value_bytes(compute);
}

class Lowering {
 public:
  Lowering(const Source& source, const Outline& outline, Listing& listing)
      : source_(source),
        outline_(outline),
        listing_(listing),
        nodes_(outline.values.size()),
        usages_(nodes_.size()) {}

  void run() {
    count_uses();
    for (auto id = static_cast<ExpressionId>(nodes_.size()); id-- > 0;) {
      if (outline_.values[id].is_needed) fuse(id);
    }
    for (const int reduction : outline_.reductions) emit_fold(reduction);
    for (const Outline::Store& store : outline_.stores) emit_store(store);
    const auto varies = [](const Instruction& step) { return step.reach == Reach::EachPoint; };
    listing_.pass_count = std::max<std::int64_t>(1, std::ranges::count_if(listing_.steps, varies));
  }

 private:
  struct Node {
    /// Those of the expression, or of the expressions that were fused into it.
    std::vector<ExpressionId> operands;
    std::optional<TreeMatch> fused;
    /// The expression whose kernel works this one out, if that is another's.
    ExpressionId root = -1;
    int value = -1;
    /// The value at each point, if `value` is one for each row.
    int spread_value = -1;
  };

  const Expression& at(ExpressionId id) const { return source_.group.expressions[id]; }

  DType stored_type(compiler::BufferId buffer, DType compute) {
    listing_.local_count = std::max(listing_.local_count, -buffer);
    return source_.stored_type(buffer, compute);
  }

  void count_uses() {
    for (const int reduction : outline_.reductions)
      ++usages_[source_.group.reductions[reduction].value].readers;
    for (const Outline::Store& store : outline_.stores) ++usages_[store.value].stores;
    for (ExpressionId id = 0; id < std::ssize(nodes_); ++id) {
      if (!outline_.values[id].is_needed) continue;
      nodes_[id].operands = at(id).operands;
      for (const ExpressionId operand : at(id).operands) ++usages_[operand].readers;
      usages_[id].reach = outline_.values[id].reach;
    }
  }

  void fuse(ExpressionId id) {
    Node& node = nodes_[id];
    if (node.root >= 0) return;
    node.fused = match_tree(source_.group, usages_, id);
    if (!node.fused) return;
    for (const ExpressionId op : node.fused->ops) nodes_[op].root = op == id ? -1 : id;
    node.operands = node.fused->operands;
  }

  ElementKernel kernel_of(const Expression& expression) const {
    if (expression.kind == Kind::Narrow) return narrow_kernel(expression.narrow);
    const DType last = at(expression.operands.back()).dtype;
    if (expression.op == Op::Cast) return cast_kernel(last, expression.dtype);
    return element_kernel(expression.op, last);
  }

  void choose_load(const Expression& expression, Instruction& step) {
    step.kind = Instruction::Kind::Load;
    step.buffer =
        expression.kind == Kind::Result ? local_buffer(expression.result) : expression.buffer;
    const DType stored = stored_type(step.buffer, expression.dtype);
    step.load = load_kernel(stored);
    step.usable_in_place = fits_block(stored, expression.dtype);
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
      case Kind::Result: choose_load(expression, step); break;
      default:
        step.kind = Instruction::Kind::Compute;
        step.compute = node.fused ? node.fused->kernel : kernel_of(expression);
    }
  }

  void emit(ExpressionId id) {
    const Expression& expression = at(id);
    Node& node = nodes_[id];
    if (outline_.values[id].access < 0 && node.operands.size() == 1 &&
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
    step.access = outline_.values[id].access;
    if (node.fused) reserve_side_results(node.fused->side_results, step);
    node.value = append(id, std::move(step));
  }

  Instruction step_for(ExpressionId id) const {
    Instruction step;
    step.value_bytes = value_bytes(at(id).dtype);
    step.reach = usages_[id].reach;
    step.axis_bits = outline_.values[id].axis_bits;
    return step;
  }

  int append(ExpressionId id, Instruction step) {
    const bool stands_alone = step.kind != Instruction::Kind::Reserve && !step.has_side_results;
    if (stands_alone && outline_.values[id].repeats) step.memo = listing_.memo_count++;
    listing_.steps.push_back(std::move(step));
    return static_cast<int>(listing_.steps.size()) - 1;
  }

  void reserve_side_results(const std::vector<ExpressionId>& results, Instruction& writer) {
    const auto writer_id = static_cast<int>(listing_.steps.size() + results.size());
    for (const ExpressionId result : results) {
      Instruction step = step_for(result);
      step.kind = Instruction::Kind::Reserve;
      step.writer = writer_id;
      nodes_[result].value = append(result, std::move(step));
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
      node.spread_value = append(id, std::move(step));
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
    step.fold = fold_kernel(reduction.combine, dtype, outline_.fold_layout);
    listing_.local_count = std::max(listing_.local_count, number + 1);
    listing_.steps.push_back(std::move(step));
  }

  void emit_store(const Outline::Store& store) {
    const DType compute = at(store.value).dtype;
    const DType stored = stored_type(store.buffer, compute);
    listing_.stores.push_back({store.buffer, emit_tree(store.value), store.access,
                               fits_block(stored, compute), store_kernel(stored)});
  }

  const Source& source_;
  const Outline& outline_;
  Listing& listing_;
  std::vector<Node> nodes_;
  std::vector<Usage> usages_;
};

}  // namespace

std::shared_ptr<const Listing> make_listing(const Source& source, const Outline& outline) {
  if (source.listings != nullptr) {
    for (const auto& [known, listing] : source.listings->entries_) {
      if (known == outline) return listing;
    }
  }
  const auto listing = std::make_shared<Listing>();
  Lowering(source, outline, *listing).run();
  place_values(*listing);
  if (source.listings != nullptr) source.listings->entries_.emplace_back(outline, listing);
  return listing;
}

}  // namespace winesap::cpu
