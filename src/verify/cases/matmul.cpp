/// Matrix products: tile edges, operand layouts, and the work that is fused around them.

#include "support/text.hpp"
#include "verify/cases/table.hpp"
#include "winesap/nn/normalization.hpp"

namespace winesap::verify {
namespace {

Tensors plain_product(const Tensors& x) { return {matmul(x[0], x[1])}; }

/// The two gradients are the same product with one operand transposed, so each size is run in
/// three layouts.
void add_product_sizes(const Family& family) {
  const auto add = [&](const std::string& name, const Shape& left, const Shape& right) {
    family.add(name, {exact_reals(left), exact_reals(right)}, plain_product).with_gradients();
  };
  add("one element", {1, 1}, {1, 1});
  add("tiny", {3, 5}, {5, 2});
  add("whole tiles", {128, 64}, {64, 128});
  add("partial tiles in fours", {68, 36}, {36, 132});
  add("odd", {67, 45}, {45, 131});
  add("few rows", {2, 96}, {96, 260});
  add("few columns", {300, 50}, {50, 1});
  add("outer product", {70, 1}, {1, 90});
  add("long inner in fours", {32, 2048}, {2048, 12});
  add("long inner, prime", {5, 4099}, {4099, 7});
  add("batched", {3, 17, 20}, {3, 20, 33});
  add("broadcast batches", {2, 1, 5, 8}, {3, 8, 4});
  add("batch with one weight", {4, 9, 16}, {16, 12});
  add("vector by matrix", {13}, {2, 13, 6});
  add("matrix by vector", {6, 13}, {13});
  add("dot product", {1001}, {1001});
  add("no rows", {0, 4}, {4, 3});
}

void add_known_products(const Family& family) {
  family
      .add("known", {counting({2, 3}), counting({3, 2}), listed({1, -1, 2})},
           [](const Tensors& x) -> Tensors {
             return {matmul(x[0], x[1]), matmul(x[0], x[2]), matmul(x[2], x[1]), matmul(x[2], x[2]),
                     matmul(reshape(x[0], {2, 1, 3}), stack({x[1], -x[1]}))};
           })
      .gives({{10, 13, 28, 40}, {3, 9}, {6, 8}, {6}, {10, 13, -28, -40}});
  family
      .add(
          "no input features", {reals({2, 0}), reals({3, 0}), listed({7, 8, 9})},
          [](const Tensors& x) -> Tensors { return {matmul(x[0], matrix_transpose(x[1])) + x[2]}; })
      .with_gradients()
      .gives({{7, 8, 9, 7, 8, 9}, {}, {}, {2, 2, 2}});
  family
      .add("rectifier between layers",
           {listed({1, 2}, {1, -2}), listed({2, 2}, {1, -1, 2, -3}), listed({2, 1}, {10, 1})},
           [](const Tensors& x) -> Tensors {
             return {matmul(maximum(matmul(x[0], x[1]) + 1, 0), x[2])};
           })
      .with_gradients()
      .gives({{6}, {-1, -3}, {0, 1, 0, -2}, {0, 6}});

  constexpr double kJustAboveOne = 1 + 0x1p-20;
  const Input identity = {
      {128, 128}, DType::Float32, [](std::size_t index, Dice&) { return index % 129 == 0; }};
  const std::vector<Scalar> unchanged(std::size_t{128} * 128, kJustAboveOne);
  family
      .add("float32 is not narrowed", {listed({128, 128}, {kJustAboveOne}), identity},
           [](const Tensors& x) -> Tensors { return {matmul(x[0], x[1]), matmul(x[1], x[0])}; })
      .gives({unchanged, unchanged});
}

void add_fused_products(const Family& family) {
  family.add("both transposed", {reals({24, 37}), reals({20, 24})},
             [](const Tensors& x) -> Tensors {
               return {matrix_transpose(matmul(matrix_transpose(x[0]), matrix_transpose(x[1])))};
             });
  family
      .add("sliced and padded", {reals({21, 35}), reals({60, 18})},
           [](const Tensors& x) -> Tensors {
             return {matmul(slice(x[0], 1, 1, 33),
                            pad(flip(slice(x[1], 0, 0, 60, 2), {1}), {{1, 1}, {0, 2}}))};
           })
      .with_gradients();
  // exp(0) is 1, so a tile's padding must be zeroed after the operand is computed.
  family.add("computed operands", {reals({19, 13}), reals({13, 22})},
             [](const Tensors& x) -> Tensors { return {matmul(exp(x[0]), x[1] + 1)}; });
  family
      .add("dense layer", {reals({32, 100}), reals({44, 100}), reals({44})},
           [](const Tensors& x) -> Tensors {
             return {tanh(matmul(x[0], matrix_transpose(x[1])) + x[2])};
           })
      .with_gradients();
  family.add("weight update",
             {reals({32, 72}), reals({32, 40}), reals({72, 40}), reals_between({72, 40}, 0.1, 1)},
             [](const Tensors& x) -> Tensors {
               const Tensor gradient = matmul(matrix_transpose(x[0]), x[1]);
               const Tensor moment = x[3] * 0.99 + square(gradient) * 0.01;
               return {x[2] - 0.1 * gradient / sqrt(moment), moment, gradient > 0};
             });
  family
      .add("attention", {reals({2, 9, 3, 8}), reals({2, 9, 3, 8})},
           [](const Tensors& x) -> Tensors {
             const Tensor queries = moveaxis(x[0], 2, 1);
             const Tensor keys = moveaxis(x[1], 2, 1);
             const Tensor visible = expand_dims(arange(9), 1) >= arange(9);
             const Tensor scores =
                 where(visible, matmul(queries, matrix_transpose(keys)), -kInfinity);
             return {flatten(moveaxis(matmul(softmax(scores), keys), 1, 2), 2)};
           })
      .with_gradients();
}

/// Generating text multiplies a row, or a few, by each weight, which may lie either way.
void add_thin_products(const Family& family) {
  for (const DType dtype : {DType::Float32, DType::BFloat16, DType::Float16}) {
    for (const std::int64_t rows : {1, 4}) {
      family.add(with_dtype(text("{} rows by a weight in both layouts", rows), dtype),
                 {exact_reals({rows, 139}, dtype), exact_reals({70, 139}, dtype),
                  exact_reals({139, 70}, dtype)},
                 [](const Tensors& x) -> Tensors {
                   return {matmul(x[0], matrix_transpose(x[1])), matmul(x[0], x[2]) + 1};
                 });
    }
  }
}

/// On a GPU the products make these sums, and the pooling's gradient, themselves.
void add_folded_cases(const Family& family) {
  for (const DType dtype : {DType::Float32, DType::BFloat16}) {
    family
        .add(with_dtype("bias gradient of many samples", dtype),
             {exact_reals({1500, 9}, dtype), exact_reals({40, 9}, dtype), exact_reals({40}, dtype)},
             [](const Tensors& x) -> Tensors {
               return {matmul(x[0], matrix_transpose(x[1])) + x[2]};
             })
        .with_gradients();
  }
  // The second has a last block of moments that is partial.
  for (const std::int64_t rows : {1920, 1850}) {
    family
        .add(text("batch norm of {} rows between products", rows),
             {reals({rows, 3}), reals({3, 72}), reals({72}), reals({72, 2})},
             [](const Tensors& x) -> Tensors {
               return {matmul(nn::functional::batch_norm(matmul(x[0], x[1]), {}, x[2], x[2], true),
                              x[3])};
             })
        .with_gradients();
  }
  family
      .add("pooling before a convolution", {reals({3, 8, 10, 12}), reals({5, 12, 2, 2})},
           [](const Tensors& x) -> Tensors {
             return {conv2d(max_pool2d(moveaxis(x[0], 3, 1), 2), x[1])};
           })
      .with_gradients();
}

}  // namespace

void add_matmul_cases(const Family& family) {
  add_product_sizes(family);
  add_known_products(family);
  add_fused_products(family);
  add_thin_products(family);
  add_folded_cases(family);
}

}  // namespace winesap::verify
