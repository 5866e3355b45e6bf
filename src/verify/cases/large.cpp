/// Sizes that fill a real GPU, where the largest tiles are chosen and races have room to show.

#include "verify/cases/table.hpp"
#include "winesap/nn/attention.hpp"

namespace winesap::verify {

void add_large_cases(const Family& family) {
  const auto product = [](const Tensors& x) -> Tensors { return {matmul(x[0], x[1])}; };
  family.add("matmul, whole tiles", {exact_reals({2048, 32}), exact_reals({32, 2048})}, product)
      .with_gradients();
  family.add("matmul, odd", {exact_reals({1501, 37}), exact_reals({37, 1703})}, product);
  family
      .add("matmul, wide layer", {exact_reals({32, 1000}), exact_reals({1000, 1000})},
           [](const Tensors& x) -> Tensors { return {matmul(x[0], matrix_transpose(x[1]))}; })
      .with_gradients();
  family
      .add("convolution", {exact_reals({32, 32, 13, 13}), exact_reals({64, 32, 3, 3})},
           [](const Tensors& x) -> Tensors { return {conv2d(x[0], x[1])}; })
      .with_gradients();
  family.add("convolution, one big image",
             {exact_reals({1, 2, 1024, 1024}), exact_reals({1, 2, 3, 3})},
             [](const Tensors& x) -> Tensors { return {conv2d(x[0], x[1], {}, {.padding = 1})}; });
  for (const std::int64_t stride : {1, 2}) {
    family
        .add("depthwise convolution, stride " + std::to_string(stride),
             {exact_reals({2, 96, 42, 38}), exact_reals({96, 1, 3, 3})},
             [stride](const Tensors& x) -> Tensors {
               return {conv2d(x[0], x[1], {}, {.stride = stride, .padding = 1, .groups = 96})};
             })
        .with_gradients();
  }
  family.add("reductions", {exact_reals({2051, 2052})}, [](const Tensors& x) -> Tensors {
    return {sum(x[0]), sum(x[0], {0}), sum(x[0], {1}),
            x[0] * 2 + matrix_transpose(reshape(x[0], {2052, 2051}))};
  });
  family.add("softmax", {reals({70000, 12}), reals({4, 200000})},
             [](const Tensors& x) -> Tensors { return {softmax(x[0]), log_softmax(x[1])}; });
  family
      .add("attention", {reals({50, 130, 16}), reals({50, 130, 16})},
           [](const Tensors& x) -> Tensors {
             return {nn::functional::scaled_dot_product_attention(x[0], x[1], -x[1],
                                                                  {.is_causal = true})};
           })
      .with_gradients();
  family.add("sort and top k", {wholes({3, 20011}, 0, 5000)},
             [](const Tensors& x) -> Tensors { return {argsort(x[0]), topk(x[0], 300).indices}; });
  family.add("running sums", {wholes({300001}, -9, 9)}, [](const Tensors& x) -> Tensors {
    return {cumulative_sum(x[0], 0), cumulative_sum(reshape(x[0], {23077, 13}), 0)};
  });
  family
      .add("embedding", {exact_reals({256, 384}), wholes({4096}, 0, 256)},
           [](const Tensors& x) -> Tensors { return {take(x[0], x[1])}; })
      .with_gradients();
}

}  // namespace winesap::verify
