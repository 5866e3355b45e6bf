/// The loop over the elements of an elementwise primitive, and the primitives that mix dtypes.

#include <algorithm>
#include <cmath>

#include "graph/scalar.hpp"
#include "verify/reference/primitives.hpp"
#include "verify/reference/rounding.hpp"

namespace winesap::verify {
namespace {

Element cast_element(const Element& x, DType from, DType to) {
  const Scalar converted = convert_scalar(x.value, to);
  if (x.slack == 0) return {converted};
  if (from == DType::Bool && is_floating(to)) return {converted, 1};
  if (x.slack == kAnything) return {converted, kAnything};
  if (is_floating(to)) {
    const bool widens = size_bytes(to) > size_bytes(from);
    return widens ? x : settle(x.real(), x.slack, to);
  }
  const bool settled = to == DType::Bool ? std::abs(x.real()) > x.slack
                                         : convert_scalar(x.real() - x.slack, DType::Int64) ==
                                               convert_scalar(x.real() + x.slack, DType::Int64);
  return {converted, settled ? 0 : kAnything};
}

Element choose(const Element& condition, const Element& if_true, const Element& if_false) {
  const Element& chosen = condition.value.as<bool>() ? if_true : if_false;
  if (condition.slack == 0) return chosen;
  const double slack = std::max(if_true.slack, if_false.slack);
  if (if_true.value == if_false.value) return {chosen.value, slack};
  if (chosen.value.dtype() != DType::Float64) return {chosen.value, kAnything};
  return {chosen.value, slack + distance(if_true.real(), if_false.real())};
}

Scalar random_word(std::uint64_t seed, std::uint64_t stream, std::uint64_t position) {
  const auto half = [](std::uint64_t word, unsigned index) {
    return static_cast<std::uint32_t>(word >> (32 * index));
  };
  const std::uint64_t block = position / 4;
  return philox_block({half(block, 0), half(block, 1), half(stream, 0), half(stream, 1)},
                      {half(seed, 0), half(seed, 1)})[position % 4];
}

bool is_in_range(const Element& index, const Element& bound) {
  const auto number = index.value.as<std::int64_t>();
  return number >= 0 && number < bound.value.as<std::int64_t>();
}

/// Operands that the op does not have are exact zeros.
Element compute_element(const Operation& node, DType input_dtype, const std::array<Element, 3>& x) {
  const double widest = std::max({x[0].slack, x[1].slack, x[2].slack});
  switch (node.op) {
    case Op::Identity:
    case Op::StopGradient: return x[0];
    case Op::Cast: return cast_element(x[0], input_dtype, node.dtype);
    case Op::Where: return choose(x[0], x[1], x[2]);
    case Op::SafeIndex:
      return {is_in_range(x[0], x[1]) ? x[0].value : convert_scalar(0, node.dtype), x[0].slack};
    case Op::RandomBits:
      return {random_word(x[0].value.as<std::uint64_t>(), x[1].value.as<std::uint64_t>(),
                          x[2].value.as<std::uint64_t>()),
              widest};
    default: break;
  }
  if (widest == kAnything) return {convert_scalar(0, node.dtype), kAnything};
  if (node.op == Op::QuickDivide) return compute_real(Op::Divide, x[0], x[1], input_dtype);
  if (is_floating(input_dtype)) return compute_real(node.op, x[0], x[1], input_dtype);
  return {compute_integer(node.op, x[0].value, x[1].value, input_dtype)};
}

}  // namespace

void compute_elementwise(const Operation& node, const Operands& operands, Array& result) {
  std::array<Element, 3> x = {};
  for (std::size_t i = 0; i < result.elements.size(); ++i) {
    for (std::size_t operand = 0; operand < operands.size(); ++operand) {
      x[operand] = operands[operand]->elements[i];
    }
    result.elements[i] = compute_element(node, operands[0]->dtype, x);
  }
}

}  // namespace winesap::verify
