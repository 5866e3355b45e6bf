/// Elementwise primitives on floats, and how accurate a device's version of each must be.

#include <algorithm>
#include <cmath>

#include "support/text.hpp"
#include "verify/reference/primitives.hpp"
#include "verify/reference/rounding.hpp"
#include "winesap/error.hpp"

namespace winesap::verify {
namespace {

double apply_real(Op op, double a, double b) {
  switch (op) {
    case Op::Exp: return std::exp(a);
    case Op::Expm1: return std::expm1(a);
    case Op::Log: return std::log(a);
    case Op::Log1p: return std::log1p(a);
    case Op::Sqrt: return std::sqrt(a);
    case Op::Sin: return std::sin(a);
    case Op::Cos: return std::cos(a);
    case Op::Tanh: return std::tanh(a);
    case Op::Erf: return std::erf(a);
    case Op::Floor: return std::floor(a);
    case Op::Round: return std::nearbyint(a);
    case Op::Add: return a + b;
    case Op::Subtract: return a - b;
    case Op::Multiply: return a * b;
    case Op::Divide: return a / b;
    case Op::Remainder: return std::fmod(a, b);
    case Op::Power: return std::pow(a, b);
    default: throw InternalError(text("the reference has no {} on floats", to_string(op)));
  }
}

/// The error that a device's own function may have, in units of the compute type's epsilon. The
/// bounds of exp, log, pow, sqrt and division follow from what Vulkan promises.
double allowed_epsilons(Op op, double a, double b, double result) {
  const double size = std::abs(result);
  switch (op) {
    case Op::Exp: return size == 0 ? 0 : size * (3 + 2 * std::abs(a));
    case Op::Expm1: return size * (8 + 2 * std::max(a, 0.0));
    case Op::Log: return 3 * size + 4;
    case Op::Log1p:
    case Op::Tanh:
    case Op::Erf: return 16 * size;
    case Op::Sin:
    case Op::Cos: return 8 + 2 * std::abs(a);
    case Op::Sqrt:
    case Op::Divide: return 3 * size;
    case Op::Power: {
      const double growth = std::abs(b) * (1 + std::abs(std::log(std::abs(a))));
      return size * (4 + (std::isfinite(growth) ? 5 * growth : 0));
    }
    default: return 0;
  }
}

bool may_be_either_sign(const Element& x) { return x.slack > 0 && std::abs(x.real()) <= x.slack; }

/// Whether the whole number of times that `b` goes into `a` depends on their slack.
bool may_wrap(const Element& a, const Element& b) {
  const double top = std::abs(a.real());
  const double bottom = std::abs(b.real());
  return std::trunc((top + a.slack) / (bottom - b.slack)) !=
         std::trunc((top - a.slack) / (bottom + b.slack));
}

/// How far the slack of the operands can move the result.
double inherited_slack(Op op, const Element& a, const Element& b, double result) {
  if (a.slack == 0 && b.slack == 0) return 0;
  if (op == Op::Sin || op == Op::Cos) return a.slack;
  if (op == Op::Divide && may_be_either_sign(b)) return kAnything;
  if (op == Op::Power && may_be_either_sign(a)) return kAnything;
  if (op == Op::Remainder && may_wrap(a, b)) return kAnything;
  // Between the corners, what is left is monotonic in each operand.
  double slack = 0;
  for (const double first : {a.real() - a.slack, a.real() + a.slack}) {
    for (const double second : {b.real() - b.slack, b.real() + b.slack}) {
      slack = std::max(slack, distance(apply_real(op, first, second), result));
    }
  }
  return slack;
}

Element compare_reals(Op op, const Element& a, const Element& b) {
  bool holds = a.real() == b.real();
  if (op == Op::Less) holds = a.real() < b.real();
  if (op == Op::LessEqual) holds = a.real() <= b.real();
  // Twins are one value that came two ways, as when a row is compared with its own maximum.
  const bool twins = a.value == b.value && a.slack == b.slack;
  const double slack = a.slack + b.slack;
  const bool too_close = slack > 0 && !twins && distance(a.real(), b.real()) <= slack;
  return {holds, too_close ? kAnything : 0};
}

}  // namespace

Element compute_real(Op op, const Element& first, const Element& second, DType dtype) {
  switch (op) {
    case Op::Negate: return {-first.real(), first.slack};
    case Op::Abs: return {std::abs(first.real()), first.slack};
    case Op::Maximum: return extreme(first, second, true);
    case Op::Minimum: return extreme(first, second, false);
    case Op::Equal:
    case Op::Less:
    case Op::LessEqual: return compare_reals(op, first, second);
    default: break;
  }
  const double result = apply_real(op, first.real(), second.real());
  double slack = inherited_slack(op, first, second, result);
  if (std::isfinite(result)) {
    slack += allowed_epsilons(op, first.real(), second.real(), result) * compute_epsilon(dtype);
  }
  return settle(result, slack, dtype);
}

}  // namespace winesap::verify
