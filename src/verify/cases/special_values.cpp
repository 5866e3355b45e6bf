/// NaN, infinities, overflow, and inputs on which other libraries have gone wrong.

#include "ops/common.hpp"
#include "verify/cases/table.hpp"
#include "winesap/ops/special.hpp"

namespace winesap::verify {
namespace {

Input special_reals(DType dtype) {
  return listed(
      {kNan, -kInfinity, kInfinity, 0, 1, -1, 2, -3, 0.5, -2.5, 200, -200, 6e4, 1e-30, 1e30, -1e30},
      dtype);
}

/// Finite, from one end of float32's range to the other.
Input extreme_reals(DType dtype) {
  return listed({-3e38, 1e38, 1e30, -1e10, 1e8, 1000.1, -89, 25, 7, 1.0001, 1, 0.9999, 0.1, 1e-4,
                 -1e-10, 1e-30, 2e-38},
                dtype);
}

Tensors every_unary(const Tensors& inputs) {
  const Tensor& x = inputs[0];
  return {-x,     abs(x),   sign(x), floor(x), ceil(x), round(x), exp(x), expm1(x),
          log(x), log1p(x), sqrt(x), sin(x),   cos(x),  tanh(x),  erf(x)};
}

/// Each value against each other one.
Tensors every_binary(const Tensors& inputs) {
  const Tensor a = expand_dims(inputs[0], 1);
  const Tensor& b = inputs[0];
  return {a + b,       a - b,      a * b,  a / b,      pow(a, b), maximum(a, b),     minimum(a, b),
          equal(a, b), less(a, b), a >= b, fmod(a, b), a % b,     floor_divide(a, b)};
}

void add_non_finite(const Family& family) {
  for (const DType dtype : {DType::Float32, DType::Float16, DType::Float64}) {
    family.add(with_dtype("unary", dtype), {special_reals(dtype)}, every_unary);
    family.add(with_dtype("binary", dtype), {special_reals(dtype)}, every_binary);
  }
  for (const DType dtype : {DType::Float32, DType::Float16}) {
    family
        .add(with_dtype("rectifier keeps NaN", dtype),
             {listed({kNan, -kInfinity, -3, 2, kInfinity}, dtype)},
             [](const Tensors& x) -> Tensors {
               return {maximum(x[0], 0), minimum(0, x[0]), isnan(x[0]), isinf(x[0]),
                       isfinite(x[0])};
             })
        .gives({{kNan, 0, 0, 2, kInfinity},
                {kNan, -kInfinity, -3, 0, 0},
                {1, 0, 0, 0, 0},
                {0, 1, 0, 0, 1},
                {0, 0, 1, 1, 0}});
  }
  family
      .add("no unsafe algebra", {listed({kNan, kInfinity, 2})},
           [](const Tensors& x) -> Tensors {
             const Tensor same = reshape(x[0], {3});
             return {x[0] * 0, x[0] - same, equal(x[0], same), where(isfinite(x[0]), x[0], 5)};
           })
      .gives({{kNan, kNan, 0}, {kNan, kNan, 0}, {0, 1, 1}, {5, 5, 2}});
  family
      .add("reductions",
           {listed({4, 3}, {1, kNan, 3, -kInfinity, -kInfinity, -kInfinity, 1, kInfinity,
                            -kInfinity, 0, kInfinity, 2})},
           [](const Tensors& x) -> Tensors {
             return {sum(x[0], {1}),  prod(x[0], {1}), max(x[0], {1}),      min(x[0], {1}),
                     argmax(x[0], 1), argmin(x[0], 1), logsumexp(x[0], {1})};
           })
      .gives({{kNan, -kInfinity, kNan, kInfinity},
              {kNan, -kInfinity, -kInfinity, kNan},
              {kNan, -kInfinity, kInfinity, kInfinity},
              {kNan, -kInfinity, -kInfinity, 0},
              {1, 0, 1, 1},
              {1, 0, 2, 0},
              {kNan, -kInfinity, kInfinity, kInfinity}});
  const Input one_nan = {{3, 700}, DType::Float32, [](std::size_t index, Dice& dice) {
                           return index == 1333 ? kNan : dice.real(-1, 1);
                         }};
  family.add("one NaN in long rows", {one_nan, reals({700, 5})}, [](const Tensors& x) -> Tensors {
    return {max(x[0], {1}), min(x[0], {0}), matmul(x[0], x[1])};
  });
  family
      .add("infinity beside a tile's edge",
           {listed({2, 3}, {1, 2, 3, kInfinity, 1, 1}), listed({3, 2}, {1, 2, 3, 4, 5, kInfinity})},
           [](const Tensors& x) -> Tensors { return {matmul(x[0], x[1])}; })
      .gives({{22, kInfinity, kInfinity, kInfinity}});
}

void add_extreme_operands(const Family& family) {
  for (const DType dtype : {DType::Float32, DType::BFloat16, DType::Float64})
    family.add(with_dtype("extreme operands", dtype), {extreme_reals(dtype)}, every_binary);
  family
      .add("quick division", {listed({6, -1, 0, 3e-20}), listed({3, 8, 1e-8, 2})},
           [](const Tensors& x) -> Tensors { return {quick_divide(x[0], x[1])}; })
      .gives({{2, -0.125, 0, 1.5e-20}}, 1e-6);
  family
      .add("quick division with gradients", {listed({6, -1, 0.5}), listed({3, 8, -2})},
           [](const Tensors& x) -> Tensors { return {quick_divide(x[0], x[1])}; })
      .with_gradients();
  family
      .add("known remainders",
           {listed({1000.1, 1e8, 1e10, 1, 3e38, -1e-30, 2, -2, kInfinity}),
            listed({0.1, 7, -7, 0.1, 1e-30, 1e10, kInfinity, kInfinity, 2})},
           [](const Tensors& x) -> Tensors {
             return {fmod(x[0], x[1]), x[0] % x[1], floor_divide(x[0], x[1])};
           })
      .gives({{0.099960685, 2, 4, 0.09999999, 6.1401355e-31, -1e-30, 2, -2, kNan},
              {0.099960685, 2, -3, 0.09999999, 6.1401355e-31, 1e10, 2, kInfinity, kNan},
              {10000, 14285714, -1.4285714e9, 9, kInfinity, -1, 0, -1, kNan}});
}

void add_extremes(const Family& family) {
  for (const DType dtype : {DType::Float32, DType::Float16, DType::BFloat16}) {
    family
        .add(with_dtype("saturated tanh", dtype), {listed({-200, -50, 50, 200}, dtype)},
             [](const Tensors& x) -> Tensors { return {tanh(x[0])}; })
        .with_gradients()
        .gives({{-1, -1, 1, 1}, {0, 0, 0, 0}}, 1e-5);
  }
  family
      .add("logits far apart", {listed({1, 3}, {300, 0, -300}), listed({1, 1}, {2}, DType::Int32)},
           [](const Tensors& x) -> Tensors {
             const Tensor logs = log_softmax(x[0]);
             return {stop_gradient(logs), stop_gradient(softmax(x[0])),
                     -take_along_axis(logs, x[1])};
           })
      .with_gradients(Gradients::AtKinks)
      .gives({{0, -300, -600}, {1, 0, 0}, {600}, {1, 0, -1}}, 1e-6);
  family
      .add("masked softmax", {listed({0, -kInfinity, 0})},
           [](const Tensors& x) -> Tensors { return {softmax(x[0]), log_softmax(x[0])}; })
      .gives({{0.5, 0, 0.5}, {-0.6931472, -kInfinity, -0.6931472}}, 1e-6);
  family
      .add("tiny variance", {listed({-3, -1, 1, 3})},
           [](const Tensors& x) -> Tensors {
             const Tensor row = x[0] / 8192;
             return {(row - mean(row)) / sqrt(var(row, {0}) + 1e-12), var(x[0] + 10000, {0})};
           })
      .gives({{-1.341632, -0.447211, 0.447211, 1.341632}, {5}}, 1e-5);
  family
      .add("tiny bounds", {listed({0, 1})},
           [](const Tensors& x) -> Tensors {
             return {maximum(x[0], 0x1p-30), maximum(x[0], 0x1p-25), maximum(x[0], 0)};
           })
      .gives({{0x1p-30, 1}, {0x1p-25, 1}, {0, 1}});
  family
      .add("gradients at kinks", {listed({0}), listed({1}), listed({1}), listed({0, 2})},
           [](const Tensors& x) -> Tensors {
             return {abs(x[0]), maximum(x[1], x[2]), pow(x[3], 2)};
           })
      .with_gradients(Gradients::AtKinks)
      .gives({{0}, {1}, {0, 4}, {0}, {0.5}, {0.5}, {0, 4}}, 1e-6);
}

}  // namespace

void add_special_value_cases(const Family& family) {
  add_non_finite(family);
  add_extreme_operands(family);
  add_extremes(family);
}

}  // namespace winesap::verify
