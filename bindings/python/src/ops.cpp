/// The ops, under their C++ names and with their C++ arguments.
#include "winesap/ops.hpp"

#include "binding.hpp"
#include "winesap/random.hpp"

namespace winesap::python {
namespace {

template <class Signature>
void define_all(nb::module_& module,
                std::initializer_list<std::pair<const char*, Signature*>> ops) {
  for (const auto& [name, op] : ops) define(module, name, op);
}

/// Applies `op` with each traced number in the dtype that the plain number would have taken.
template <class Op>
Tensor on_operands(const Op& op, const TracedOperand& a, const TracedOperand& b) {
  Tensor plain = op(a.present, b.present);
  if (!a.number && !b.number) return plain;
  // Neither result is ever run. A comparison does not tell the dtype in which it compares.
  const DType dtype = (is_floating(plain.dtype()) ? plain : maximum(a.present, b.present)).dtype();
  return op(a.as(dtype, plain.device()), b.as(dtype, plain.device()));
}

using BinaryOp = Tensor(const Operand&, const Operand&);

void define_binary(nb::module_& module,
                   std::initializer_list<std::pair<const char*, BinaryOp*>> ops) {
  for (const auto& entry : ops) {
    define(module, entry.first,
           [op = entry.second](const TracedOperand& a, const TracedOperand& b) {
             return on_operands(op, a, b);
           });
  }
}

#define WINESAP_OP(name) {#name, winesap::name}

void bind_elementwise(nb::module_& module) {
  define_all<Tensor(const Tensor&)>(module, {WINESAP_OP(abs),           WINESAP_OP(acos),
                                             WINESAP_OP(acosh),         WINESAP_OP(asin),
                                             WINESAP_OP(asinh),         WINESAP_OP(atan),
                                             WINESAP_OP(atanh),         WINESAP_OP(bitwise_invert),
                                             WINESAP_OP(ceil),          WINESAP_OP(cos),
                                             WINESAP_OP(cosh),          WINESAP_OP(erf),
                                             WINESAP_OP(exp),           WINESAP_OP(expm1),
                                             WINESAP_OP(floor),         WINESAP_OP(isfinite),
                                             WINESAP_OP(isinf),         WINESAP_OP(isnan),
                                             WINESAP_OP(log),           WINESAP_OP(log10),
                                             WINESAP_OP(log1p),         WINESAP_OP(log2),
                                             WINESAP_OP(logical_not),   WINESAP_OP(negative),
                                             WINESAP_OP(reciprocal),    WINESAP_OP(round),
                                             WINESAP_OP(sign),          WINESAP_OP(signbit),
                                             WINESAP_OP(sin),           WINESAP_OP(sinh),
                                             WINESAP_OP(sqrt),          WINESAP_OP(square),
                                             WINESAP_OP(stop_gradient), WINESAP_OP(tan),
                                             WINESAP_OP(tanh),          WINESAP_OP(trunc)});
  define_binary(module, {WINESAP_OP(add),           WINESAP_OP(atan2),
                         WINESAP_OP(bitwise_and),   WINESAP_OP(bitwise_left_shift),
                         WINESAP_OP(bitwise_or),    WINESAP_OP(bitwise_right_shift),
                         WINESAP_OP(bitwise_xor),   WINESAP_OP(copysign),
                         WINESAP_OP(divide),        WINESAP_OP(equal),
                         WINESAP_OP(floor_divide),  WINESAP_OP(greater),
                         WINESAP_OP(greater_equal), WINESAP_OP(hypot),
                         WINESAP_OP(less),          WINESAP_OP(less_equal),
                         WINESAP_OP(logaddexp),     WINESAP_OP(maximum),
                         WINESAP_OP(minimum),       WINESAP_OP(multiply),
                         WINESAP_OP(nextafter),     WINESAP_OP(not_equal),
                         WINESAP_OP(pow),           WINESAP_OP(remainder),
                         WINESAP_OP(subtract)});
  define(module, "astype", astype);
  define(module, "clip",
         [](const Tensor& x, const TracedOperand& lowest, const TracedOperand& highest) {
           const auto beside = [&](const TracedOperand& limit) {
             return limit.as(maximum(x, limit.present).dtype(), x.device());
           };
           return clip(x, beside(lowest), beside(highest));
         });
  define(module, "where",
         [](const Tensor& condition, const TracedOperand& a, const TracedOperand& b) {
           return on_operands(
               [&](const Operand& x, const Operand& y) { return where(condition, x, y); }, a, b);
         });
}

void bind_along_axes(nb::module_& module) {
  define_all<Tensor(const Tensor&, const Axes&, bool)>(
      module, {WINESAP_OP(all), WINESAP_OP(any), WINESAP_OP(logsumexp), WINESAP_OP(max),
               WINESAP_OP(mean), WINESAP_OP(min), WINESAP_OP(prod), WINESAP_OP(sum)});
  define_all<Tensor(const Tensor&, int, bool)>(
      module, {WINESAP_OP(argmax), WINESAP_OP(argmin), WINESAP_OP(argsort), WINESAP_OP(sort)});
  define_all<Tensor(const Tensor&, int)>(
      module,
      {WINESAP_OP(cumulative_logsumexp), WINESAP_OP(cumulative_max), WINESAP_OP(cumulative_min),
       WINESAP_OP(cumulative_prod), WINESAP_OP(cumulative_sum), WINESAP_OP(expand_dims),
       WINESAP_OP(log_softmax), WINESAP_OP(softmax), WINESAP_OP(squeeze)});
  define_all<Tensor(const Tensor&, const Axes&)>(module,
                                                 {WINESAP_OP(flip), WINESAP_OP(permute_dims)});
  define_all<Tensor(const Tensors&, int)>(module, {WINESAP_OP(concat), WINESAP_OP(stack)});
  define_all<Tensor(const Tensor&, const Tensor&, int)>(
      module, {WINESAP_OP(take), WINESAP_OP(take_along_axis)});
  define_all<Tensor(const Tensor&, const Tensor&, const Tensor&, int)>(
      module, {WINESAP_OP(scatter), WINESAP_OP(scatter_add)});
  define(module, "var", var);
  define(module, "topk", [](const Tensor& x, Size k, int axis, bool largest) {
    const TopK found = topk(x, k, axis, largest);
    return std::pair(found.values, found.indices);
  });
}

void bind_other_ops(nb::module_& module) {
  define(module, "arange", arange);
  define(module, "broadcast_shapes", broadcast_shapes);
  define(module, "broadcast_to", broadcast_to);
  define(module, "full", full);
  define(module, "full_like", full_like);
  define(module, "matmul", matmul);
  define(module, "matrix_transpose", matrix_transpose);
  define(module, "one_hot", one_hot);
  define(module, "pad", pad);
  define(module, "reshape", reshape);
  define(module, "searchsorted", searchsorted);
  define(module, "slice", slice);
  define(module, "einsum", [](const std::string& equation, const Tensors& operands) {
    return einsum(equation, operands);
  });
  define_waiting(module, "flatnonzero", flatnonzero);
}

void bind_random(nb::module_& module) {
  nb::class_<random::Generator> generator(module, "Generator");
  define(generator, "manual_seed", &random::Generator::manual_seed);
  define(generator, "bits", &random::Generator::bits);
  define(generator, "state", &random::Generator::state);
  define(module, "new_generator", [](std::uint64_t seed) { return random::Generator(seed); });
  define(module, "keyed_generator", random::Generator::keyed);
  define(module, "log_gamma_variates", random::log_gamma_variates);
  define(module, "default_generator", random::default_generator);
  define(module, "manual_seed", random::manual_seed);
  define(module, "uniform", random::uniform);
  define(module, "normal", random::normal);
  define(module, "bernoulli", random::bernoulli);
  define(module, "randint", random::randint);
}

}  // namespace

void bind_ops(nb::module_& module) {
  bind_elementwise(module);
  bind_along_axes(module);
  bind_other_ops(module);
  bind_random(module);
}

}  // namespace winesap::python
