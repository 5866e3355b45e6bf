/// Derivatives of derivatives, and control flow.

#include "verify/cases/table.hpp"
#include "winesap/compile.hpp"

namespace winesap::verify {
namespace {

/// The gradient of the sum of squares of `function`, so that the case's own is a second one.
Function first_derivative(const ScalarFunction& function) {
  return [function](const Tensors& x) {
    return grad([&](const Tensors& y) { return sum(square(function(y))); }, x);
  };
}

Tensors choose_branch(const Tensors& x) {
  return cond(
      sum(x[0]) > 0, [&]() -> Tensors { return {x[0] * x[1], x[1]}; },
      [&]() -> Tensors { return {x[0] - 1, x[1] * 3}; });
}

}  // namespace

void add_autodiff_cases(const Family& family) {
  family
      .add("known derivatives", {listed({2})},
           [](const Tensors& x) -> Tensors {
             const auto cube = [](const Tensors& y) { return y[0] * y[0] * y[0]; };
             const ValueAndGradients first = value_and_grad(cube, x);
             return {first.value, first.gradients[0],
                     grad([&](const Tensors& y) { return grad(cube, y)[0]; }, x)[0],
                     grad([](const Tensors& y) { return y[0] * stop_gradient(y[0]); }, x)[0],
                     grad([&](const Tensors& y) { return y[0] * x[0]; }, x)[0]};
           })
      .gives({{8}, {12}, {12}, {2}, {2}});
  family
      .add("unused and repeated inputs", {listed({3}), listed({5, 6})},
           [](const Tensors& x) -> Tensors { return {x[0] * x[0] + x[0]}; })
      .with_gradients()
      .gives({{12}, {7}, {0, 0}});
  family
      .add("second order, dense", {reals({5, 6}), reals({6, 3})},
           first_derivative([](const Tensors& x) { return softmax(tanh(matmul(x[0], x[1]))); }))
      .with_gradients();
  family
      .add("second order, convolution", {reals({2, 2, 7, 6}), reals({4, 1, 3, 2})},
           first_derivative([](const Tensors& x) {
             return avg_pool2d(
                 conv2d(x[0], x[1], {}, {.stride = {2, 1}, .padding = 1, .groups = 2}), 2,
                 {.stride = 1});
           }))
      .with_gradients();
  family
      .add("second order, moves", {reals({6, 5})}, first_derivative([](const Tensors& x) {
             return max(pad(slice(take(x[0], arange(8) % 3), 1, 0, 5, 2), {{0, 1}, {0, 0}}), {1}) *
                    prod(x[0] + 2) / 1e8;
           }))
      .with_gradients();
  family.add("cond, first branch", {listed({1, 2}), listed({4, 5})}, choose_branch)
      .with_gradients()
      .gives({{4, 10}, {4, 5}, {4, 5}, {2, 3}});
  family.add("cond, second branch", {listed({1, -2}), listed({4, 5})}, choose_branch)
      .with_gradients()
      .gives({{0, -3}, {12, 15}, {1, 1}, {3, 3}});
}

}  // namespace winesap::verify
