/// Gather and scatter, with repeated, negative and bad indices.

#include "verify/cases/table.hpp"
#include "winesap/compile.hpp"

namespace winesap::verify {
namespace {

Input indices(const std::vector<Scalar>& values) { return listed(values, DType::Int32); }

void add_known_indexing(const Family& family) {
  family
      .add("known gathers", {counting({2, 3}), indices({-1, 0})},
           [](const Tensors& x) -> Tensors {
             return {take(x[0], x[1]), take(x[0], x[1], 1),
                     take_along_axis(x[0], expand_dims(x[1], 1)), one_hot(x[1] + 1, 3),
                     take(x[0], sum(x[1]), -1)};
           })
      .gives({{3, 4, 5, 0, 1, 2}, {2, 0, 5, 3}, {2, 3}, {1, 0, 0, 0, 1, 0}, {2, 5}});
  const std::vector<Input> repeated = {listed({1, 1, 1, 1}), indices({3, 0, -1, 3, 0}),
                                       listed({1, 2, 4, 8, 16})};
  family
      .add("repeated indices add up", repeated,
           [](const Tensors& x) -> Tensors {
             return {scatter_add(zeros({4}), x[1], stop_gradient(x[2])),
                     sum(take(x[0], x[1]) * x[2])};
           })
      .with_gradients(Gradients::AtKinks)
      .gives({{18, 0, 0, 13}, {31}, {18, 0, 0, 13}, {1, 1, 1, 1, 1}});
  family
      .add("the last index wins", repeated,
           [](const Tensors& x) -> Tensors { return {scatter(x[0], x[1], x[2])}; })
      .with_gradients()
      .gives({{16, 1, 1, 8}, {0, 1, 1, 0}, {0, 0, 0, 1, 1}});
}

Tensors both_scatters(const Tensors& x, int axis) {
  return {scatter(x[0], x[1], x[2], axis), scatter_add(x[0], x[1], x[2], axis)};
}

void add_indexing_layouts(const Family& family) {
  family
      .add("embedding", {reals({11, 16}), wholes({5, 60}, -11, 11, DType::Int64)},
           [](const Tensors& x) -> Tensors { return {take(x[0], x[1])}; })
      .with_gradients();
  family.add(
      "rows of bytes", {wholes({50, 3, 7}, 0, 256, DType::UInt8), wholes({8}, 0, 50, DType::UInt8)},
      [](const Tensors& x) -> Tensors { return {astype(take(x[0], x[1]), DType::Float32) / 255}; });
  family
      .add("middle axis of a view", {reals({5, 9, 4}), wholes({2, 3}, 0, 4)},
           [](const Tensors& x) -> Tensors {
             return {take(exp(permute_dims(slice(x[0], 1, 1, 9, 2), {2, 1, 0})), x[1], 1)};
           })
      .with_gradients();
  family
      .add("along an axis, broadcast", {reals({4, 7, 1}), wholes({1, 9, 3}, 0, 7)},
           [](const Tensors& x) -> Tensors { return {take_along_axis(x[0], x[1], 1)}; })
      .with_gradients();
  family.add(
      "gathered batch in a product", {reals({40, 24}), wholes({9}, 0, 40), reals({24, 8})},
      [](const Tensors& x) -> Tensors { return {matmul(take(x[0], take(x[1], x[1] % 9)), x[2])}; });
  family
      .add("cross-entropy", {reals({32, 10}), wholes({32}, 0, 10)},
           [](const Tensors& x) -> Tensors {
             const Tensor logs = log_softmax(x[0]);
             return {mean(take_along_axis(logs, expand_dims(x[1], 1))),
                     sum(logs * one_hot(x[1], 10))};
           })
      .with_gradients();
  family
      .add("scatter along rows", {reals({5, 6}), wholes({5, 21}, -6, 6), reals({5, 21})},
           [](const Tensors& x) { return both_scatters(x, -1); })
      .with_gradients();
  family
      .add("scatter of whole rows",
           {reals({300, 12}), wholes({70, 1}, 0, 300, DType::Int64), reals({1, 12})},
           [](const Tensors& x) { return both_scatters(x, 0); })
      .with_gradients();
  family.add("histogram", {wholes({7}, 0, 9), wholes({3000}, 0, 7), wholes({3000}, -9, 9)},
             [](const Tensors& x) { return both_scatters(x, 0); });
  family
      .add("no indices", {reals({4}), wholes({0}, 0, 1), reals({0})},
           [](const Tensors& x) -> Tensors {
             return {take(x[0], x[1]), scatter_add(x[0], x[1], x[2])};
           })
      .with_gradients();
}

/// The reference says which of these must throw IndexError.
void add_bad_indices(const Family& family) {
  const auto gather = [](const Tensors& x) -> Tensors { return {take(x[0], x[1])}; };
  family.add("index past the end", {reals({4}), indices({1, 4})}, gather);
  family.add("index before the start", {reals({4}), indices({1, -5})}, gather);
  family.add("index that is valid in 32 bits", {reals({4}), listed({0x100000001}, DType::Int64)},
             gather);
  family.add("bad scatter index", {reals({4}), indices({2000000000, 0})},
             [](const Tensors& x) -> Tensors { return {scatter_add(x[0], x[1], ones({2}))}; });
  family.add("negative label", {indices({1, -1})},
             [](const Tensors& x) -> Tensors { return {one_hot(x[0], 4)}; });
  family
      .add("bad index in the other branch", {counting({4}), indices({1, 9})},
           [](const Tensors& x) {
             return cond(
                 max(x[1]) < 4, [&]() -> Tensors { return {take(x[0], x[1])}; },
                 [&]() -> Tensors { return {take(x[0], x[1] % 7)}; });
           })
      .gives({{1, 2}});
  family
      .add("padding holds no bad index", {counting({4}), indices({5, 7})},
           [](const Tensors& x) -> Tensors { return {pad(take(x[0], x[1] - 5), {{2, 1}})}; })
      .gives({{0, 0, 0, 2, 0}});
}

}  // namespace

void add_indexing_cases(const Family& family) {
  add_known_indexing(family);
  add_indexing_layouts(family);
  add_bad_indices(family);
}

}  // namespace winesap::verify
