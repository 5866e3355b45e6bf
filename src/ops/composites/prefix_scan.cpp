#include "ops/composites/prefix_scan.hpp"

#include "graph/scalar.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

/// Each element moves `distance` along its line, backwards if that is negative.
Tensor shifted_along_line(const Tensor& x, std::int64_t distance, Scalar filler) {
  if (distance > 0) return pad(slice(x, 1, 0, -distance), {{0, 0}, {distance, 0}, {0, 0}}, filler);
  return pad(slice(x, 1, -distance, x.length(1)), {{0, 0}, {0, -distance}, {0, 0}}, filler);
}

Tensor absorbing_product(const Tensor& a, const Tensor& b) {
  return where(equal(a, 0) | equal(b, 0), 0, a * b);
}

/// exp(a - b), which is 1 for equal infinities too.
Tensor exp_of_difference(const Tensor& a, const Tensor& b) {
  return exp(where(equal(a, b), 0, a - b));
}

Tensors join_scan_states(ScanKind kind, const Tensors& earlier, const Tensors& later) {
  if (kind == ScanKind::Linear) {
    return {absorbing_product(earlier[0], later[0]),
            absorbing_product(earlier[1], later[0]) + later[1]};
  }
  const Tensor first = make_tensor({scan_primitive(kind), {earlier[0], later[0]}});
  if (kind != ScanKind::LogSumExp) return {first};
  return {first, earlier[1] * exp_of_difference(earlier[0], first) +
                     later[1] * exp_of_difference(later[0], first)};
}

Tensor scan_from_end(ScanKind kind, Tensors inputs) {
  for (Tensor& input : inputs) input = flip(input, {1});
  return flip(apply_composite(PrefixScan(kind), inputs)[0], {1});
}

/// s[i] = gradient[i] + factors[i + 1] * s[i + 1]: the derivative of a linear recurrence.
Tensor carry_backwards(const Tensor& factors, const Tensor& gradient) {
  return scan_from_end(ScanKind::Linear, {shifted_along_line(factors, -1, 0), gradient});
}

}  // namespace

std::vector<Scalar> scan_identity(ScanKind kind, DType dtype) {
  const Scalar zero = convert_scalar(0, dtype);
  const Scalar one = convert_scalar(1, dtype);
  switch (kind) {
    case ScanKind::Sum: return {zero};
    case ScanKind::Product: return {one};
    case ScanKind::Maximum: return {lowest_value(dtype)};
    case ScanKind::Minimum: return {highest_value(dtype)};
    case ScanKind::LogSumExp: return {lowest_value(dtype), zero};
    case ScanKind::Linear: break;
  }
  return {one, zero};
}

Op scan_primitive(ScanKind kind) {
  switch (kind) {
    case ScanKind::Sum: return Op::Add;
    case ScanKind::Product:
    case ScanKind::Linear: return Op::Multiply;
    case ScanKind::Minimum: return Op::Minimum;
    default: return Op::Maximum;
  }
}

std::vector<Composite::Field> PrefixScan::fields() const {
  return {{"kind", Size(static_cast<int>(kind))}};
}

Tensors PrefixScan::states_from(const Tensors& inputs) const {
  return kind == ScanKind::LogSumExp ? Tensors{inputs[0], ones_like(inputs[0])} : inputs;
}

Tensors PrefixScan::outputs_from(const Tensors& states) const {
  return {kind == ScanKind::LogSumExp ? states[0] + log(states[1]) : states.back()};
}

// Hillis and Steele's scan: each round joins a state with one twice as far back as before.
Tensors PrefixScan::decompose(const Tensors& inputs) const {
  const std::vector<Scalar> identity = scan_identity(kind, inputs[0].dtype());
  Tensors states = states_from(inputs);
  for (std::int64_t distance = 1; distance < inputs[0].length(1); distance *= 2) {
    Tensors earlier;
    for (std::size_t part = 0; part < states.size(); ++part)
      earlier.push_back(shifted_along_line(states[part], distance, identity[part]));
    states = join_scan_states(kind, earlier, states);
  }
  return outputs_from(states);
}

// Each kind is a recurrence in its output. So its derivative is a linear one that runs backwards,
// and needs no division by an input that may be zero.
Tensors PrefixScan::vjp(const VjpArguments& call) const {
  const Tensor& x = call.inputs[0];
  const Tensor& y = call.outputs[0];
  const Tensor& gradient = call.cotangents[0];
  switch (kind) {
    case ScanKind::Sum: return {scan_from_end(kind, {gradient})};
    case ScanKind::Product: return {shifted_along_line(y, 1, 1) * carry_backwards(x, gradient)};
    case ScanKind::LogSumExp: {
      const Tensor earlier = shifted_along_line(y, 1, lowest_value(y.dtype()));
      return {exp_of_difference(x, y) * carry_backwards(exp_of_difference(earlier, y), gradient)};
    }
    case ScanKind::Linear: {
      const Tensor carried = carry_backwards(x, gradient);
      return {carried * shifted_along_line(y, 1, 0), carried};
    }
    default: break;
  }
  // Of equal extremes, the latest takes the gradient.
  const Tensor is_record = equal(x, y) | isnan(x);
  return {where(is_record, carry_backwards(astype(~is_record, x.dtype()), gradient), 0)};
}

}  // namespace winesap
