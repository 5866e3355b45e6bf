#include "compiler/ir/group.hpp"

#include <algorithm>
#include <tuple>

#include "graph/scalar.hpp"
#include "graph/shape.hpp"
#include "support/text.hpp"

namespace winesap::compiler {
namespace {

std::vector<BufferId> sorted_and_unique(std::vector<BufferId> buffers) {
  std::sort(buffers.begin(), buffers.end());
  buffers.erase(std::unique(buffers.begin(), buffers.end()), buffers.end());
  return buffers;
}

std::string describe_load(const Expression& load) {
  const std::string offset =
      load.operands.empty() ? "" : text(" + e{} * {}", load.operands[0], to_formula(load.stride));
  const std::string mask = load.mask.empty() ? "" : " if " + to_string(load.mask);
  return text("b{}[{}{}]{}", load.buffer, to_string(load.index), offset, mask);
}

std::string describe_expression(const Expression& expression) {
  const std::string operands =
      join(expression.operands, ", ", [](ExpressionId id) { return text("e{}", id); });
  switch (expression.kind) {
    case Expression::Kind::Constant: return to_string(expression.constant);
    case Expression::Kind::Position: return to_string(expression.index);
    case Expression::Kind::InBounds: return to_string(expression.mask);
    case Expression::Kind::Load: return describe_load(expression);
    case Expression::Kind::Apply: return text("{}({})", to_string(expression.op), operands);
    case Expression::Kind::Narrow: return text("{}({})", to_string(expression.narrow), operands);
    case Expression::Kind::Result: break;
  }
  return text("result {}", expression.result);
}

std::string describe_stores(const std::vector<Store>& stores) {
  return join(stores, "", [](const Store& store) {
    return text("  b{}[{}] = e{}\n", store.buffer, to_string(store.index), store.value);
  });
}

const char* name_of_nest(const Group& group) {
  return group.anchor == Anchor::Matmul ? "matmul" : "scatter";
}

std::string describe_results(const Group& group) {
  std::string lines;
  int result = 0;
  if (group.anchor == Anchor::Matmul)
    lines = text("  result {} = sum of e{} * e{}\n", result++, group.left, group.right);
  if (const Fallback& fallback = group.fallback; fallback.length > 0) {
    lines += text("  or, if not finite, sum of e{} * e{} over {}\n", fallback.left, fallback.right,
                  fallback.length);
  }
  if (group.epilogue_reduction == EpilogueReduction::Left ||
      group.epilogue_reduction == EpilogueReduction::Right)
    lines += text("  result 1 = sum of e{}\n",
                  group.epilogue_reduction == EpilogueReduction::Left ? group.left : group.right);
  const std::string extent = group.block_rows > 0 ? text(" over {} rows", group.block_rows) : "";
  for (const Reduction& reduction : group.reductions) {
    lines += text("  result {} = {} of e{}{}\n", result++, to_string(reduction.combine),
                  reduction.value, extent);
  }
  return lines;
}

std::string describe_native(const Group& group) {
  return text("  results = {} of {}, with options {}\n", group.native.name,
              join(group.native_operands, ", ", [](ExpressionId id) { return text("e{}", id); }),
              join(group.native.options, ", ", [](std::int64_t x) { return std::to_string(x); }));
}

/// The extents along which a native kernel's work grows.
Shape native_extents(const Group& group) {
  Shape extents;
  for (const char axis : group.native.cost_axes)
    extents.push_back(group.extent(static_cast<int>(kKernelAxes.find(axis))));
  return extents;
}

}  // namespace

bool Expression::operator==(const Expression& other) const {
  const auto plain_fields = [](const Expression& e) {
    return std::tie(e.kind, e.dtype, e.op, e.buffer, e.operands, e.constant, e.narrow, e.result);
  };
  return plain_fields(*this) == plain_fields(other) && is_same(stride, other.stride) &&
         index == other.index && mask == other.mask;
}

Size Group::extent(int axis_id) const {
  switch (axis_id) {
    case kBatch: return batches;
    case kRow: return rows;
    case kColumn: return columns;
    default: return inner;
  }
}

std::vector<ExpressionId> reachable_expressions(const Group& group,
                                                const std::vector<ExpressionId>& roots) {
  std::vector<bool> needed(group.expressions.size());
  for (const ExpressionId root : roots) needed[root] = true;
  std::vector<ExpressionId> reached;
  for (auto id = static_cast<ExpressionId>(needed.size()); id-- > 0;) {
    if (!needed[id]) continue;
    reached.push_back(id);
    for (const ExpressionId operand : group.expressions[id].operands) needed[operand] = true;
  }
  std::reverse(reached.begin(), reached.end());
  return reached;
}

ExpressionId add_expression(Group& group, Expression expression) {
  std::vector<Expression>& expressions = group.expressions;
  const auto found = std::find(expressions.begin(), expressions.end(), expression);
  const auto id = static_cast<ExpressionId>(found - expressions.begin());
  if (found == expressions.end()) expressions.push_back(std::move(expression));
  return id;
}

std::vector<ExpressionId*> expression_roots(Group& group) {
  std::vector<ExpressionId*> roots;
  for (std::vector<Store>* stores : group.store_lists()) {
    for (Store& store : *stores) roots.push_back(&store.value);
  }
  for (Reduction& reduction : group.reductions) roots.push_back(&reduction.value);
  for (ExpressionId& operand : group.native_operands) roots.push_back(&operand);
  for (ExpressionId* id : {&group.left, &group.right, &group.target, &group.update,
                           &group.fallback.left, &group.fallback.right}) {
    if (*id >= 0) roots.push_back(id);
  }
  return roots;
}

void drop_unused_expressions(Group& group) {
  std::vector<ExpressionId> roots;
  for (const ExpressionId* root : expression_roots(group)) roots.push_back(*root);
  std::vector<Expression>& expressions = group.expressions;
  std::vector<ExpressionId> new_ids(expressions.size());
  ExpressionId count = 0;
  for (const ExpressionId id : reachable_expressions(group, roots)) {
    for (ExpressionId& operand : expressions[id].operands) operand = new_ids[operand];
    if (id != count) expressions[count] = std::move(expressions[id]);
    new_ids[id] = count++;
  }
  expressions.resize(count);
  for (ExpressionId* root : expression_roots(group)) *root = new_ids[*root];
}

Op combiner_of(Op reduction) {
  switch (reduction) {
    case Op::ReduceSum: return Op::Add;
    case Op::ReduceProduct: return Op::Multiply;
    case Op::ReduceMin: return Op::Minimum;
    default: return Op::Maximum;
  }
}

Scalar reduction_identity(Op combine, DType dtype) {
  if (combine == Op::Maximum) return lowest_value(dtype);
  if (combine == Op::Minimum) return highest_value(dtype);
  return convert_scalar(combine == Op::Multiply ? 1 : 0, dtype);
}

std::vector<BufferId> loaded_buffers(const Group& group) {
  constexpr std::size_t kUsualLoads = 16;
  std::vector<BufferId> buffers;
  buffers.reserve(kUsualLoads);
  for (const Expression& expression : group.expressions) {
    if (expression.kind == Expression::Kind::Load) buffers.push_back(expression.buffer);
  }
  return sorted_and_unique(std::move(buffers));
}

std::vector<BufferId> stored_buffers(const Group& group) {
  std::vector<BufferId> buffers;
  for (const std::vector<Store>* stores : group.store_lists()) {
    for (const Store& store : *stores) buffers.push_back(store.buffer);
  }
  return sorted_and_unique(std::move(buffers));
}

void rename_buffers(Group& group, const std::vector<BufferId>& new_ids) {
  for (Expression& expression : group.expressions) {
    if (expression.kind == Expression::Kind::Load) expression.buffer = new_ids[expression.buffer];
  }
  for (std::vector<Store>* stores : group.store_lists()) {
    for (Store& store : *stores) store.buffer = new_ids[store.buffer];
  }
}

Size point_count(const Group& group) {
  if (group.anchor == Anchor::Native) return element_count(native_extents(group));
  const Size planes = group.batches * group.columns;
  if (group.anchor == Anchor::Scatter) return planes * (group.rows + group.inner);
  return planes * group.rows * group.inner;
}

std::string summarize(const Group& group) {
  switch (group.anchor) {
    case Anchor::Map: return text("map {}", group.rows);
    case Anchor::Reduce: return text("reduce {}x{}", group.rows, group.columns);
    case Anchor::Native:
      return text("{} {}", group.native.name,
                  join(native_extents(group), "x", [](Size extent) { return text("{}", extent); }));
    default: break;
  }
  return text("{} {}{}x{}x{}{}", name_of_nest(group),
              is_same(group.batches, 1) ? "" : text("{}x", group.batches), group.rows,
              group.columns, group.inner,
              group.epilogue_reduction == EpilogueReduction::None ? "" : " with sums");
}

std::string to_string(const Group& group) {
  std::string lines = summarize(group) + "\n";
  for (std::size_t id = 0; id < group.expressions.size(); ++id) {
    const Expression& expression = group.expressions[id];
    lines +=
        text("  e{}: {} = {}\n", id, to_string(expression.dtype), describe_expression(expression));
  }
  lines += describe_results(group);
  if (group.anchor == Anchor::Native) lines += describe_native(group);
  lines += describe_stores(group.element_stores) + describe_stores(group.stores) +
           describe_stores(group.reduction_stores);
  if (group.anchor == Anchor::Scatter) {
    lines += text("  row e{} {} e{}\n", group.target, group.accumulates ? "+=" : "=", group.update);
  }
  return lines;
}

}  // namespace winesap::compiler
