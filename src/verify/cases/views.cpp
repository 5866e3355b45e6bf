/// Views, alone and in the chains that the compiler folds into one index expression.

#include "verify/cases/table.hpp"

namespace winesap::verify {
namespace {

void add_known_views(const Family& family) {
  family
      .add("known rearrangements", {counting({2, 3}), counting({2, 2, 2})},
           [](const Tensors& x) -> Tensors {
             return {matrix_transpose(x[0]),
                     flip(x[0], {-1}),
                     broadcast_to(slice(x[0], 1, 2, 3), {2, 2}),
                     permute_dims(x[1], {1, 2, 0}),
                     moveaxis(x[1], -1, 0),
                     sum(flatten(x[1], 1), {1}),
                     sum(reshape(x[0], {-1, 2}), {1}),
                     squeeze(expand_dims(x[0], -2), 1)};
           })
      .gives({{0, 3, 1, 4, 2, 5},
              {2, 1, 0, 5, 4, 3},
              {2, 2, 5, 5},
              {0, 4, 1, 5, 2, 6, 3, 7},
              {0, 2, 4, 6, 1, 3, 5, 7},
              {6, 22},
              {1, 5, 9},
              {0, 1, 2, 3, 4, 5}});
  family
      .add("known slices", {counting({7})},
           [](const Tensors& x) -> Tensors {
             return {slice(x[0], 0, 1, 6, 2), slice(x[0], 0, -3, 99), slice(x[0], 0, -99, -5),
                     slice(x[0], 0, 5, 2)};
           })
      .with_gradients()
      .gives({{1, 3, 5}, {4, 5, 6}, {0, 1}, {}, {1, 2, 0, 1, 1, 2, 1}});
  family
      .add("known joins", {counting({2, 2}), listed({2, 2}, {4, 5, 6, 7})},
           [](const Tensors& x) -> Tensors {
             return {concat(x, 1), stack(x, -1), pad(x[0], {{1, 0}, {0, 1}}, 9)};
           })
      .gives({{0, 1, 4, 5, 2, 3, 6, 7}, {0, 4, 1, 5, 2, 6, 3, 7}, {9, 9, 9, 0, 1, 9, 2, 3, 9}});
  family
      .add("reversed twice", {listed({1, 2, 3, 4, 5})},
           [](const Tensors& x) -> Tensors {
             const Tensor y = 3 * flip(x[0], {0}) + 1;
             return {y, flip(y, {0})};
           })
      .gives({{16, 13, 10, 7, 4}, {4, 7, 10, 13, 16}});
  family
      .add("padding is not computed on", {listed({1, kInfinity})},
           [](const Tensors& x) -> Tensors {
             return {pad(x[0] + 1, {{1, 1}}), pad(x[0], {{1, 1}}) + 1,
                     pad(pad(1 / x[0], {{1, 0}}, 5), {{1, 0}}), concat({x[0], -x[0]})};
           })
      .gives({{0, 2, kInfinity, 0},
              {1, 2, kInfinity, 1},
              {0, 5, 1, 0},
              {1, kInfinity, -1, -kInfinity}},
             1e-6);
}

void add_chains(const Family& family) {
  family
      .add("reshape after permute", {reals({4, 6, 5})},
           [](const Tensors& x) -> Tensors {
             const Tensor merged = reshape(permute_dims(x[0], {2, 0, 1}), {8, 15});
             return {reshape(matrix_transpose(merged), {3, 4, 10})};
           })
      .with_gradients();
  family
      .add("slice, flip and pad", {reals({9, 14})},
           [](const Tensors& x) -> Tensors {
             const Tensor padded =
                 pad(flip(slice(x[0], 1, 2, 13, 3), {0, 1}), {{2, 1}, {1, 3}}, -1);
             return {padded, slice(flatten(padded), 0, 5, 90, 7)};
           })
      .with_gradients();
  family
      .add("broadcast then merged", {reals({3, 1, 4})},
           [](const Tensors& x) -> Tensors {
             return {reshape(broadcast_to(x[0], {2, 3, 5, 4}), {10, 12})};
           })
      .with_gradients();
  family
      .add("six axes", {reals({2, 3, 1, 4, 2, 3})},
           [](const Tensors& x) -> Tensors {
             return {permute_dims(flip(x[0], {1, 4}), {5, 3, 0, 4, 2, 1})};
           })
      .with_gradients();
  family
      .add("concat of unequal parts", {reals({3, 5}), reals({3, 0}), reals({8, 3})},
           [](const Tensors& x) -> Tensors {
             return {concat({exp(x[0]), x[1], matrix_transpose(x[2]), x[0]}, 1),
                     stack({x[0], -x[0], x[0]}, 1)};
           })
      .with_gradients();
  family.add("padding in fours", {reals({4, 8})}, [](const Tensors& x) -> Tensors {
    return {pad(x[0], {{1, 1}, {4, 4}}), pad(x[0], {{0, 0}, {1, 3}}), flip(x[0], {1})};
  });
  family
      .add("empty", {reals({0, 4})},
           [](const Tensors& x) -> Tensors {
             return {matrix_transpose(x[0]), reshape(x[0], {2, 0, 2}), flip(x[0], {0}),
                     pad(x[0], {{1, 1}, {0, 0}}, 3)};
           })
      .with_gradients();
  family
      .add("results that are inputs", {reals({6})},
           [](const Tensors& x) -> Tensors {
             const Tensor doubled = x[0] * 2;
             return {x[0], reshape(x[0], {2, 3}), doubled, doubled, reshape(doubled, {3, 2})};
           })
      .with_gradients();
}

}  // namespace

void add_view_cases(const Family& family) {
  add_known_views(family);
  add_chains(family);
}

}  // namespace winesap::verify
