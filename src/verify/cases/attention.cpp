/// The kernels of fused attention. A GPU would choose them only for sizes too large to check here.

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
