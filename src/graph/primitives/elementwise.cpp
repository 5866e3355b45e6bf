/// Elementwise primitives. The ops in front of them have already broadcast and promoted.
#include <array>
#include <numbers>

#include "graph/primitive.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

DType numbers_only(const Operation& operation) {
  const DType dtype = first_dtype(operation);
  if (dtype == DType::Bool) refuse_dtype(operation, dtype, "numbers");
  return dtype;
}

DType integers_only(const Operation& operation) {
  const DType dtype = first_dtype(operation);
  if (!is_integer(dtype)) refuse_dtype(operation, dtype, "integers");
  return dtype;
}

DType bits_only(const Operation& operation) {
  const DType dtype = first_dtype(operation);
  if (is_floating(dtype)) refuse_dtype(operation, dtype, "integers or bools");
  return dtype;
}

DType gives_bool(const Operation& /*operation*/) { return DType::Bool; }
DType gives_uint32(const Operation& /*operation*/) { return DType::UInt32; }
DType chosen_dtype(const Operation& operation) { return operation.inputs[1].dtype(); }

Tensor quotient_gradient(const Backward& b) {
  const Tensor scaled = b.grad / b.input(1);
  return b.which == 0 ? scaled : -scaled * b.output;
}

Tensor power_gradient(const Backward& b) {
  const Tensor& base = b.input(0);
  const Tensor& exponent = b.input(1);
  if (b.which == 1) return b.grad * b.output * log(where(equal(base, 0), 1, base));
  return b.grad * exponent * pow(base, where(equal(exponent, 0), 1, exponent - 1));
}

Tensor remainder_gradient(const Backward& b) {
  if (b.which == 0) return b.grad;
  return -b.grad * round((b.input(0) - b.output) / b.input(1));
}

/// Equal operands share the gradient.
Tensor extreme_gradient(const Backward& b) {
  const Tensor& own = b.input(b.which);
  const Tensor& other = b.input(1 - b.which);
  const Tensor lost = b.node.op == Op::Maximum ? own < other : other < own;
  return where(lost, 0, where(equal(own, other), b.grad * 0.5, b.grad));
}

/// Whether the node is `where(x <= 0, 0, x)`.
bool is_rectifier(const Node& node) {
  const Node& test = node_of(node.inputs[0]);
  return test.op == Op::LessEqual && test.inputs.size() == 2 &&
         same_node(test.inputs[0], node.inputs[2]) && is_constant(test.inputs[1], 0) &&
         is_constant(node.inputs[1], 0);
}

Tensor where_gradient(const Backward& b) {
  // A rectifier's output tells as much as its input, which then need not be kept in memory.
  const Tensor condition = is_rectifier(b.node) ? b.output <= 0 : b.input(0);
  return b.which == 1 ? where(condition, b.grad, 0) : where(condition, 0, b.grad);
}

constexpr Primitive map(Op op, std::string_view name, DType (*dtype)(const Operation&),
                        Tensor (*vjp)(const Backward&) = nullptr) {
  return {op, name, first_shape, dtype, Fusion::Elementwise, vjp};
}

constexpr Primitive step_function(Op op, std::string_view name) {
  return {op, name, first_shape, floating_only, Fusion::Elementwise, nullptr, true};
}

constexpr std::array kElementwise{
    map(Op::Identity, "identity", first_dtype, [](const Backward& b) { return b.grad; }),
    map(Op::StopGradient, "stop_gradient", first_dtype),
    map(Op::Cast, "astype", given_dtype,
        [](const Backward& b) { return astype(b.grad, b.input().dtype()); }),
    map(Op::Negate, "negative", numbers_only, [](const Backward& b) { return -b.grad; }),
    map(Op::Abs, "abs", numbers_only, [](const Backward& b) { return b.grad * sign(b.input()); }),
    map(Op::Not, "bitwise_invert", bits_only),
    map(Op::Exp, "exp", floating_only, [](const Backward& b) { return b.grad * b.output; }),
    map(Op::Expm1, "expm1", floating_only,
        [](const Backward& b) { return b.grad * exp(b.input()); }),
    map(Op::Log, "log", floating_only, [](const Backward& b) { return b.grad / b.input(); }),
    map(Op::Log1p, "log1p", floating_only,
        [](const Backward& b) { return b.grad / (b.input() + 1); }),
    map(Op::Sqrt, "sqrt", floating_only, [](const Backward& b) { return b.grad / (b.output * 2); }),
    map(Op::Sin, "sin", floating_only, [](const Backward& b) { return b.grad * cos(b.input()); }),
    map(Op::Cos, "cos", floating_only, [](const Backward& b) { return -b.grad * sin(b.input()); }),
    map(Op::Tanh, "tanh", floating_only,
        [](const Backward& b) { return b.grad * (1 - square(b.output)); }),
    map(Op::Erf, "erf", floating_only,
        [](const Backward& b) {
          return b.grad * exp(-square(b.input())) * (2 * std::numbers::inv_sqrtpi);
        }),
    step_function(Op::Floor, "floor"),
    step_function(Op::Round, "round"),
    map(Op::Add, "add", numbers_only, [](const Backward& b) { return b.grad; }),
    map(Op::Subtract, "subtract", numbers_only,
        [](const Backward& b) { return b.which == 0 ? b.grad : -b.grad; }),
    map(Op::Multiply, "multiply", numbers_only,
        [](const Backward& b) { return b.grad * b.input(1 - b.which); }),
    map(Op::Divide, "divide", numbers_only, quotient_gradient),
    map(Op::QuickDivide, "quick_divide", floating_only, quotient_gradient),
    map(Op::Remainder, "remainder", numbers_only, remainder_gradient),
    map(Op::Power, "pow", floating_only, power_gradient),
    map(Op::Maximum, "maximum", numbers_only, extreme_gradient),
    map(Op::Minimum, "minimum", numbers_only, extreme_gradient),
    map(Op::Equal, "equal", gives_bool),
    map(Op::Less, "less", gives_bool),
    map(Op::LessEqual, "less_equal", gives_bool),
    map(Op::And, "bitwise_and", bits_only),
    map(Op::Or, "bitwise_or", bits_only),
    map(Op::Xor, "bitwise_xor", bits_only),
    map(Op::ShiftLeft, "bitwise_left_shift", integers_only),
    map(Op::ShiftRight, "bitwise_right_shift", integers_only),
    map(Op::Where, "where", chosen_dtype, where_gradient),
    map(Op::SafeIndex, "safe_index", integers_only),
    map(Op::RandomBits, "random_bits", gives_uint32),
};

}  // namespace

std::span<const Primitive> elementwise_primitives() { return kElementwise; }

}  // namespace winesap
