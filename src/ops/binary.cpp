/// Elementwise ops of several operands, and the broadcasting and promotion that they share.
#include <optional>

#include "graph/scalar.hpp"
#include "ops/common.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"
#include "winesap/ops/special.hpp"

namespace winesap {
namespace {

bool is_number(const Operand& operand) { return !operand.tensor().defined(); }

bool fits_in(DType dtype, Size size) {
  return size >= lowest_value(dtype).as<std::int64_t>() &&
         (dtype == DType::UInt64 || size <= highest_value(dtype).as<std::int64_t>());
}

/// Whether an integer dtype holds a number exactly.
bool fits_in(DType dtype, const Operand& operand) {
  if (const std::optional<Size> size = operand.size()) return fits_in(dtype, *size);
  return convert_scalar(operand.number(), dtype).as<double>() == operand.number().as<double>();
}

DType widest_dtype(const Operand& number) {
  return number.size() ? DType::Int64 : number.number().dtype();
}

/// The dtype of a number with no tensor beside it.
DType own_dtype(const Operand& number) {
  const DType widest = widest_dtype(number);
  if (widest == DType::Float64) return DType::Float32;
  return widest != DType::Bool && fits_in(DType::Int32, number) ? DType::Int32 : widest;
}

DType beside_number(DType dtype, const Operand& number) {
  if (widest_dtype(number) == DType::Float64 && !is_floating(dtype)) return DType::Float32;
  return dtype == DType::Bool ? own_dtype(number) : dtype;
}

DType common_dtype(const Operand& a, const Operand& b) {
  if (is_number(a) && is_number(b)) {
    return promote_types(own_dtype(a), own_dtype(b));
  }
  if (is_number(a)) return beside_number(b.tensor().dtype(), a);
  if (is_number(b)) return beside_number(a.tensor().dtype(), b);
  return promote_types(a.tensor().dtype(), b.tensor().dtype());
}

Shape shape_of(const Operand& operand) {
  return is_number(operand) ? Shape{} : operand.tensor().shape();
}

Device device_of(const Operand& a, const Operand& b) {
  if (!is_number(a)) return a.tensor().device();
  return is_number(b) ? default_device() : b.tensor().device();
}

/// The form that all the inputs of one elementwise node take.
struct Form {
  Op op;
  Shape shape;
  DType dtype;
  Device device;

  Tensor of(const Operand& operand) const {
    if (is_number(operand) && is_integer(dtype) && !fits_in(dtype, operand)) {
      throw TypeError(text("{}: {} does not fit in {}; convert the tensor with astype",
                           to_string(op), to_string(operand.number()), to_string(dtype)));
    }
    return operand_as_tensor(operand, shape, dtype, device);
  }
};

Form common_form(Op op, const Operand& a, const Operand& b, std::optional<DType> dtype = {}) {
  return {op, broadcast_for(to_string(op), shape_of(a), shape_of(b)),
          dtype ? *dtype : common_dtype(a, b), device_of(a, b)};
}

Tensor binary(Op op, const Operand& a, const Operand& b, std::optional<DType> dtype = {}) {
  const Form form = common_form(op, a, b, dtype);
  return make_tensor({op, {form.of(a), form.of(b)}});
}

/// Bools have no order in kernels, so they are compared as integers.
Tensor ordering(Op op, const Operand& a, const Operand& b) {
  const DType dtype = common_dtype(a, b);
  return binary(op, a, b, dtype == DType::Bool ? DType::Int32 : dtype);
}

/// A division of floats in at least 32 bits, with both sides negated where the divisor is negative.
struct FloatDivision {
  FloatDivision(const Tensor& a, const Tensor& b)
      : is_mirrored(b < 0),
        dividend(mirror(as_wide_floating(a))),
        divisor(mirror(as_wide_floating(b))),
        rest(binary(Op::Remainder, dividend, divisor)) {}

  Tensor mirror(const Tensor& x) const { return where(is_mirrored, -x, x); }

  Tensor is_mirrored;
  Tensor dividend;
  Tensor divisor;
  /// Exact, and of the dividend's sign.
  Tensor rest;
};

/// By repeated squaring. A negative exponent gives the truncated reciprocal.
Tensor integer_power(const Tensor& base, const Tensor& exponent) {
  const Node& node = node_of(exponent);
  const int bits = node.op == Op::Constant
                       ? static_cast<int>(std::bit_width(node.get<Scalar>().as<std::uint64_t>()))
                       : static_cast<int>(8 * size_bytes(base.dtype()));
  Tensor result = ones_like(base);
  Tensor factor = base;
  for (int bit = 0; bit < bits; ++bit) {
    result = where(not_equal(bitwise_right_shift(exponent, bit) & 1, 0), result * factor, result);
    factor = square(factor);
  }
  return where((exponent < 0) & not_equal(abs(base), 1), 0, result);
}

}  // namespace

Operand::Operand(Tensor tensor) : tensor_(std::move(tensor)) { node_of(tensor_); }

Tensor operand_as_tensor(const Operand& operand, const Shape& shape, DType dtype, Device device) {
  if (!is_number(operand)) return broadcast_to(astype(operand.tensor(), dtype), shape);
  if (const std::optional<Size> size = operand.size()) {
    return broadcast_to(size_as_tensor(*size, dtype, device), shape);
  }
  return make_constant(operand.number(), shape, dtype, device);
}

Tensor add(const Operand& a, const Operand& b) { return binary(Op::Add, a, b); }
Tensor subtract(const Operand& a, const Operand& b) { return binary(Op::Subtract, a, b); }

Tensor multiply(const Operand& a, const Operand& b) {
  return binary(common_dtype(a, b) == DType::Bool ? Op::And : Op::Multiply, a, b);
}

Tensor divide(const Operand& a, const Operand& b) {
  const DType dtype = common_dtype(a, b);
  return binary(Op::Divide, a, b, is_floating(dtype) ? dtype : DType::Float32);
}

Tensor quick_divide(const Tensor& a, const Tensor& b) { return binary(Op::QuickDivide, a, b); }

// NumPy's steps. The floor of the rounded quotient would be 10 for 1 // 0.1, which leaves -5e-17.
Tensor floor_divide(const Operand& a, const Operand& b) {
  const Form form = common_form(Op::Divide, a, b);
  if (!is_floating(form.dtype)) return binary(Op::Divide, a, b);
  const FloatDivision division(form.of(a), form.of(b));
  const Tensor truncated = (division.dividend - division.rest) / division.divisor;
  const Tensor rough = where(division.rest < 0, truncated - 1, truncated);
  const Tensor nearest = round(rough);
  const Tensor whole = where(equal(nearest - rough, 0.5), nearest - 1, nearest);
  const Tensor has_zero = equal(division.dividend, 0) | equal(division.divisor, 0);
  return stop_gradient(
      astype(where(has_zero, division.dividend / division.divisor, whole), form.dtype));
}

Tensor remainder(const Operand& a, const Operand& b) {
  const Form form = common_form(Op::Remainder, a, b);
  if (!is_floating(form.dtype)) return binary(Op::Remainder, a, b);
  const FloatDivision division(form.of(a), form.of(b));
  // Adding 0 turns -0 into 0, so that a zero takes the divisor's sign too.
  const Tensor size = division.rest + where(division.rest < 0, division.divisor, 0);
  return astype(division.mirror(size), form.dtype);
}

Tensor fmod(const Operand& a, const Operand& b) {
  const Form form = common_form(Op::Remainder, a, b);
  Tensor rest = binary(Op::Remainder, a, b);
  if (is_floating(form.dtype) || is_unsigned(form.dtype)) return rest;
  const Tensor signs_differ = (form.of(a) < 0) ^ (form.of(b) < 0);
  return where(signs_differ & not_equal(rest, 0), rest - form.of(b), rest);
}

Tensor pow(const Operand& base, const Operand& exponent) {
  const Form form = common_form(Op::Power, base, exponent);
  if (is_constant(form.of(exponent), 2)) return square(form.of(base));
  if (is_integer(form.dtype)) return integer_power(form.of(base), form.of(exponent));
  return binary(Op::Power, base, exponent);
}

Tensor maximum(const Operand& a, const Operand& b) {
  return binary(common_dtype(a, b) == DType::Bool ? Op::Or : Op::Maximum, a, b);
}

Tensor minimum(const Operand& a, const Operand& b) {
  return binary(common_dtype(a, b) == DType::Bool ? Op::And : Op::Minimum, a, b);
}

// Not minimum(maximum(...)): a value that lies exactly on a limit keeps its whole gradient.
Tensor clip(const Tensor& x, const Operand& lowest, const Operand& highest) {
  const Tensor raised = where(x < lowest, lowest, x);
  return where(raised > highest, highest, raised);
}

Tensor equal(const Operand& a, const Operand& b) { return ordering(Op::Equal, a, b); }
Tensor not_equal(const Operand& a, const Operand& b) { return ~equal(a, b); }
Tensor less(const Operand& a, const Operand& b) { return ordering(Op::Less, a, b); }
Tensor less_equal(const Operand& a, const Operand& b) { return ordering(Op::LessEqual, a, b); }
Tensor greater(const Operand& a, const Operand& b) { return ordering(Op::Less, b, a); }
Tensor greater_equal(const Operand& a, const Operand& b) { return ordering(Op::LessEqual, b, a); }

Tensor logical_and(const Tensor& a, const Tensor& b) { return binary(Op::And, a, b, DType::Bool); }
Tensor logical_or(const Tensor& a, const Tensor& b) { return binary(Op::Or, a, b, DType::Bool); }

Tensor bitwise_and(const Operand& a, const Operand& b) { return binary(Op::And, a, b); }
Tensor bitwise_or(const Operand& a, const Operand& b) { return binary(Op::Or, a, b); }
Tensor bitwise_xor(const Operand& a, const Operand& b) { return binary(Op::Xor, a, b); }

Tensor bitwise_left_shift(const Operand& a, const Operand& count) {
  return binary(Op::ShiftLeft, a, count);
}

Tensor bitwise_right_shift(const Operand& a, const Operand& count) {
  return binary(Op::ShiftRight, a, count);
}

Tensor where(const Tensor& condition, const Operand& if_true, const Operand& if_false) {
  const Shape choices = broadcast_for("where", shape_of(if_true), shape_of(if_false));
  const Form form{Op::Where, broadcast_for("where", condition.shape(), choices),
                  common_dtype(if_true, if_false), condition.device()};
  const Tensor test = broadcast_to(astype(condition, DType::Bool), form.shape);
  return make_tensor({Op::Where, {test, form.of(if_true), form.of(if_false)}});
}

}  // namespace winesap
