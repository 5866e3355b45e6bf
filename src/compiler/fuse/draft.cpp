#include "compiler/fuse/draft.hpp"

#include <algorithm>

#include "compiler/fuse/view_indices.hpp"
#include "compiler/passes.hpp"
#include "graph/primitive.hpp"
#include "graph/scalar.hpp"
#include "graph/shape.hpp"

namespace winesap::compiler {
namespace {

using Kind = Expression::Kind;

bool never_holds(const Bound& bound) {
  return is_known_below(bound.index.highest(), 0) ||
         is_known_at_most(bound.extent, bound.index.lowest());
}

/// Whether the op's result is one of its operands, and so needs no rounding.
bool only_selects(Op op) { return op == Op::Where || op == Op::Maximum || op == Op::Minimum; }

}  // namespace

const Member* Draft::find(const Node& node) const {
  const auto found = std::ranges::find(members, &node, &decltype(members)::value_type::first);
  return found == members.end() ? nullptr : &found->second;
}

Lowering::Lowering(Draft& draft, const NodeBuffers& buffers) : draft_(draft), buffers_(buffers) {}

ExpressionId Lowering::add(Expression expression) {
  return add_expression(draft_.group, std::move(expression));
}

ExpressionId Lowering::constant(Scalar number, DType dtype) {
  const DType wide = compute_type(dtype);
  return add({.kind = Kind::Constant, .dtype = wide, .constant = convert_scalar(number, wide)});
}

ExpressionId Lowering::apply(Op op, DType dtype, std::vector<ExpressionId> operands) {
  return add({.kind = Kind::Apply,
              .dtype = compute_type(dtype),
              .operands = std::move(operands),
              .op = op});
}

ExpressionId Lowering::in_bounds(const Mask& mask) {
  return add({.kind = Kind::InBounds, .dtype = DType::Bool, .mask = mask});
}

ExpressionId Lowering::narrowed(ExpressionId wide, DType dtype) {
  if (compute_type(dtype) == dtype) return wide;
  return add(
      {.kind = Kind::Narrow, .dtype = compute_type(dtype), .operands = {wide}, .narrow = dtype});
}

ExpressionId Lowering::result(int number, DType dtype) {
  return narrowed(add({.kind = Kind::Result, .dtype = compute_type(dtype), .result = number}),
                  dtype);
}

ExpressionId Lowering::value(const Tensor& tensor, const Coordinates& at, const Mask& mask) {
  const Node& node = node_of(tensor);
  if (buffers_.contains(node)) return load(node, at, mask);
  for (const Lowered& known : lowered_) {
    if (known.node == &node && known.at == at && known.mask == mask) return known.value;
  }
  const ExpressionId id = compute(node, at, mask);
  lowered_.push_back({&node, at, mask, id});
  return id;
}

ExpressionId Lowering::compute(const Node& node, const Coordinates& at, const Mask& mask) {
  if (node.op == Op::Constant) return constant(node.get<Scalar>(), node.dtype);
  if (node.op == Op::Iota)
    return add({.kind = Kind::Position, .dtype = node.dtype, .index = at[0]});
  if (node.op == Op::Materialize) return value(node.inputs[0], at, mask);
  if (node.op == Op::Gather) return gather(node, at, mask);
  return fusion_of(node) == Fusion::View ? view(node, at, mask) : elementwise(node, at, mask);
}

ExpressionId Lowering::load(const Node& node, const Coordinates& at, const Mask& mask) {
  const Index position = flatten_index(at, node.shape);
  if (const Member* member = draft_.find(node)) {
    failed_ |= flatten_index(member->coordinates, node.shape) != position;
    return member->value;
  }
  return add({.kind = Kind::Load,
              .dtype = compute_type(node.dtype),
              .index = position,
              .mask = mask,
              .buffer = buffers_.at(node)});
}

ExpressionId Lowering::view(const Node& node, const Coordinates& at, const Mask& mask) {
  const ViewSource source = view_source(node, at);
  if (std::any_of(source.mask.begin(), source.mask.end(), never_holds)) {
    return constant(0, node.dtype);
  }
  Mask combined = mask;
  for (const Bound& bound : source.mask) restrict_mask(combined, bound.index, bound.extent);
  const ExpressionId inside = value(node.inputs[0], source.at, combined);
  if (source.mask.empty()) return inside;

  const Expression& expression = draft_.group.expressions[inside];
  const bool zero_outside = expression.kind == Kind::Load &&
                            expression.mask.size() >= combined.size() &&
                            std::equal(combined.begin(), combined.end(), expression.mask.begin());
  if (zero_outside) return inside;
  return apply(Op::Where, node.dtype, {in_bounds(source.mask), inside, constant(0, node.dtype)});
}

ExpressionId Lowering::gather(const Node& node, const Coordinates& at, const Mask& mask) {
  const Node& source = beneath_reshapes(node.inputs[0]);
  failed_ |= draft_.find(source) != nullptr;
  const Shape& shape = node.inputs[0].shape();
  const int axis = node.get<Axes>()[0];
  Coordinates start = at;
  start[axis] = 0;
  return add({.kind = Kind::Load,
              .dtype = compute_type(node.dtype),
              .operands = {value(node.inputs[1], at, mask)},
              .index = flatten_index(start, shape),
              .mask = mask,
              .buffer = buffers_.at(source),
              .stride = element_count(Shape(shape.begin() + axis + 1, shape.end()))});
}

ExpressionId Lowering::elementwise(const Node& node, const Coordinates& at, const Mask& mask) {
  std::vector<ExpressionId> operands;
  for (const Tensor& input : node.inputs) operands.push_back(value(input, at, mask));
  if (node.op == Op::Cast && compute_type(node.inputs[0].dtype()) == compute_type(node.dtype)) {
    return narrowed(operands[0], node.dtype);
  }
  const ExpressionId wide = apply(node.op, node.dtype, std::move(operands));
  return only_selects(node.op) ? wide : narrowed(wide, node.dtype);
}

}  // namespace winesap::compiler
