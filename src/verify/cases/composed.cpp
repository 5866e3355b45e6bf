/// The ops and layers that are composed from many primitives.

#include <numbers>

#include "verify/cases/table.hpp"
#include "winesap/nn.hpp"

namespace winesap::verify {
namespace {

using std::numbers::pi;

void add_math_cases(const Family& family) {
  family
      .add("inverse trigonometry", {reals_between({3, 7}, 0.1, 0.9), reals_between({7}, -3, -1)},
           [](const Tensors& x) -> Tensors {
             return {tan(x[0]) + asin(x[0]), atan2(x[0], x[1]) + hypot(x[0], x[1])};
           })
      .with_gradients();
  family
      .add("hyperbolic functions", {reals_between({21}, 0.1, 0.9)},
           [](const Tensors& x) -> Tensors {
             return {sinh(-x[0]) + cosh(x[0]) + atanh(x[0]),
                     asinh(-x[0]) + acosh(x[0] + 1) + logaddexp(x[0], -x[0])};
           })
      .with_gradients();
  family
      .add("known angles", {listed({1, -0.0, 0, -kInfinity}), listed({1, -1, 0, kInfinity})},
           [](const Tensors& x) -> Tensors { return {atan2(x[0], x[1]), copysign(2, x[0])}; })
      .gives({{pi / 4, -pi, 0, -pi / 4}, {2, -2, 2, -2}}, 1e-6);
  family
      .add("neighbouring floats", {listed({1, 1, -3, kInfinity}), listed({2, 0, 0, 0})},
           [](const Tensors& x) -> Tensors { return {nextafter(x[0], x[1])}; })
      .gives({{1 + 0x1p-23, 1 - 0x1p-24, -3 + 0x1p-22, 0x1.FFFFFEp127}});
}

void add_einsum_cases(const Family& family) {
  family
      .add("einsum", {reals({2, 3, 3, 5}), reals({5, 4})},
           [](const Tensors& x) -> Tensors { return {einsum("...iij,jk->k...i", x)}; })
      .with_gradients();
}

void add_spatial_cases(const Family& family) {
  family
      .add("convolution in 1-D", {reals({2, 4, 9}), reals({6, 2, 3})},
           [](const Tensors& x) -> Tensors {
             return {conv(x[0], x[1], {}, {.stride = {2}, .padding = {1}, .groups = 2})};
           })
      .with_gradients();
  family
      .add("transposed convolution in 3-D", {reals({1, 2, 2, 3, 2}), reals({2, 3, 2, 1, 3})},
           [](const Tensors& x) -> Tensors {
             return {conv_transpose(x[0], x[1], {}, {.stride = {2}, .padding = {0, 0, 1}}, {1})};
           })
      .with_gradients();
  family
      .add("uneven pooling", {reals({2, 2, 7})},
           [](const Tensors& x) -> Tensors {
             return {max_pool(x[0], {2}, {.ceil_mode = true}) + adaptive_avg_pool(x[0], {4}),
                     avg_pool(x[0], {3}, {.padding = {1}, .count_include_pad = false})};
           })
      .with_gradients();
  family
      .add("resizing and borders", {listed({1, 1, 3}, {0, 4, 8})},
           [](const Tensors& x) -> Tensors {
             return {interpolate(x[0], {6}, Interpolation::Linear),
                     pad_border(x[0], {{0, 0}, {0, 0}, {2, 1}}, Border::Reflect)};
           })
      .with_gradients()
      .gives({{0, 1, 3, 5, 7, 8}, {8, 4, 0, 4, 8, 4}, {3, 5, 4}});
}

void add_layer_cases(const Family& family) {
  namespace functional = nn::functional;
  family
      .add("batch norm", {reals({5, 4, 3, 2}), reals({4}), reals({4})},
           [](const Tensors& x) -> Tensors {
             return {functional::batch_norm(x[0], {}, x[1], x[2], true)};
           })
      .with_gradients();
  family
      .add("layer, RMS and group norm", {reals({3, 12, 12}), reals({12})},
           [](const Tensors& x) -> Tensors {
             return {functional::layer_norm(x[0], {12}, x[1], x[1]),
                     functional::rms_norm(x[0], {12}, x[1]), functional::group_norm(x[0], 3, x[1])};
           })
      .with_gradients();
  family
      .add("causal attention with shared heads", {reals({2, 4, 7, 8}), reals({2, 2, 7, 8})},
           [](const Tensors& x) -> Tensors {
             return {functional::scaled_dot_product_attention(
                 x[0], x[1], -x[1], {.is_causal = true, .enable_gqa = true})};
           })
      .with_gradients();
  family
      .add(
          "attention with a blind query",
          {listed({2, 1}, {0}), listed({2, 1}, {2, 6}), listed({2, 1}, {true, false}, DType::Bool)},
          [](const Tensors& x) -> Tensors {
            return {
                functional::scaled_dot_product_attention(x[0], x[1], x[1], {.attn_mask = x[2]})};
          })
      .with_gradients()
      .gives({{4, 0}, {4, 0}, {0.5, 0.5}}, 1e-6);
}

}  // namespace

void add_composed_cases(const Family& family) {
  add_math_cases(family);
  add_einsum_cases(family);
  add_spatial_cases(family);
  add_layer_cases(family);
}

}  // namespace winesap::verify
