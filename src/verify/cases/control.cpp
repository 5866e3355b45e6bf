/// Loops, recomputation, custom derivatives and mixed precision.

#include "verify/cases/table.hpp"
#include "winesap/compile.hpp"

namespace winesap::verify {
namespace {

/// A recurrent layer over (state, sequence, weight). Its rows are not a whole number of cache
/// lines.
Tensors recurrence(const Tensors& x, bool reverse) {
  const auto body = [&](const Tensors& carry, const Tensors& rows) -> ScanResult {
    const Tensor next = tanh(matmul(carry[0], x[2]) + rows[0]);
    return {{next, carry[1] + 1}, {next * carry[1]}};
  };
  const ScanResult result =
      scan(body, {x[0], ones({}, DType::Int32)}, {x[1]}, {.reverse = reverse});
  return {result.carry[0], result.outputs[0]};
}

Tensors nested_scans(const Tensors& x) {
  const auto inner = [&](const Tensors& carry, const Tensors& rows) -> ScanResult {
    return {{sin(carry[0] * x[1] + rows[0])}, {}};
  };
  const auto outer = [&](const Tensors& carry, const Tensors& rows) -> ScanResult {
    const Tensor last = scan(inner, carry, rows).carry[0];
    return {{last}, {last}};
  };
  return scan(outer, {x[1]}, {x[0]}).outputs;
}

void add_loop_cases(const Family& family) {
  family
      .add("scan, known", {listed({}, {1}), listed({2, 3, 4})},
           [](const Tensors& x) -> Tensors {
             const auto body = [](const Tensors& carry, const Tensors& rows) -> ScanResult {
               return {{carry[0] * rows[0]}, {carry[0]}};
             };
             const ScanResult result = scan(body, {x[0]}, {x[1]}, {.reverse = true});
             return {result.carry[0], result.outputs[0]};
           })
      .with_gradients()
      .gives({{24}, {12, 4, 1}, {41}, {12, 12, 10}});
  family
      .add("scan, recurrent", {reals({2, 3}), reals({4, 2, 3}), reals({3, 3})},
           [](const Tensors& x) { return recurrence(x, false); })
      .with_gradients();
  family
      .add("scan, second order", {reals({1, 2}), reals({2, 1, 2}), reals({2, 2})},
           [](const Tensors& x) {
             return grad([](const Tensors& y) { return sum(square(recurrence(y, true)[1])); }, x);
           })
      .with_gradients();
  family.add("scan, nested", {reals({2, 2, 3}), reals({3})}, nested_scans).with_gradients();
}

}  // namespace

void add_control_cases(const Family& family) {
  add_loop_cases(family);
  family
      .add("checkpoint, second order", {reals({1, 4}), reals({4, 4})},
           [](const Tensors& x) {
             const auto loss = [](const Tensors& y) {
               const Function layer = [&](const Tensors& h) -> Tensors {
                 return {tanh(matmul(h[0], y[1]))};
               };
               const Function both = [&](const Tensors& h) -> Tensors {
                 return {sin(checkpoint(layer, h)[0])};
               };
               return sum(square(checkpoint(both, {y[0]})[0]));
             };
             return grad(loss, x);
           })
      .with_gradients();
  family
      .add("custom derivative", {listed({1.25, 2.75}), listed({3, 4})},
           [](const Tensors& x) {
             return custom_vjp(x, {round(x[0]) * x[1], x[1]}, [x](const Tensors& g) -> Tensors {
               return {g[0] * x[1] + g[1], {}};
             });
           })
      .with_gradients(Gradients::AtKinks)
      .gives({{3, 12}, {3, 4}, {4, 5}, {0, 0}});
  family
      .add("autocast", {listed({2, 2}, {1.001, 2, 3, 4}), listed({2, 2}, {257, 0, 1, 1})},
           [](const Tensors& x) -> Tensors {
             const AutocastScope scope(DType::BFloat16);
             return {matmul(x[0], x[1])};
           })
      .with_gradients(Gradients::AtKinks)
      .gives({{258, 2, 772, 4}, {256, 2, 256, 2}, {4, 4, 6, 6}});
}

}  // namespace winesap::verify
