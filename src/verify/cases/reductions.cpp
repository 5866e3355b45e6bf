/// Reductions, at the sizes and in the directions for which kernels differ.

#include "verify/cases/table.hpp"

namespace winesap::verify {
namespace {

Function sum_and_extremes(const Axes& axes) {
  return [axes](const Tensors& x) -> Tensors {
    return {sum(x[0], axes), max(x[0] * x[1], axes), min(x[0] + x[1], axes)};
  };
}

void add_reduction_sizes(const Family& family) {
  const auto add = [&](const std::string& name, const Shape& shape, const Axes& axes) {
    family.add(name, {exact_reals(shape), reals(shape)}, sum_and_extremes(axes));
  };
  add("short rows", {301, 3}, {1});
  add("rows in fours", {37, 64}, {1});
  add("odd rows", {9, 131}, {1});
  add("few long rows", {3, 9001}, {1});
  add("short columns", {5, 260}, {0});
  add("odd columns", {203, 35}, {0});
  add("few long columns", {4100, 8}, {0});
  add("middle axis", {6, 45, 7}, {1});
  add("outer axes", {17, 5, 33}, {0, 2});
  add("everything, in fours", {256, 160}, {0, 1});
  add("everything, prime", {40009}, {0});
  add("axes of one", {1, 4, 1}, {0, 2});
}

void add_known_reductions(const Family& family) {
  const Input table = listed({2, 3}, {1, 5, 5, -2, 0, 8});
  family
      .add("known totals", {table},
           [](const Tensors& x) -> Tensors {
             return {sum(x[0]),
                     prod(x[0], {-1}),
                     prod(x[0] + 1),
                     max(x[0]),
                     min(x[0]),
                     mean(x[0], {0}),
                     var(x[0], {1}),
                     var(x[0], {0}, false, 1),
                     x[0] - max(x[0], {1}, true),
                     sum(x[0], {})};
           })
      .gives({{17},
              {25, 0},
              {-648},
              {8},
              {-2},
              {-0.5, 2.5, 6.5},
              {3.5555556, 18.666667},
              {4.5, 12.5, 4.5},
              {-4, 0, 0, -10, -8, 0},
              {1, 5, 5, -2, 0, 8}},
             1e-6);
  family
      .add("known searches", {table},
           [](const Tensors& x) -> Tensors {
             return {argmax(x[0], 1),    argmin(x[0], 0, true), all(x[0], {1}),
                     any(x[0] < 0, {0}), all(x[0] > -3),        any(x[0] > 8)};
           })
      .gives({{1, 2}, {1, 1, 0}, {1, 0}, {1, 0, 0}, {1}, {0}});
  family
      .add("known softmax", {listed({2, 2}, {0, 1, 3, 1})},
           [](const Tensors& x) -> Tensors {
             return {softmax(x[0]), log_softmax(x[0], 0), logsumexp(x[0], {0, 1})};
           })
      .gives({{0.2689414, 0.7310586, 0.8807971, 0.1192029},
              {-3.0485874, -0.6931472, -0.0485874, -0.6931472},
              {3.2779784}},
             2e-6);
  family
      .add("ties share the gradient", {table},
           [](const Tensors& x) -> Tensors { return {max(x[0], {1})}; })
      .with_gradients(Gradients::AtKinks)
      .gives({{5, 8}, {0, 0.5, 0.5, 0, 0, 1}}, 1e-6);
  family
      .add("product with zeros", {listed({3, 3}, {2, 3, 4, 2, 0, 5, 0, 0, 7})},
           [](const Tensors& x) -> Tensors { return {prod(x[0], {1})}; })
      .with_gradients()
      .gives({{24, 0, 0}, {12, 8, 6, 0, 10, 0, 0, 0, 0}}, 1e-6);
  family
      .add("empty", {reals({2, 0})},
           [](const Tensors& x) -> Tensors {
             return {sum(x[0], {1}), prod(x[0], {1}), mean(x[0], {1}),
                     any(x[0]),      all(x[0]),       max(x[0], {0})};
           })
      .with_gradients(Gradients::AtKinks)
      .gives({{0, 0}, {1, 1}, {kNan, kNan}, {0}, {1}, {}, {}});
}

Tensor normalize(const Tensor& x, const Axes& axes) {
  return (x - mean(x, axes, true)) / sqrt(var(x, axes, true) + 1e-5);
}

void add_fused_reductions(const Family& family) {
  family
      .add("gradients", {reals_between({4, 6, 5}, 0.5, 1.5)},
           [](const Tensors& x) -> Tensors {
             return {sum(x[0], {0, 2}), prod(x[0], {1}), max(x[0], {2}, true), min(x[0]),
                     mean(x[0], {-2})};
           })
      .with_gradients();
  family
      .add("of views", {reals({12, 21}), reals({7})},
           [](const Tensors& x) -> Tensors {
             return {sum(matrix_transpose(slice(x[0], 1, 1, 21, 2)), {1}),
                     sum(broadcast_to(x[1], {9, 7}), {0}), max(pad(x[1] - 2, {{1, 1}}))};
           })
      .with_gradients();
  family.add("first of many ties", {wholes({6, 1500}, 0, 40, DType::Float32)},
             [](const Tensors& x) -> Tensors {
               return {argmax(x[0], 1), argmin(x[0], 0), any(x[0] > 38, {0}), all(x[0] > 0, {1})};
             });
  family
      .add("softmax of short rows", {reals_between({33, 10}, -5, 5)},
           [](const Tensors& x) -> Tensors { return {softmax(x[0]), logsumexp(x[0], {1})}; })
      .with_gradients();
  family
      .add("softmax of long rows", {reals_between({3, 2500}, -5, 5)},
           [](const Tensors& x) -> Tensors { return {log_softmax(x[0])}; })
      .with_gradients();
  family
      .add("softmax of columns", {reals_between({2, 19, 12}, -5, 5)},
           [](const Tensors& x) -> Tensors { return {softmax(x[0], 1)}; })
      .with_gradients();
  family
      .add("layer norm", {reals({7, 96}), reals({96})},
           [](const Tensors& x) -> Tensors { return {normalize(x[0], {1}) * x[1]}; })
      .with_gradients();
  family
      .add("batch norm, channels last", {reals({4, 5, 5, 6}), reals({6, 1, 1})},
           [](const Tensors& x) -> Tensors {
             return {normalize(moveaxis(x[0], 3, 1), {0, 2, 3}) * x[1]};
           })
      .with_gradients();
}

}  // namespace

void add_reduction_cases(const Family& family) {
  add_reduction_sizes(family);
  add_known_reductions(family);
  add_fused_reductions(family);
}

}  // namespace winesap::verify
