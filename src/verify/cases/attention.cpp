/// The kernels of fused attention. A GPU would choose them only for sizes too large to check here.

#include <span>

#include "ops/common.hpp"
#include "ops/composites/attention.hpp"
#include "verify/cases/table.hpp"

namespace winesap::verify {
namespace {

Tensors attend_causally(const Tensors& x) {
  return {attend({x[0], x[1], x[2], {}, {.scale = 0.3, .is_causal = true, .forces_flash = true}})};
}

Tensors attend_with_mask(const Tensors& x) {
  return {attend({x[0], x[1], x[2], x[3], {.scale = 0.3, .forces_flash = true}})};
}

void add_mask_cases(const Family& family) {
  family
      .add("a window, with blind queries", {reals({90, 8}), reals({70, 8}), reals({70, 8})},
           [](const Tensors& x) {
             const Tensor distance = expand_dims(arange(90), 1) - arange(70);
             const Tensor is_seen = (abs(distance) < 9) & not_equal(distance, 2);
             return attend_with_mask({x[0], x[1], x[2], is_seen});
           })
      .with_gradients();
  family
      .add("a learned bias",
           {reals({2, 19, 64}), reals({2, 48, 64}), reals({2, 48, 64}), reals({19, 48})},
           attend_with_mask)
      .with_gradients();
  // Padding often hides all keys so. They then count alike, in the gradient too.
  family
      .add("a huge mask",
           {listed({1, 4}, {0}), listed({2, 4}, {0}), listed({2, 4}, {2, 2, 2, 2, 6, 6, 6, 6})},
           [](const Tensors& x) {
             return attend_with_mask({x[0], x[1], x[2], full({1, 2}, -3e38)});
           })
      .with_gradients()
      .gives({{4, 4, 4, 4}, {0, 0, 0, 0}, std::vector<Scalar>(8, 0), std::vector<Scalar>(8, 0.5)},
             1e-6);
}

/// The first three are the query, the key and the value. A fourth is the mask.
Tensors attend_with_dropout(const Tensors& x, bool is_causal) {
  const AttentionSettings settings{0.3, 0.25, is_causal, true};
  return {attend({x[0], x[1], x[2], x.size() > 3 ? x[3] : Tensor(), settings,
                  full({}, 0x1234'5678'9ABC, DType::UInt64), full({}, 7, DType::UInt64)})};
}

/// From [batch, length, heads, features], as a projection gives it.
Tensors with_heads_first(Tensors x) {
  for (Tensor& operand : std::span(x).first(3)) operand = moveaxis(operand, 2, 1);
  return x;
}

void add_dropout_cases(const Family& family) {
  for (const DType dtype : {DType::Float32, DType::BFloat16}) {
    const Input operand = reals({2, 37, 2, 24}, dtype);
    family
        .add(with_dtype("dropout, padding and transposed heads", dtype),
             {operand, operand, operand},
             [](const Tensors& x) -> Tensors {
               const Tensor keys = positions_along(x[1], 1, DType::Int32);
               const Tensor ends = positions_along(x[1], 0, DType::Int32) * 30 + 11;
               const Tensor padding = moveaxis(keys < ends, 1, 3);
               const Tensors heads = with_heads_first({x[0], x[1], x[2], padding});
               return {moveaxis(attend_with_dropout(heads, false)[0], 1, 2)};
             })
        .with_gradients();
  }
  family
      .add("dropout and a learned bias, causal",
           {reals({2, 70, 8}), reals({2, 75, 8}), reals({2, 75, 8}), reals({70, 75})},
           [](const Tensors& x) { return attend_with_dropout(x, true); })
      .with_gradients();
}

void add_feature_cases(const Family& family) {
  for (const auto& [features, dtype] : {std::pair(128, DType::Float32), {256, DType::Float16}}) {
    const Input operand = reals({21, features}, dtype);
    family
        .add(with_dtype(std::to_string(features) + " features", dtype), {operand, operand, operand},
             [](const Tensors& x) -> Tensors {
               return {attend({x[0], x[1], x[2], {}, {.scale = 0.06, .forces_flash = true}})};
             })
        .with_gradients();
  }
  family
      .add("odd features, and fewer in the values",
           {reals({2, 19, 10}), reals({2, 23, 10}), reals({2, 23, 7})}, attend_causally)
      .with_gradients();
}

void add_cache_cases(const Family& family) {
  const auto decode = [](const Tensors& x) {
    return attend_with_mask({x[0], x[1], x[2], x[3] > -0.5});
  };
  family.add(
      "one query, with shared keys",
      {reals({2, 3, 1, 40}), reals({2, 1, 90, 40}), reals({2, 1, 90, 40}), reals({2, 1, 1, 90})},
      decode);
  const Input cache = reals({2, 1100, 8}, DType::BFloat16);
  family.add("few queries, split over the keys",
             {reals({2, 5, 8}, DType::BFloat16), cache, cache, reals({5, 1100})}, decode);
  family
      .add("dropout, split over the keys", {reals({17, 4}), reals({600, 4}), reals({600, 4})},
           [](const Tensors& x) { return attend_with_dropout(x, false); })
      .with_gradients();
  family
      .add("dropout, split over the queries", {reals({600, 4}), reals({17, 4}), reals({17, 4})},
           [](const Tensors& x) { return attend_with_dropout(x, true); })
      .with_gradients();
}

}  // namespace

void add_attention_cases(const Family& family) {
  family
      .add("causal, with shared keys",
           {reals({2, 2, 75, 40}), reals({2, 1, 75, 40}), reals({75, 40})}, attend_causally)
      .with_gradients();
  for (const DType dtype : {DType::Float16, DType::BFloat16}) {
    const Input operand = reals({2, 70, dtype == DType::Float16 ? 24 : 32}, dtype);
    family.add(with_dtype("causal", dtype), {operand, operand, operand}, attend_causally)
        .with_gradients();
  }
  family.add(
      "float16 that is widened first", {reals({20, 16}, DType::Float16)},
      [](const Tensors& x) { return attend_causally(Tensors(3, astype(x[0], DType::Float32))); });
  add_mask_cases(family);
  add_dropout_cases(family);
  add_feature_cases(family);
  add_cache_cases(family);
  family
      .add("second derivatives", {reals({5, 4}), reals({5, 4}), reals({5, 4})},
           [](const Tensors& x) {
             return grad([](const Tensors& y) { return sum(square(attend_causally(y)[0])); }, x);
           })
      .with_gradients();
  family
      .add("second derivatives with a learned mask",
           {reals({5, 4}), reals({5, 4}), reals({5, 4}), reals({5})},
           [](const Tensors& x) {
             return grad([](const Tensors& y) { return sum(square(attend_with_mask(y)[0])); }, x);
           })
      .with_gradients();
}

}  // namespace winesap::verify
