/// Elementwise ops on ordinary float32 values, and the layouts that their kernels must read.

#include "verify/cases/table.hpp"
#include "winesap/ops/special.hpp"

namespace winesap::verify {
namespace {

void add_functions(const Family& family) {
  family
      .add("smooth functions", {reals_between({3, 37}, -4, 4)},
           [](const Tensors& x) -> Tensors {
             return {-x[0],     square(x[0]), exp(x[0]),  expm1(x[0]),
                     sin(x[0]), cos(x[0]),    tanh(x[0]), erf(x[0])};
           })
      .with_gradients();
  family
      .add("functions of positives", {reals_between({64}, 0.01, 30)},
           [](const Tensors& x) -> Tensors {
             return {log(x[0]),      log1p(x[0]),   sqrt(x[0]),
                     pow(x[0], 1.5), pow(x[0], -2), pow(1.25, x[0])};
           })
      .with_gradients();
  family
      .add("steps", {reals_between({5, 7}, -4, 4)},
           [](const Tensors& x) -> Tensors {
             return {abs(x[0]),  sign(x[0]),  floor(x[0]),
                     ceil(x[0]), round(x[0]), clip(x[0], -1, 2)};
           })
      .with_gradients();
  family
      .add("arithmetic", {reals({4, 9}), reals_between({4, 9}, 0.5, 2)},
           [](const Tensors& x) -> Tensors {
             const Tensor& a = x[0];
             const Tensor& b = x[1];
             return {a + b,
                     a - b,
                     a * b,
                     a / b,
                     pow(b, a),
                     maximum(a, b - 1),
                     minimum(a, b - 1),
                     floor_divide(a, b),
                     a * 5 % b,
                     fmod(a * 5, -b),
                     where(a > 0, a, b)};
           })
      .with_gradients();
  family.add("near zero", {listed({1e-20, -3e-12, 1e-7, -1e-4, 2e-3, -0.05, 0.3})},
             [](const Tensors& x) -> Tensors {
               return {expm1(x[0]), log1p(x[0]), tanh(x[0]), erf(x[0])};
             });
}

void add_known_functions(const Family& family) {
  family
      .add("known steps", {listed({-2.5, -1.5, -0.25, 0, 0.5, 1.5, 3})},
           [](const Tensors& x) -> Tensors {
             return {sign(x[0]), square(x[0]), floor(x[0]),
                     ceil(x[0]), round(x[0]),  clip(x[0], -1, 2)};
           })
      .gives({{-1, -1, -1, 0, 1, 1, 1},
              {6.25, 2.25, 0.0625, 0, 0.25, 2.25, 9},
              {-3, -2, -1, 0, 0, 1, 3},
              {-2, -1, 0, 0, 1, 2, 3},
              {-2, -2, 0, 0, 0, 2, 3},
              {-1, -1, -0.25, 0, 0.5, 1.5, 2}});
  family
      .add("known functions", {listed({0.25, 2.0})},
           [](const Tensors& x) -> Tensors {
             return {exp(x[0]),  expm1(x[0]),  log(x[0]),       log1p(x[0]),
                     sqrt(x[0]), sin(x[0]),    cos(x[0]),       tanh(x[0]),
                     erf(x[0]),  pow(x[0], 3), pow(x[0], -0.5), pow(16, x[0])};
           })
      .gives({{1.2840254, 7.3890561},
              {0.2840254, 6.3890561},
              {-1.3862944, 0.6931472},
              {0.2231436, 1.0986123},
              {0.5, 1.4142136},
              {0.2474040, 0.9092974},
              {0.9689124, -0.4161468},
              {0.2449187, 0.9640276},
              {0.2763264, 0.9953223},
              {0.015625, 8},
              {2, 0.7071068},
              {2, 256}},
             2e-6);
  family
      .add("known division", {listed({7.5, -7.5, 7.5, -7.5}), listed({2, 2, -2, -2})},
           [](const Tensors& x) -> Tensors {
             return {floor_divide(x[0], x[1]), x[0] % x[1], x[0] / x[1], 3 - x[1], 3 / x[1]};
           })
      .gives({{3, -4, -4, 3},
              {1.5, 0.5, -0.5, -1.5},
              {3.75, -3.75, -3.75, 3.75},
              {1, 1, 5, 5},
              {1.5, 1.5, -1.5, -1.5}},
             1e-6);
  family
      .add("known comparisons", {listed({1, 2, 3, kNan}), listed({2, 2, 2, 2})},
           [](const Tensors& x) -> Tensors {
             return {equal(x[0], x[1]), not_equal(x[0], x[1]), less(x[0], x[1]),
                     x[0] <= x[1],      greater(x[0], x[1]),   x[0] >= x[1]};
           })
      .gives({{0, 1, 0, 0}, {1, 0, 1, 1}, {1, 0, 0, 0}, {1, 1, 0, 0}, {0, 0, 1, 0}, {0, 1, 1, 0}});
  family
      .add("known logic", {listed({0, 0, 2, -1}), listed({0, 1, 0, 1}, DType::Bool)},
           [](const Tensors& x) -> Tensors {
             return {logical_not(x[0]), logical_and(x[0], x[1]), logical_or(x[0], x[1]), ~x[1],
                     x[1] ^ (x[0] > 0), where(x[1], x[0], 7)};
           })
      .gives({{1, 1, 0, 0}, {0, 0, 0, 1}, {0, 1, 1, 1}, {1, 0, 1, 0}, {0, 1, 1, 1}, {7, 0, 7, -1}});
  family
      .add("known creation", {counting({2})},
           [](const Tensors& x) -> Tensors {
             return {arange(4),
                     arange(3, DType::Float32) * 2,
                     full({2}, 1.5),
                     zeros({1, 2}),
                     ones({}, DType::Int8),
                     full_like(x[0], -4),
                     zeros_like(x[0]),
                     ones_like(x[0]),
                     x[0]};
           })
      .gives({{0, 1, 2, 3}, {0, 2, 4}, {1.5, 1.5}, {0, 0}, {1}, {-4, -4}, {0, 0}, {1, 1}, {0, 1}});
}

Tensors blend(const Tensors& x) { return {tanh(x[0]) * x[1] + x[0]}; }

void add_layouts(const Family& family) {
  family.add("one element", {reals({}), reals({1, 1})}, blend).with_gradients();
  family.add("empty", {reals({3, 0}), reals({3, 1})}, blend).with_gradients();
  family.add("many groups, odd", {reals({4099}), reals({4099})}, blend);
  family.add("many groups, in fours", {reals({129, 64}), reals({64})}, blend);
  family.add("broadcast both ways", {reals({5, 1, 3}), reals({4, 1})}, blend).with_gradients();
  family.add("broadcast along rows", {reals({6, 8}), reals({6, 1})}, blend).with_gradients();
  family
      .add("transposed", {reals({12, 20}), reals({20, 12})},
           [](const Tensors& x) { return blend({matrix_transpose(x[0]), x[1]}); })
      .with_gradients();
  family
      .add(
          "sliced off alignment", {reals({5, 19}), reals({11, 16})},
          [](const Tensors& x) { return blend({slice(x[0], 1, 1, 17), slice(x[1], 0, 1, 11, 2)}); })
      .with_gradients();
  family.add("forty updates", std::vector(40, reals({5})), [](const Tensors& x) {
    Tensors updated;
    for (const Tensor& weight : x) {
      const auto rows = static_cast<std::int64_t>(updated.size() % 3);
      updated.push_back(broadcast_to(weight, {rows + 1, 5}) * 0.9 - 0.1);
    }
    return updated;
  });
}

}  // namespace

void add_elementwise_cases(const Family& family) {
  add_functions(family);
  add_known_functions(family);
  add_layouts(family);
}

}  // namespace winesap::verify
